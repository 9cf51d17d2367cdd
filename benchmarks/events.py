"""How the first page of each filter grows with the audit trail.

    python -m benchmarks.events [SMALL LARGE] [--postgresql]

Both trails cover the same 60 days, so the larger is a busier site.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from app.settings import DAY
from app.store import log, rows, tables
from app.store.database import Database
from tests.servers import Dprime, Postgres, write_pool

DAYS, CAMERAS, PEOPLE, REPEATS = 60, 8, 500, 15


def fill_events(database: Database, count: int, people: Sequence[str]) -> None:
    """Cameras are `camera-0` to `camera-7`, and tracks `track-0` on, with five events each.

    The first of `people` has a tenth of the events. One in 2,000 is an edit.
    """
    with database.bulk_write() as write:
        start = log.advance_counter(write.connection, "events", count) - count
        rows.insert(write.connection, tables.events, _events(start, count, people))


def _events(start: int, count: int, people: Sequence[str]) -> Iterator[dict[str, Any]]:
    rng, began = random.Random(0), time.time() - DAYS * DAY
    admission = {"admitted": False, "reason": "duplicate", "exemplar_id": None, "review_id": None}
    details = {"calibrated": True, "note": None, "box": None, "admission": admission}
    for n in range(count):
        if n % 5 == 0:
            draw, camera = rng.random(), rng.randrange(CAMERAS)
            person = people[0] if draw < 0.1 else rng.choice(people[1:]) if draw < 0.7 else None
        at = began + DAYS * DAY * n / count
        evidence = {"rarity": round(rng.gauss(5 if person else 0, 1), 2), "face_quality": 0.6}
        evidence |= {"face_width": 60, "target_fpir": None, "visit_id": f"{n // 5:032x}"}
        event = {
            "sequence": start + n + 1,
            "id": f"{int(at * 1000):012x}{rng.getrandbits(80):020x}",
            "at": at,
            "kind": "identify",
            "key_id": f"{camera:032x}",
            "identity_id": person,
            "decision": "accept" if person else "reject",
            "reason": "match" if person else "unknown_person",
            "score": rng.gauss(6, 3),
            "threshold": 4.7,
            "camera": f"camera-{camera}",
            "track_id": f"track-{n // 5}",
            "details": details | {"evidence": evidence | {"named_visit": n % 5 == 0}},
        }
        if n % 2_000 == 0:
            event |= dict.fromkeys(("decision", "reason", "camera", "track_id"))
            event |= {"kind": "edit", "details": {"fields": ["name"]}}
        yield event


def first_pages(count: int, database_url: str | None) -> dict[str, tuple[float, int]]:
    """Each filter's median seconds, and its total."""
    now = time.time()
    filters: dict[str, dict[str, Any]] = {
        "none": {},
        "kind, common": {"kind": "identify"},
        "kind, rare": {"kind": "edit"},
        "kind, absent": {"kind": "merge"},
        "decision": {"decision": "reject"},
        "reason": {"reason": "match"},
        "camera": {"camera": "camera-3"},
        "key": {"key_id": f"{3:032x}"},
        "track": {"track_id": "track-17"},
        "track and camera": {"track_id": "track-17", "camera": "camera-3"},
        "person": {"identity_id": "person-7"},
        "person with a tenth": {"identity_id": "person-0"},
        "since": {"since": now - 30 * DAY},
        "until": {"until": now - 30 * DAY},
        "one old day": {"since": now - 50 * DAY, "until": now - 49 * DAY},
        "camera and period": {"camera": "camera-3", "decision": "reject", "until": now - 9 * DAY},
        "person and period": {"identity_id": "person-7", "until": now - 9 * DAY},
    }
    with tempfile.TemporaryDirectory() as folder:
        url = database_url or f"sqlite:///{folder}/dprime.db"
        with closing(Database.open(url)) as database:
            fill_events(database, count, [f"person-{n}" for n in range(PEOPLE)])
            pool = write_pool(Path(folder), face={"dim": 8, "floor": 0.9})
            with Dprime(folder, pool, database_url=url) as server:
                _wait_until_settled(database)
                return {name: _time(server, query) for name, query in filters.items()}


def _wait_until_settled(database: Database) -> None:
    """As a trail would be that had grown in service."""
    from app.store import tallies  # An earlier checkout, which lacks it, can use `fill_events`.

    while True:
        with database.read() as connection:
            if tallies.next_block(connection) is None:
                break
        time.sleep(0.5)
    if not database.is_sqlite:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as alone:
            alone.exec_driver_sql("VACUUM ANALYZE")


def _time(server: Dprime, query: dict[str, Any]) -> tuple[float, int]:
    replies = [server.client.get("/events", params=query) for _ in range(REPEATS)]
    seconds = statistics.median(reply.elapsed.total_seconds() for reply in replies)
    return seconds, replies[0].raise_for_status().json()["total"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[200_000, 2_000_000])
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(Postgres()) if options.postgresql else None
        small, large = (first_pages(n, server and server.new_database()) for n in options.sizes)
    for name, (seconds, total) in large.items():
        before = small[name][0]
        times = f"{before * 1000:6.1f} ms {seconds * 1000:6.1f} ms"
        print(f"{name:20} {times} {seconds / before:5.2f} times, total {total:,}")


if __name__ == "__main__":
    main()
