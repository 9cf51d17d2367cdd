"""A wrong clock must delete nothing. These tests move the system's clock, but not its ticks."""

import time
from contextlib import closing

import pytest

from app.store import events
from app.store.database import Database
from app.store.records import EventRecord
from tests.servers import eventually
from tests.service.site import Site

DAY = 86_400
YEAR = 365 * DAY


@pytest.fixture
def set_clock(monkeypatch):
    real = time.time
    return lambda ahead: monkeypatch.setattr(time, "time", lambda: real() + ahead)


def enrol_for_a_month(site, crowd):
    return site.enrol("visitor", crowd.sample(300, 0), expires_at=time.time() + 30 * DAY)["id"]


def totals(site):
    return [site.get(path)["total"] for path in ("/identities", "/reviews", "/events")]


def sweep(site):
    """Give it several turns."""
    time.sleep(8 * site.settings.sweep_seconds)


@pytest.mark.parametrize("at_start", [False, True])
def test_a_clock_that_is_briefly_a_year_ahead_deletes_nothing(tmp_path, crowd, set_clock, at_start):
    with crowd.enrol_in(Site(tmp_path)) as site:
        enrol_for_a_month(site, crowd)
        site.identify(crowd.doubtful(site, 7))
        assert totals(site) == [61, 1, 2]
        set_clock(YEAR)
        sweep(site)
    set_clock(YEAR if at_start else 0)
    with Site(tmp_path) as site:
        sweep(site)
        set_clock(0)
        assert totals(site) == [61, 1, 2]
        assert site.identify(crowd.sample(300))["identity"] == "visitor"


def test_someone_whose_erasure_waits_for_the_clock_is_refused(full_site, crowd, set_clock, caplog):
    id = enrol_for_a_month(full_site, crowd)
    set_clock(YEAR)
    result = full_site.identify(crowd.sample(300))
    assert (result["decision"], result["note"]) == ("reject", "expired")
    eventually(lambda: "The clock has jumped" in caplog.text)
    full_site.client.patch(f"/identities/{id}", json={"expires_at": None})
    assert full_site.identify(crowd.sample(300))["identity"] == "visitor"


def test_a_jump_that_lasts_is_believed(tmp_path, crowd, set_clock):
    with Site(tmp_path) as site:
        enrol_for_a_month(site, crowd)
    set_clock(31 * DAY)
    with Site(tmp_path, clock_patience=0.5) as site:
        eventually(lambda: site.get("/identities")["total"] == 0)
        assert site.get("/events")["items"][0]["reason"] == "expired"


def test_events_from_a_clock_that_was_behind_are_kept_in_their_turn(tmp_path):
    now, site = time.time(), Site(tmp_path)
    trail = [EventRecord(kind="refresh", at=at) for at in (now - YEAR, now - DAY, 60, now)]
    with closing(Database.open(site.settings.database)) as database, database.begin() as connection:
        events.append(connection, trail)
    with site:
        eventually(lambda: site.get("/events")["total"] < 4)
        kept = [event["id"] for event in site.get("/events")["items"]]
    assert kept[::-1] == [event.id for event in trail[1:]]


def test_a_visit_from_a_clock_that_was_ahead_still_ends(tmp_path, crowd, set_clock):
    with Site(tmp_path, visit_seconds=0.3, visit_wait=60) as site:
        set_clock(YEAR)
        visit = site.identify(crowd.sample(1), camera="door", track_id="1")["visit"]
        sweep(site)
        set_clock(0)
        eventually(lambda: site.get(f"/visits/{visit['id']}")["ended_at"], 10)
