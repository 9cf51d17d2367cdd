"""No click loses a person's name, consent note or erase date without saying so."""

import pytest
from playwright.sync_api import expect

from models.sample import Box
from tests.service.site import Site, StagedIngest, ok

DETAILS = {"name": "Night porter", "consent": "Form 7", "expires_at": "2090-06-01T15:30:00Z"}
PORTRAIT, GROUP, JUNK = (("portrait.jpg", b"one"), ("group.jpg", b"two"), ("junk.jpg", b"junk"))


@pytest.fixture
def staged(tmp_path, crowd):
    ingest = StagedIngest()
    ingest.scenes = {
        b"one": [crowd.sighting(1)],
        b"two": [crowd.sighting(n, box=Box(100 * n, 0, 80, 80)) for n in (1, 2)],
    }
    with Site(tmp_path, ingest=ingest) as site:
        yield site


def details(site, id):
    person = site.get(f"/identities/{id}")
    return {name: person[name] for name in DETAILS}


def fill_in(visitor, identity, *files):
    visitor.field("ID").fill(identity)
    visitor.field("Name").fill("Cook")
    visitor.field("Consent note").fill("Form 8")
    visitor.field("Erase on").fill("2080-01-01")
    visitor.drop(*files)
    visitor.sees("chosen")


def test_enrolling_under_a_taken_id_asks_first_and_only_adds_photos(staged, crowd, visit):
    id = staged.enrol("badge-1", crowd.sample(1), **DETAILS)["id"]
    visitor = visit(staged, refusals=[409])
    visitor.open("Enrol")
    with visitor.slow(r"identities\?identity=") as lookup:  # so the form has given no warning
        fill_in(visitor, "badge-1", PORTRAIT)
        lookup.wait()
        visitor.double_click(visitor.main.get_by_role("button", name="Enrol", exact=True))
    visitor.sees("Night porter (badge-1) already has this ID")
    assert staged.get("/profiles")["exemplars"] == 1

    visitor.press("Add the photos to them")
    visitor.sees_heading("Stored 1 of 1 file for Night porter (badge-1)")
    assert details(staged, id) == DETAILS and staged.get("/profiles")["exemplars"] == 2


def test_a_mistyped_id_is_corrected_without_typing_the_rest_again(staged, crowd, visit):
    id = staged.enrol("badge-1", crowd.sample(3), **DETAILS)["id"]
    visitor = visit(staged, refusals=[409], timezone_id="UTC")
    visitor.open("Enrol")
    fill_in(visitor, "badge-1", PORTRAIT)
    visitor.press("Enrol")
    visitor.sees("If not, go back to the form")
    visitor.press("Back to the form")
    visitor.field("ID").fill("badge-2")
    visitor.press("Enrol")
    visitor.sees_heading("Stored 1 of 1 file for Cook (badge-2)")
    cook = staged.get("/identities", identity="badge-2")["items"][0]
    assert (cook["consent"], cook["expires_at"]) == ("Form 8", "2080-01-01T00:00:00Z")
    assert details(staged, id) == DETAILS


@pytest.mark.parametrize("file", [GROUP, JUNK], ids=["a group photo", "a refusal"])
def test_the_next_person_gets_nothing_of_the_last_ones(staged, visit, file):
    visitor = visit(staged, refusals=[422])
    visitor.open("Enrol")
    fill_in(visitor, "badge-1", file)
    visitor.press("Enrol")
    visitor.sees_heading("Nothing is stored yet for Cook (badge-1)")
    visitor.field("ID").fill("badge-2")
    visitor.drop(PORTRAIT)
    visitor.press("Enrol")
    visitor.sees_heading("Stored 1 of 1 file for badge-2")
    [person] = staged.get("/identities")["items"]
    assert details(staged, person["id"]) == dict.fromkeys(DETAILS)


