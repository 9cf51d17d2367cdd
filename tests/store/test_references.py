"""Each person keeps one picture, to which reviews are compared."""

from app.store import exemplars, expiry, identities, pictures
from tests.store.builders import add_person, exemplar

LATER = 1_000


def add(database, person, **fields):
    """With a thumbnail that has expired by `LATER`."""
    with database.write() as write:
        exemplars.add(write, [added := exemplar(person.id, **fields)])
        pictures.add_thumbnail(write, added.id, b"jpeg", LATER - 1)
    return added.id


def shown(database, person, now=LATER):
    with database.read() as connection:
        return pictures.with_thumbnails(connection, [person.id], now)[person.id]


def test_the_newest_enrolled_picture_outlasts_the_rest(database):
    person, _ = add_person(database, "badge-17")
    old, new = add(database, person, created_at=1), add(database, person, created_at=2)
    confirmed = add(database, person, created_at=3, source="confirmed")
    assert shown(database, person, now=0) == [new, old, confirmed]
    with database.write() as write:
        assert expiry.delete_due(write, LATER, 0)
        assert expiry.due(write.connection, LATER, 0) == []
        assert pictures.thumbnail(write.connection, new, LATER) == b"jpeg"
    assert shown(database, person, now=0) == [new]


def test_another_takes_its_place_but_never_one_that_was_only_learnt(database):
    person, _ = add_person(database, "badge-17")
    sources = ("enrolled", "confirmed", "admitted")
    enrolled, confirmed, _ = (add(database, person, source=source) for source in sources)
    for removed, left in ((enrolled, [confirmed]), (confirmed, [])):
        with database.write() as write:
            exemplars.remove(write, [removed])
        assert shown(database, person) == left


def test_two_who_are_merged_keep_one(database):
    (kept, _), (other, _) = add_person(database, "badge-17"), add_person(database, "badge-18")
    _, newer = add(database, kept, created_at=1), add(database, other, created_at=2)
    with database.write() as write:
        identities.merge(write, kept.id, other.id)
    assert shown(database, kept) == [newer]
