"""The change log, through which every replica's memory follows the database.

A write takes its position from one locked counter row, so positions commit in order. PostgreSQL's
sequences do not, and a reader of them could pass a change that has yet to appear.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from app.store.tables import changes, counters

Topic = Literal["exemplars", "identities", "keys", "non_members", "denials", "epoch", "everything"]
"""Exemplars and identities are logged by id. The others are read again whole."""

Counter = Literal["changes", "pruned", "erased", "events", "tallied", "messages", "clock"]
"""The log's head, the last position pruned, the last erasure's, the last event, the blocks of
events that are tallied, the last message, and the latest time that a sweep believed."""

_NAMED = counters.c.name == bindparam("counter")
_READ = select(counters.c.value).where(_NAMED)
_SET = counters.update().where(_NAMED).values(value=bindparam("to"))
_ADVANCE = (
    counters.update()
    .where(_NAMED)
    .values(value=counters.c.value + bindparam("by"))
    .returning(counters.c.value)
)


def read_counter(connection: Connection, name: Counter) -> int:
    return connection.execute(_READ, {"counter": name}).scalar_one()


def set_counter(connection: Connection, name: Counter, value: int) -> None:
    connection.execute(_SET, {"counter": name, "to": value})


def advance_counter(connection: Connection, name: Counter, by: int = 1) -> int:
    """Return the new value. The row stays locked until the transaction ends."""
    return connection.execute(_ADVANCE, {"counter": name, "by": by}).scalar_one()


def head(connection: Connection) -> int:
    return read_counter(connection, "changes")


class Write:
    """A transaction that holds the gallery's one write lock."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.position = advance_counter(connection, "changes")
        self._changed: dict[Topic, set[str]] = defaultdict(set)

    def log(self, topic: Topic, ids: Iterable[str] = ()) -> None:
        self._changed[topic].update(ids)

    def finish(self) -> None:
        if self._changed:
            ids = {topic: sorted(ids) for topic, ids in self._changed.items()}
            self.connection.execute(changes.insert(), {"position": self.position, "ids": ids})


def changed_since(connection: Connection, position: int) -> dict[Topic, set[str]]:
    """What changed after `position`: `everything`, if the log no longer tells."""
    # A position past the head means that the database was put back to an earlier backup.
    if not read_counter(connection, "pruned") <= position <= head(connection):
        return {"everything": set()}
    changed: dict[Topic, set[str]] = {}
    for entry in connection.scalars(select(changes.c.ids).where(changes.c.position > position)):
        for topic, ids in entry.items():
            changed.setdefault(topic, set()).update(ids)
    return changed


def length(connection: Connection) -> int:
    return head(connection) - read_counter(connection, "pruned")


def prune(write: Write, keep: int) -> None:
    """Forget all but the last `keep` positions."""
    through = write.position - keep
    if through > read_counter(write.connection, "pruned"):
        write.connection.execute(changes.delete().where(changes.c.position <= through))
        set_counter(write.connection, "pruned", through)
