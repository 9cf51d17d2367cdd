"""One client's long work leaves room for the others. These count work, and time nothing."""

import sqlite3
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import islice

from sqlalchemy import Engine, event

from app.gallery.gallery import Gallery
from app.store import events
from app.store.database import Database
from app.store.records import EventRecord
from tests.api.test_events import stream
from tests.servers import eventually
from tests.service.site import Site, ok
from tests.service.watching import PATIENT, as_told, visits


def add_events(site, count, **fields):
    """Returns their ids."""
    added = [EventRecord(kind="identify", **fields) for _ in range(count)]
    with closing(Database.open(site.settings.database)) as database, database.begin() as connection:
        events.append(connection, added)
    return [each.id for each in added]


def test_a_camera_does_not_wait_for_a_whole_batch(full_site, crowd, monkeypatch):
    searched, identify, camera_waits = [], Gallery.identify, threading.Event()

    def counted(gallery, sightings, top_k, *rest, **options):
        searched.extend([top_k] * len(sightings))
        camera_waits.wait(30)
        return identify(gallery, sightings, top_k, *rest, **options)

    monkeypatch.setattr(Gallery, "identify", counted)
    queries = [crowd.sample(n % 60) | {"top_k": 100, "admit": False} for n in range(120)]
    with ThreadPoolExecutor(2) as pool:
        batch = pool.submit(full_site.post, "/identify/batch", queries=queries)
        eventually(lambda: searched)
        ahead = full_site.service.searcher.pending
        single = pool.submit(full_site.identify, crowd.sample(1), admit=False)
        eventually(lambda: full_site.service.searcher.pending > ahead)
        camera_waits.set()
        assert single.result()["identity"] == "badge-1"
        named = [each["results"][0]["identity"] for each in batch.result()["responses"]]
    assert named == [f"badge-{n % 60}" for n in range(120)]
    assert searched.index(3) <= 2


def test_idle_streams_share_their_reads(tmp_path, crowd):
    reads = []

    def count(_connection, _cursor, statement, *_):
        if "FROM events" in statement and "JOIN identities" in statement:
            reads.append(statement)

    with Site(tmp_path, poll_seconds=3_600) as site, ExitStack() as streams:
        followers = [streams.enter_context(stream(site.client, camera=n)) for n in range(40)]
        event.listen(Engine, "before_cursor_execute", count)
        streams.callback(event.remove, Engine, "before_cursor_execute", count)
        for number in range(5):
            sent = site.identify(crowd.sample(1), camera=number)["event_id"]
            assert next(followers[number])[1]["id"] == sent
        assert 5 <= len(reads) <= 15


def test_streams_that_are_far_behind_or_swamped_miss_nothing(site):
    earlier = add_events(site, 1_300, camera="door")
    with stream(site.client, after=0) as behind, stream(site.client, camera="door") as swamped:
        add_events(site, 70, camera="yard")
        later = add_events(site, 1_300, camera="door")
        assert [each["id"] for _, each in islice(swamped, 1_300)] == later
        found = [each["id"] for _, each in islice(behind, 2_670) if each["camera"] == "door"]
        assert found == earlier + later


def test_an_erasure_that_waits_for_a_long_read_holds_up_no_write(full_site):
    path = full_site.settings.data / "dprime.db"
    with ThreadPoolExecutor(1) as pool:
        with closing(sqlite3.connect(path)) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM identities").fetchall()
            erasure = pool.submit(full_site.client.delete, "/identities/id-7")
            eventually(lambda: full_site.get("/events", kind="erase")["total"])
            for _ in range(5):
                full_site.new_key("camera")
            assert not erasure.done()
        ok(erasure.result())


def test_a_persons_export_is_whole_but_never_whole_in_memory(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url, **PATIENT), people=3) as site:
        tracked = {"camera": "door", "captured_at": 1e9, "admit": False}
        queries = [crowd.sample(1, 0) | tracked | {"track_id": n} for n in range(60)]
        site.post("/identify/batch", queries=queries)
        export = site.get("/identities/id-1/export")
        assert export["visits"] == as_told(visits(site, limit=100))
        assert export["events"] == site.get("/events", kind="identify", limit=100)["items"]
        assert [len(export[name]) for name in ("exemplars", "visits", "events")] == [3, 60, 60]

        add_events(site, 4_000, identity_id="id-1", track_id="x" * 200, camera="y" * 200)
        tracemalloc.start()
        try:
            with site.client.stream("GET", "/identities/id-1/export") as reply:
                size = sum(map(len, reply.iter_raw()))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert size > 2_500_000 and peak < size
