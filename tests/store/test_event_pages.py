import random
from contextlib import closing

import pytest

from app.store import events, expiry, rows, tables, tallies
from app.store.database import Database
from app.store.events import EventFilter
from app.store.records import EventRecord

VALUES = {
    "kind": ["identify"] * 9 + ["edit"],
    "decision": ["accept", "reject", None],
    "reason": ["match", None],
    "camera": ["door", "yard", None],
    "key_id": ["a", "b"],
    "identity_id": ["one", None],
    "track_id": ["1", "2", None],
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(tallies, "BLOCK", 64)


def append_and_tally(database, trail):
    with database.begin() as connection:
        events.append(connection, trail)
        while tallies.next_block(connection) is not None:
            tallies.add_next(connection)


def test_pages_and_totals_are_those_of_a_plain_search(database):
    rng = random.Random(0)

    def made(at):
        """Replicas' clocks differ, and now and then one is far out."""
        at += rng.uniform(-9, 9) + rng.choices([0, 500, -500], [98, 1, 1])[0]
        values = {name: rng.choice(each) for name, each in VALUES.items()}
        return EventRecord(at=at, captured_at=rng.choice([None, at - 70]), **values)

    def check():
        with database.read() as connection:
            trail = connection.execute(tables.events.select().order_by("sequence")).all()[::-1]
            for _ in range(150):
                names = rng.sample(list(VALUES), rng.randrange(3))
                values = {name: VALUES[name][rng.choice([0, -1])] for name in names}
                since, until = (rng.choice([None, rng.uniform(-50, 1_000)]) for _ in range(2))
                first, last = (rng.choice([None, rng.uniform(-50, 1_000)]) for _ in range(2))
                wanted = EventFilter(
                    **values, since=since, until=until, captured_since=first, captured_until=last
                )
                expected = [
                    row.id
                    for row in trail
                    if wanted.matches(row) and (since or -1e9) <= row.at < (until or 1e9)
                    if (first or -1e9) <= (row.captured_at or row.at) < (last or 1e9)
                ]
                limit, offset = rng.choice([1, 50, 1_000]), rng.choice([0, 0, 7, 64, 300])
                found, total = events.page(connection, wanted, limit, offset)
                assert ([e.id for e in found], total) == (expected[offset:][:limit], len(expected))

    append_and_tally(database, [made(at) for at in range(700)])
    with database.begin() as connection:
        events.append(connection, [made(at) for at in range(700, 900)])
    check()
    for oldest in (200, 760, 5_000):
        with database.write() as write:
            expiry.delete_due(write, 5_000, oldest)
        append_and_tally(database, [])
        check()
    with database.read() as connection:
        assert rows.count(connection, tables.tallies) == 0


def test_a_first_page_takes_little_more_work_in_a_trail_ten_times_as_long(tmp_path, monkeypatch):
    monkeypatch.setattr(tallies, "BLOCK", 256)

    def work(count):
        """SQLite's own count of steps, for each filter."""
        trail = [
            EventRecord(
                kind="identify" if n % (count // 10) else "edit",
                at=n / count,
                camera=str(n % 2),
                track_id=str(n // 5),
            )
            for n in range(count)
        ]
        with closing(Database.open(f"sqlite:///{tmp_path / str(count)}")) as database:
            append_and_tally(database, trail)
            for wanted in filters:
                steps = []
                with database.read() as connection:
                    count_step = lambda steps=steps: steps.append(1)  # noqa: E731
                    connection.connection.set_progress_handler(count_step, 10)
                    events.page(connection, EventFilter(**wanted), 50, 0)
                yield len(steps)

    filters = [
        {"kind": "identify"},
        {"kind": "edit"},
        {"camera": "1"},
        {"track_id": "7"},
        {"track_id": "7", "camera": "1", "kind": "identify"},
        {"since": 0.5},
        {"until": 0.5},
        {"captured_since": 0.1, "captured_until": 0.5},
        {"camera": "1", "since": 0.1, "until": 0.3},
    ]
    for wanted, short, long in zip(filters, list(work(1_300)), list(work(13_000)), strict=True):
        assert long < 3 * short, wanted
