import time
from concurrent.futures import ThreadPoolExecutor

from app.store import bulk, epochs, events, exemplars, identities, log
from app.store.events import EventFilter
from app.store.records import EpochRecord, EventRecord, IdentityRecord
from tests.store.builders import add_person, exemplar


def changed_since(database, position):
    with database.read() as connection:
        return log.changed_since(connection, position)


def test_the_log_names_what_changed(database):
    first, _ = add_person(database, "badge-1")
    second, owned = add_person(database, "badge-2", count=2)
    assert changed_since(database, 0)["identities"] == {first.id, second.id}
    assert changed_since(database, 1) == {
        "identities": {second.id},
        "exemplars": {e.id for e in owned},
    }
    assert changed_since(database, 2) == {}


def test_a_later_writer_cannot_commit_before_an_earlier_one(database):
    with ThreadPoolExecutor(1) as other:
        with database.write() as slow:
            identities.add(slow, IdentityRecord(id="slow", identity="badge-1"))
            quick = other.submit(add_person, database, "badge-2")
            time.sleep(0.2)
            assert changed_since(database, 0) == {}
        person, _ = quick.result()
    assert changed_since(database, slow.position)["identities"] == {person.id}


def test_a_reader_behind_the_pruned_log_or_past_its_head_must_reload(database):
    for number in range(5):
        add_person(database, f"badge-{number}")
    with database.write() as write:
        log.prune(write, keep=2)
    assert len(changed_since(database, 4)["identities"]) == 1
    assert changed_since(database, 3) == changed_since(database, 7) == {"everything": set()}


def test_a_bulk_insert_is_one_change(database):
    people = [IdentityRecord(identity=f"badge-{number}") for number in range(1_200)]
    with database.bulk_write() as write:
        bulk.insert_gallery(write, people, (exemplar(person.id) for person in people))
    assert changed_since(database, 0) == {"everything": set()}
    with database.read() as connection:
        ids = [id for block in exemplars.in_columns(connection) for id in block[0]]
        assert len(list(exemplars.for_search(connection, ids))) == 1_200


def test_only_the_newest_epoch_is_kept(database):
    with database.write() as write:
        saved = [epochs.save(write, EpochRecord(position=n, content=b"%d" % n)) for n in (1, 3, 2)]
        assert saved == [True, True, False]
        assert epochs.newest(write.connection).content == b"3"


def test_an_epoch_that_was_begun_before_an_erasure_is_not_stored(database):
    person, _ = add_person(database, "badge-17")
    with database.write() as erasure:
        identities.erase(erasure, person.id)
    with database.write() as write:
        assert not epochs.save(write, EpochRecord(position=erasure.position - 1, content=b""))
        assert epochs.save(write, EpochRecord(position=erasure.position, content=b""))


def test_the_lease_has_one_holder_until_it_lapses_or_is_released(database):
    with database.begin() as connection:
        assert epochs.take_lease(connection, "a", now=100, seconds=10)
        assert not epochs.take_lease(connection, "b", now=105, seconds=10)
        assert epochs.take_lease(connection, "a", now=108, seconds=10)
        assert not epochs.take_lease(connection, "b", now=112, seconds=10)
        assert epochs.take_lease(connection, "b", now=118, seconds=10)
        epochs.release_lease(connection, "a")
        assert not epochs.take_lease(connection, "a", now=119, seconds=10)
        epochs.release_lease(connection, "b")
        assert epochs.take_lease(connection, "a", now=119, seconds=10)
        assert epochs.take_lease(connection, "a", now=1e9, seconds=10)
        assert epochs.take_lease(connection, "b", now=120, seconds=10)


def test_a_follower_of_events_misses_none_among_concurrent_writers(database):
    def write(number):
        group = [EventRecord(kind="identify") for _ in range(3)]
        with database.begin() as connection:
            events.append(connection, group)
            time.sleep(number % 3 * 0.005)  # uneven delays would reorder unlocked commits
        return group

    followed, sequence = [], 0
    with ThreadPoolExecutor(6) as writers:
        groups = [writers.submit(write, number) for number in range(30)]
        finished = False
        while not finished:
            is_written = all(group.done() for group in groups)
            with database.read() as connection:
                found, sequence = events.after(connection, EventFilter(), sequence)
            finished = is_written and not found
            followed += [event.id for event in found]
    assert sorted(followed) == sorted(event.id for group in groups for event in group.result())


def test_a_group_of_events_that_is_sent_twice_is_stored_once(database):
    group = [EventRecord(kind="identify"), EventRecord(kind="enroll")]
    for _ in range(2):
        with database.begin() as connection:
            events.append(connection, group)
    with database.read() as connection:
        assert events.page(connection, EventFilter(), 10, 0)[1] == 2
