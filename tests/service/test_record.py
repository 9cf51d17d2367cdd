"""Every change is on record, and a replica that cannot keep or follow the record stops."""

import sqlite3
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from app.gallery.gallery import Gallery
from app.store import identities
from app.store.database import Database
from tests.servers import Dprime, eventually, write_pool
from tests.service.site import CHANNELS, Site, ok, refused

RECORDS = ("identities", "exemplars", "reviews", "denials", "non_members", "keys")


def stored(path):
    with closing(sqlite3.connect(path)) as database:
        return {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in RECORDS}


def run_sql(path, statement):
    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.executescript(statement)


def test_no_change_commits_without_its_event(tmp_path, crowd):
    path = tmp_path / "data" / "dprime.db"
    with crowd.enrol_in(Site(tmp_path)) as site:
        admitted = site.identify(crowd.sample(5))["event_id"]
        review = site.identify(crowd.doubtful(site, 6))["admission"]["review_id"]
        key = site.new_key("camera")["id"]
        site.post("/calibration", samples=[crowd.sample(400)])
        site.enrol("visitor", crowd.sample(300), expires_at=time.time() + 3_600)
        changes = [
            ("POST", "/enroll", {"identity": "new", "samples": [crowd.sample(301)]}),
            ("PATCH", "/identities/id-1", {"name": "Renamed"}),
            ("POST", "/identities/id-1/merge", {"other_id": "id-2"}),
            ("DELETE", "/identities/id-3", None),
            ("DELETE", "/exemplars/exemplar-4-0", None),
            ("POST", "/identify", crowd.sample(8)),
            ("POST", "/identify", crowd.doubtful(site, 9)),
            ("POST", f"/reviews/{review}", {"verdict": "confirm"}),
            ("POST", f"/events/{admitted}/deny", None),
            ("DELETE", "/admissions?since=0", None),
            ("POST", "/calibration", {"samples": [crowd.sample(401)]}),
            ("DELETE", "/calibration", None),
            ("POST", "/keys", {"name": "new", "role": "admin"}),
            ("DELETE", f"/keys/{key}", None),
        ]
        # As if the process died just before each event.
        refusal = "BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'killed'); END"
        run_sql(path, f"CREATE TRIGGER killed {refusal}")
        run_sql(path, "UPDATE identities SET expires_at = 1 WHERE expires_at IS NOT NULL")
        before = stored(path)
        assert len(before["identities"]) == 61
        with suppress(Exception):
            site.run(site.service.sweeper.sweep())
        for method, url, body in changes:
            reply = site.client.request(method, url, json=body, headers={"Connection": "close"})
            assert stored(path) == before, url
            assert reply.status_code == 500, url
        run_sql(path, "DROP TRIGGER killed")


def test_forgetting_a_camera_is_on_record(site):
    site.post("/cameras/reports", cameras=[{"name": "door", "state": "live"}])
    ok(site.client.delete("/cameras/door"))
    (event,) = site.get("/events")["items"]
    assert (event["kind"], event["camera"]) == ("forget_camera", "door")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to limit a running process")
def test_a_full_disk_stops_decisions_until_their_events_are_stored(tmp_path, crowd):
    def fill_disk(is_full):
        room = (server.data / "dprime.db-wal").stat().st_size if is_full else psutil.RLIM_INFINITY
        psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (room, psutil.RLIM_INFINITY))

    def decide_until_unready():
        ok(server.client.post("/identify", json=crowd.sample(1)))
        eventually(lambda: server.client.get("/readyz").status_code == 503, 10)
        assert (
            "disk" in refused(server.client.post("/identify", json=crowd.sample(1)), 503)["detail"]
        )

    with Dprime(tmp_path, write_pool(tmp_path, **CHANNELS), sweep_seconds=3_600) as server:
        for number in range(5):  # The log must outgrow the server's own, which is limited too.
            ok(server.client.post("/keys", json={"name": number, "role": "camera"}))
        fill_disk(True)
        decide_until_unready()
        assert ok(server.client.get("/events"))["total"] == 5
        fill_disk(False)
        eventually(lambda: server.client.get("/readyz").is_success)
        assert ok(server.client.get("/events?kind=identify"))["total"] == 1
        fill_disk(True)
        decide_until_unready()
    assert server.process.returncode == 1
    assert "The events of 1 decision are lost" in server.output


def test_a_replica_that_fails_to_apply_an_erasure_names_nobody(tmp_path, crowd, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    def is_ready():
        return site.client.get("/readyz").is_success

    with crowd.enrol_in(Site(tmp_path, max_lag=3_600)) as site:
        with monkeypatch.context() as broken:
            broken.setattr(Gallery, "apply_in_turns", fail)
            broken.setattr(Gallery, "load_columns", fail)
            with closing(Database.open(site.settings.database)) as other, other.write() as write:
                identities.erase(write, "id-7")
            eventually(lambda: not is_ready(), 10)
            problem = refused(site.client.post("/identify", json=crowd.sample(7)), 503)
            assert problem["code"] == "replica_broken"
        eventually(is_ready)
        assert [site.identify(crowd.sample(n))["identity"] for n in (7, 8)] == [None, "badge-8"]
