"""The first page: who came, and correcting who that was."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.service.site import Site, StagedIngest, ok
from tests.service.watching import PATIENT, jpeg, report, visits

ZONE = ZoneInfo("Asia/Kolkata")
"""Its hours do not begin with UTC's."""
MORNING = datetime(2031, 3, 4, 9, 15, tzinfo=ZONE)


@pytest.fixture
def site(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, ingest=StagedIngest(), **PATIENT)) as running:
        ok(running.client.patch("/identities/id-1", json={"name": "Café porter"}))
        yield running


def come(site, crowd, person, at=None, camera="door"):
    site.service.ingest.scenes[b"photo"] = [crowd.sighting(person, thumbnail=jpeg())]
    fields = {"camera": camera, "track_id": time.time_ns(), "admit": False}
    fields |= {"captured_at": at.isoformat()} if at else {}
    ok(site.client.post("/identify", data=fields, files={"file": b"photo"}))


def rows(visitor, title="Visits"):
    return visitor.main.get_by_role("region", name=title, exact=True).get_by_role("listitem")


def test_a_visit_appears_as_it_happens_beside_the_cameras_state(site, crowd, visit):
    report(site, name="door")
    visitor = visit(site)
    visitor.sees_heading("Today")
    visitor.sees("No visit fits")
    expect(visitor.main.get_by_role("link", name="door Watching")).to_be_visible()
    come(site, crowd, 1)
    expect(rows(visitor)).to_have_text([re.compile("Café porter.*door")])
    expect(rows(visitor).get_by_role("img", name="The visit")).to_be_visible()

    check = rows(visitor).get_by_role("button", name="Check")
    check.focus()
    come(site, crowd, 99)
    report(site, name="door", state="offline")
    expect(rows(visitor)).to_contain_text(["Not recognised", "Café porter"])
    expect(check).to_be_focused()
    expect(visitor.main.get_by_role("link", name="door Offline")).to_be_visible()


def test_today_is_the_browsers_day_by_capture_time(site, crowd, visit):
    last_night = MORNING.replace(hour=0, minute=0) - timedelta(minutes=1)
    come(site, crowd, 2, last_night, camera="yard")
    come(site, crowd, 1, MORNING + timedelta(minutes=30), camera="yard")
    come(site, crowd, 1, MORNING)
    come(site, crowd, 99, MORNING + timedelta(hours=1))
    visitor = visit(site, timezone_id=ZONE.key)
    visitor.page.clock.set_fixed_time(MORNING + timedelta(hours=2))
    expect(rows(visitor)).to_contain_text(["10:15:00 · door", "09:45:00 · yard", "09:15:00 · door"])
    expect(rows(visitor, "Last seen")).to_have_text(
        [re.compile("Café porter.*09:45:00 · yard"), re.compile("badge-2.*3 Mar 2031, 23:59:00")]
    )
    for bar in ("09:00: 2 recognised, 0 not", "10:00: 0 recognised, 1 not"):
        expect(visitor.main.get_by_role("listitem", name=bar)).to_be_visible()

    visitor.field("When").select_option("week")
    expect(visitor.main.get_by_role("listitem", name="3 Mar: 1 recognised")).to_be_visible()
    visitor.field("Search by name or ID").press_sequentially("CAFE")
    visitor.sees("2 visits, newest first")
    expect(rows(visitor, "Last seen")).to_have_count(1)
    rows(visitor).first.get_by_role("link").click()
    visitor.sees_heading("Café porter")
    visitor.page.go_back()
    expect(visitor.field("Search by name or ID")).to_have_value("CAFE")
    expect(visitor.field("When")).to_have_value("week")
    visitor.go("today/id-2")
    expect(rows(visitor)).to_have_text([re.compile("badge-2")])


def test_a_match_is_corrected_under_the_person_who_was_typed_and_undone(site, crowd, visit):
    come(site, crowd, 1)
    visitor = visit(site)
    visitor.press("Check")
    expect(visitor.dialog.get_by_role("img", name="The visit")).to_be_visible()
    # Another arrival moves the row, and must not change what the dialog is about.
    come(site, crowd, 3)
    expect(visitor.page.locator(".visits").first).to_contain_text("badge-3")
    visitor.dialog.get_by_role("radio", name="Another enrolled person").check()
    with visitor.slow("q=badge-44") as held:
        visitor.dialog.get_by_role("searchbox").press_sequentially("badge-44")
        visitor.page.keyboard.press("ArrowDown")
        held.wait(1)
    expect(visitor.dialog.get_by_role("radio", name="badge-44")).to_be_checked()
    visitor.double_click(visitor.dialog.get_by_role("button", name="Save verdict"))
    expect(rows(visitor)).to_have_text([re.compile("badge-3"), re.compile("badge-44Corrected")])
    assert site.get("/events", kind="review")["total"] == 1

    visitor.toast.get_by_role("button", name="Undo").click()
    expect(rows(visitor).last).to_contain_text("Café porter")
    assert [each["verdict"] for each in visits(site)] == [None, None]


def test_a_colleagues_verdict_is_shown_and_not_replaced(site, crowd, visit):
    come(site, crowd, 1)
    visitor = visit(site, refusals=[409])
    visitor.press("Check")
    visitor.dialog.get_by_role("radio", name="Yes, it is them").check()
    site.post(f"/visits/{visits(site)[0]['id']}/verdict", verdict="deny")
    visitor.answer("Save verdict")
    expect(visitor.dialog).to_contain_text("This visit has a verdict")
    visitor.answer("Cancel")
    expect(rows(visitor)).to_contain_text("Wrongly recognised")
    visitor.press("Undo verdict")
    expect(rows(visitor)).to_contain_text("Café porter")


def test_a_new_site_is_told_its_next_steps(tmp_path, visit):
    with Site(tmp_path) as empty:
        visitor = visit(empty)
        visitor.sees("No camera is watched")
        visitor.follow("Import HR's files")
        visitor.sees_heading("Import", level=1)
