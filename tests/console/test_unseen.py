"""A press acts on what is shown: with fast typing, double presses and a slow network too."""

import base64
import csv
import io
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from models.sample import Sighting
from tests.console.photos import blank
from tests.console.test_enrichment import queue, ready_to_rule, verdicts
from tests.service.site import Site, StagedIngest

LONGER_THAN_A_GLANCE = 800
"""In milliseconds."""


def test_a_name_typed_faster_than_the_list_comes_picks_from_its_own_matches(
    full_site, crowd, visit
):
    queue(full_site, crowd, 1)
    visitor = visit(full_site)
    keyboard = visitor.page.keyboard
    visitor.open("Review")
    ready_to_rule(visitor)
    keyboard.press("a")
    expect(visitor.dialog.get_by_role("radio").first).to_be_visible()
    with visitor.slow(r"/identities\?q="):
        keyboard.type("badge-44")
        keyboard.press("ArrowDown")
        keyboard.press("Enter")
        assert visitor.dialog.get_by_role("radio").count() == 0
    expect(visitor.dialog.get_by_role("radio", name="badge-44")).to_be_checked()
    assert verdicts(full_site) == []
    keyboard.press("Enter")
    visitor.sees_heading("Nothing to review")
    assert verdicts(full_site) == [("reassign", "badge-44")]


def test_a_choice_does_not_outlast_the_search_that_found_it(full_site, visit):
    visitor = visit(full_site)
    visitor.go("people/id-1")
    visitor.press("Merge a duplicate")
    visitor.dialog.get_by_role("radio").first.check()
    with visitor.slow(r"/identities\?q="):
        visitor.field("Search by name or ID").fill("badge-44")
        visitor.answer("Continue")
        expect(visitor.dialog.get_by_role("alert")).to_contain_text("Choose a person first")


def test_a_second_press_does_not_rule_on_the_next_sighting(full_site, crowd, visit):
    queue(full_site, crowd, 1, 2, 3, 4, 5)
    visitor = visit(full_site)
    page = visitor.page
    visitor.open("Review")
    for person, keys in enumerate(("yy", "nn", "yanny"), start=1):
        ready_to_rule(visitor)
        visitor.stop_clock()
        page.keyboard.press(keys[0])
        visitor.sees_heading(f"Is this badge-{person + 1}?")
        for key in keys[1:]:
            page.clock.run_for(240)
            page.keyboard.press(key)
        page.clock.resume()
        ready_to_rule(visitor)
        assert len(verdicts(full_site)) == person

    # However slow the system allows a double click to be.
    visitor.press("Yes, it is them")
    visitor.sees_heading("Is this badge-5?")
    ready_to_rule(visitor)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    visitor.press("Undo")
    visitor.sees_heading("Is this badge-4?")
    assert len(verdicts(full_site)) == 4


def test_no_verdict_is_taken_until_the_picture_shows(tmp_path, crowd, visit):
    ingest = StagedIngest()
    with crowd.enrol_in(Site(tmp_path, ingest=ingest)) as site:
        vectors = crowd.doubtful(site, 1)["embeddings"]
        sighting = Sighting({name: np.float32(each) for name, each in vectors.items()})
        ingest.scenes[b"photo"] = [replace(sighting, thumbnail=blank())]
        site.identify({"frames": [base64.b64encode(b"photo").decode()]})
        visitor = visit(site, refusals=[502])

        def press_yes_in_vain():
            visitor.page.wait_for_timeout(LONGER_THAN_A_GLANCE)
            visitor.page.keyboard.press("y")
            expect(visitor.main.get_by_role("button", name="Yes, it is them")).to_be_disabled()

        with visitor.failing("/thumbnail"):
            visitor.open("Review")
            visitor.sees("A picture could not be loaded")
            press_yes_in_vain()
        with visitor.slow("/thumbnail") as held:
            visitor.press("Try again")
            held.wait()
            press_yes_in_vain()
        ready_to_rule(visitor)
        expect(visitor.main.get_by_role("img", name="The sighting")).to_be_visible()
        assert verdicts(site) == []


def test_a_double_press_does_not_answer_the_question_that_it_raised(full_site, visit):
    visitor = visit(full_site)
    visitor.go("people/id-1")
    visitor.main.get_by_role("button", name="Erase", exact=True).focus()
    visitor.stop_clock()
    visitor.page.keyboard.press("Enter")
    visitor.page.keyboard.press("Enter")
    visitor.dialog.get_by_role("button", name="Erase for good").click(force=True)
    visitor.page.clock.resume()
    visitor.answer("Cancel")
    assert full_site.get("/identities/id-1")


def learn(site, crowd, people, captured_at=None):
    for person in people:
        result = site.identify(crowd.sample(person), captured_at=captured_at)
        assert result["admission"]["admitted"]


