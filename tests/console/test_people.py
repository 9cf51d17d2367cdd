"""Looking after people. These galleries hold made-up vectors, which need no model."""

import json

from playwright.sync_api import expect

from tests.console.visitor import MARKUP


def cards(visitor):
    return visitor.main.get_by_role("listitem")


def test_people_are_paged_searched_and_sifted_for_trouble(full_site, crowd, visit):
    full_site.enrol("weak", crowd.sample(100) | {"quality": {"face": 0.3}}, name="名前 %+/")
    visitor = visit(full_site)
    visitor.open("People")
    expect(cards(visitor)).to_have_count(24)
    visitor.press("Show more")
    expect(cards(visitor)).to_have_count(48)

    visitor.field("Search by name or ID").fill("%+/")
    expect(cards(visitor)).to_have_count(1)
    visitor.field("Search by name or ID").fill("no such person")
    visitor.sees_heading("Nobody matches")

    visitor.field("Search by name or ID").fill("")
    visitor.field("Only those who need attention").check()
    visitor.sees("of the 61 people checked")
    expect(cards(visitor).last).to_contain_text("名前 %+/")
    expect(cards(visitor).last).to_contain_text("No clear photo")
    expect(cards(visitor).filter(has_not=visitor.page.locator(".badge.warning"))).to_have_count(0)


def test_consent_and_expiry_are_edited_in_local_time_and_exported(site, crowd, visit):
    facts = {"expires_at": "2090-06-01T15:30:00Z", "metadata": {MARKUP: [MARKUP]}}
    id = site.enrol("badge-1", crowd.sample(1), **facts)["id"]
    site.enrol("badge-2", crowd.sample(2))
    visitor = visit(site, timezone_id="Asia/Tokyo", refusals=[409])
    visitor.go(f"people/{id}")
    visitor.sees(MARKUP)

    visitor.press("Edit")
    expect(visitor.field("Erase on")).to_have_value("2090-06-02")
    visitor.field("Consent note").fill(MARKUP)
    visitor.field("ID").fill("badge-2")
    visitor.answer("Save")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("Another person has this ID")
    visitor.field("ID").fill("badge-9")
    visitor.answer("Save")
    visitor.sees_heading("badge-9")
    assert site.get(f"/identities/{id}")["expires_at"] == facts["expires_at"]

    visitor.press("Edit")
    visitor.field("Erase on").fill("2091-01-10")
    visitor.answer("Save")
    visitor.sees("10 Jan 2091")
    exported = json.loads(visitor.download("Export their data"))
    assert (exported["consent"], exported["expires_at"]) == (MARKUP, "2091-01-09T15:00:00Z")
    assert exported["exemplars"][0]["embeddings"].keys() == {"face", "body"}

    visitor.press("Edit")
    visitor.field("Erase on").fill("")
    visitor.answer("Save")
    visitor.sees("No date is set")


def test_a_lookalike_is_offered_for_merging(full_site, crowd, visit):
    full_site.enrol("twin", crowd.sample(7), crowd.sample(7))
    visitor = visit(full_site)
    visitor.go("people/id-7")
    visitor.sees("Looks like twin")
    visitor.press("Merge a duplicate")
    visitor.answer("Continue")
    expect(visitor.dialog.get_by_role("alert")).to_contain_text("Choose a person")
    visitor.dialog.get_by_role("radio", name="twin").check()
    visitor.answer("Continue")
    visitor.answer("Merge")
    visitor.sees_heading("Samples (5)")
    assert full_site.get("/identities", q="twin")["total"] == 0


def test_a_stray_enter_erases_nobody(site, crowd, visit):
    id = site.enrol("badge-1", crowd.sample(1), crowd.sample(1))["id"]
    visitor = visit(site)
    visitor.go(f"people/{id}")
    visitor.press("Erase")
    expect(visitor.dialog.get_by_role("button", name="Erase for good")).to_be_enabled()
    visitor.page.keyboard.press("Enter")
    expect(visitor.dialog).to_be_hidden()
    expect(visitor.main.get_by_role("button", name="Erase")).to_be_focused()

    cards(visitor).first.get_by_role("button", name="Remove").click()
    visitor.answer("Remove")
    visitor.sees_heading("Samples (1)")


def test_a_person_who_has_gone_gets_an_explanation(site, visit):
    visitor = visit(site, refusals=[404])
    visitor.go("people/gone")
    visitor.sees("They may have been erased")
    visitor.go("people/../keys")
    visitor.sees_heading("There is no such page")