def test_an_old_report_or_page_neither_brings_back_nor_hits_the_next_holder(staged, crowd, visit):
    visitor = visit(staged, refusals=[404])
    visitor.open("Enrol")
    fill_in(visitor, "badge-1", PORTRAIT, GROUP)
    visitor.press("Enrol")
    visitor.sees_heading("Stored 1 of 2 files")
    [person] = staged.get("/identities")["items"]
    visitor.go(f"enrol/{person['id']}")
    visitor.sees_heading("Add photos", level=1)
    gone = visitor.main.get_by_role("alert").filter(has_text="They may have been erased")

    ok(staged.client.delete(f"/identities/{person['id']}"))
    visitor.press("Use person 1")
    expect(gone).to_have_count(1)
    assert staged.get("/identities")["total"] == 0

    staged.enrol("badge-1", crowd.sample(5))
    visitor.drop(PORTRAIT)
    visitor.press("Add photos")
    expect(gone).to_have_count(2)
    assert staged.get("/profiles")["exemplars"] == 1


def test_erasing_a_person_clears_their_reports(staged, visit):
    visitor = visit(staged, refusals=[422])
    visitor.open("Enrol")
    for file, heading in ((GROUP, "Nothing is stored yet"), (PORTRAIT, "Stored 1 of 1")):
        fill_in(visitor, "badge-1", file)
        visitor.press("Enrol")
        visitor.sees_heading(heading)
    visitor.follow("Open their page")
    visitor.press("Erase")
    visitor.answer("Erase for good")
    expect(visitor.toast).to_contain_text("erased")
    visitor.open("Enrol")
    expect(visitor.main).not_to_contain_text("Cook")


def test_an_edit_keeps_a_colleagues_change_or_is_refused(site, crowd, visit):
    id = site.enrol("badge-1", crowd.sample(1), **DETAILS)["id"]
    visitor = visit(site, refusals=[409])
    visitor.go(f"people/{id}")
    visitor.press("Edit")
    visitor.field("Name").fill("Day porter")
    ok(site.client.patch(f"/identities/{id}", json={"consent": "Withdrawn"}))
    visitor.answer("Save")
    visitor.sees_heading("Day porter")
    assert details(site, id) == DETAILS | {"name": "Day porter", "consent": "Withdrawn"}

    visitor.press("Edit")
    visitor.field("Consent note").fill("Form 9")
    with visitor.slow("/identities/", method="PATCH") as saving:
        visitor.answer("Save")
        saving.wait()
        ok(site.client.patch(f"/identities/{id}", json={"consent": "Form 10"}))
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("has changed the consent note")
    visitor.answer("Cancel")
    visitor.sees("Form 10")


def test_a_merge_shows_what_it_keeps_and_drops_and_does_only_that(site, crowd, visit):
    id = site.enrol("badge-1", crowd.sample(1), **DETAILS, metadata={"team": "ops"})["id"]
    facts = {"name": "Porter", "consent": "By letter", "metadata": {"team": "desk", "room": 2}}
    other = site.enrol("copy", crowd.sample(1), **facts, expires_at="2085-03-04T12:00:00Z")["id"]
    visitor = visit(site, refusals=[409], timezone_id="UTC")
    visitor.go(f"people/{id}")

    def choose_the_copy():
        visitor.press("Merge a duplicate")
        visitor.dialog.get_by_role("radio", name="copy").check()
        visitor.answer("Continue")

    choose_the_copy()
    expect(visitor.dialog).to_contain_text("Night porter (badge-1) will be erased on 4 Mar 2085")
    kept, dropped = (visitor.dialog.locator("dl").nth(n) for n in (0, 1))
    expect(kept).to_contain_text("Form 7\n\nBy letter")
    expect(dropped.locator("dd")).to_have_text(["copy", "Porter", "desk"])

    ok(site.client.patch(f"/identities/{other}", json={"expires_at": "2070-03-04T12:00:00Z"}))
    visitor.answer("Merge")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("has changed the erase date")
    visitor.answer("Cancel")
    choose_the_copy()
    visitor.answer("Merge")
    expect(visitor.toast).to_contain_text("will be erased on 4 Mar 2070")
    visitor.sees("Form 7\n\nBy letter")
    expect(visitor.main.get_by_role("link", name="Their visits")).to_have_attribute(
        "href", f"#/today/{id}"
    )