def test_learnt_keeps_its_period_and_goes_by_the_times_on_its_tiles(full_site, crowd, visit):
    learn(full_site, crowd, (1, 2, 3), "2024-03-05T22:30:10Z")
    learn(full_site, crowd, (4,), "2024-03-05T23:30:00Z")
    learn(full_site, crowd, (5, 6))
    visitor = visit(full_site, timezone_id="Europe/Prague")
    visitor.open("Learnt")
    visitor.field("From").fill("2024-03-05")
    visitor.field("Until").fill("2024-03-05")
    tiles = visitor.main.get_by_role("listitem")
    expect(tiles.locator("time")).to_have_text(["5 Mar 2024, 23:30:10"] * 3)

    tiles.first.get_by_role("button", name="Remove").click()
    with visitor.slow(r"/admissions\?") as held:
        visitor.answer("Remove")
        held.wait()
        visitor.main.get_by_role("button", name="Undo all of these").click(force=True)
        assert visitor.dialog.count() == 0
    visitor.sees("2 samples,")
    visitor.press("Undo all of these")
    expect(visitor.dialog).to_contain_text("Remove 2 learnt samples?")
    visitor.answer("Remove")
    visitor.sees_heading("Nothing learnt")
    left = {each["identity"] for each in full_site.get("/admissions")["items"]}
    assert left == {"badge-4", "badge-5", "badge-6"}


def test_a_typed_date_needs_no_time_and_half_a_date_lists_nothing(full_site, crowd, visit):
    learn(full_site, crowd, (1,), "2024-03-03T08:00:00Z")
    learn(full_site, crowd, (2,), "2024-03-03T09:00:30Z")
    learn(full_site, crowd, (3,))
    visitor = visit(full_site, timezone_id="UTC")
    visitor.open("Learnt")
    undo = visitor.main.get_by_role("button", name="Undo all of these")
    visitor.field("Until").focus()
    visitor.page.keyboard.type("0303")
    expect(undo).to_be_disabled()
    visitor.sees("Finish the date in “Until”")
    visitor.page.keyboard.type("2024")
    visitor.sees("2 samples,")
    visitor.field("From").fill("2024-03-03")
    for end in ("From", "Until"):
        visitor.field(f"{end}: time of day").fill("09:00")
    expect(visitor.main.get_by_role("listitem")).to_contain_text(["badge-2"])
    visitor.sees("1 sample,")
    visitor.field("From").fill("2024-03-04")
    visitor.sees("“From” is later than “Until”")


def test_an_open_ended_undo_removes_only_what_it_counted(full_site, crowd, visit):
    learn(full_site, crowd, (1, 2))
    visitor = visit(full_site)
    visitor.open("Learnt")
    learn(full_site, crowd, (3,))
    visitor.press("Undo all of these")
    expect(visitor.dialog).to_contain_text("Remove 2 learnt samples?")
    learn(full_site, crowd, (4,), "2024-03-05T12:00:00Z")
    visitor.answer("Remove")
    expect(visitor.toast).to_contain_text("Removed 2 samples")
    expect(visitor.main.get_by_role("listitem")).to_contain_text(["badge-4", "badge-3"])


def test_events_are_shown_filtered_and_downloaded_by_capture_time(site, crowd, visit):
    site.identify(crowd.sample(1), camera="late", captured_at="2024-03-05T12:00:00Z")
    site.identify(crowd.sample(1), camera="prompt")
    visitor = visit(site, timezone_id="UTC")
    visitor.open("Events")
    rows = visitor.main.locator("tbody tr")
    visitor.field("Until").fill("2024-03-05")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("5 Mar 2024, 12:00:00")
    site.identify(crowd.sample(1), camera="prompt")
    site.identify(crowd.sample(1), camera="later", captured_at="2024-03-04T12:00:00Z")
    expect(rows).to_contain_text(["later", "late"])
    expect(rows).to_have_count(2)
    saved = csv.DictReader(io.StringIO(visitor.download("Download as CSV")))
    assert [event["camera"] for event in saved] == ["late", "later"]


def test_old_rows_and_their_actions_go_as_soon_as_a_filter_changes(full_site, crowd, visit):
    learn(full_site, crowd, (1,))
    visitor = visit(full_site)
    for title, label, text, action in (
        ("People", "Search by name or ID", "badge-2", None),
        ("Learnt", "From", "2024-03-05", "Undo all of these"),
        ("Events", "Camera", "yard", "Download as CSV"),
    ):
        visitor.open(title)
        visitor.sees("badge-1")
        with visitor.slow(r"/(identities|admissions|events)\?"):
            visitor.field(label).fill(text)
            assert "badge-1" not in visitor.main.inner_text()
            if action:
                assert visitor.main.get_by_role("button", name=action).is_disabled()


def test_a_slow_reply_to_an_earlier_search_is_dropped(full_site, visit):
    visitor = visit(full_site)
    visitor.open("People")
    search, people = visitor.field("Search by name or ID"), visitor.main.get_by_role("listitem")
    with visitor.slow("q=badge-1&") as held:
        search.fill("badge-1")
        held.wait()
        search.fill("badge-44")
        expect(people).to_have_count(1)
    held.routes[0].request.response().finished()
    visitor.page.wait_for_timeout(200)
    assert people.count() == 1 and "badge-44" in people.inner_text()
