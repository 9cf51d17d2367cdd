"""Which model each channel's stored vectors came from."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from app.store import epochs, messages, rows, tables
from app.store.log import Write
from app.store.tables import channels
from models.heads import slot_of
from models.pool import Channel, Pool


def by_name(connection: Connection) -> dict[str, Channel]:
    found = rows.records(connection, Channel, channels.select().order_by(channels.c.name))
    return {channel.name: channel for channel in found}


def same_model(one: Channel, other: Channel) -> bool:
    return (one.fingerprint, one.dim) == (other.fingerprint, other.dim)


def replaced(stored: Mapping[str, Channel], pool: Pool) -> dict[str, Channel]:
    """Each stored channel whose place in the pool has another model, and that one's channel.

    Names cannot tell, since one channel may give way to several heads.
    """
    now = {slot_of(channel.name): channel for channel in pool.channels}
    return {
        name: new
        for name, old in stored.items()
        if (new := now.get(slot_of(name))) and not same_model(old, new)
    }


def is_held(connection: Connection, name: str) -> bool:
    """Whether any exemplar has a vector in this channel. A no takes a scan of them all."""
    query = select(tables.exemplars.c.vectors).execution_options(yield_per=rows.CHUNK)
    with connection.execute(query) as result:
        return any(name in vectors for vectors in result.scalars())


def save(write: Write, saved: Sequence[Channel]) -> None:
    """Record these channels' models. The caller sees to it that no other model's vectors stay."""
    _delete(write, (channel.name for channel in saved))
    described = ({name: getattr(c, name) for name in channels.c.keys()} for c in saved)  # noqa: SIM118
    rows.insert(write.connection, channels, described)


def forget(write: Write, names: Iterable[str]) -> None:
    """Drop channels, with their vectors in non-members, reviews, denials and held sightings.

    Exemplars are left to the caller, who may have new vectors for them.
    """
    dropped = set(names)
    messages.lock(write.connection)  # Matches are stored under this one.
    _delete(write, dropped)
    for table in (tables.non_members, tables.reviews, tables.denials, tables.held):
        for id, vectors in write.connection.execute(select(table.c.id, table.c.vectors)).all():
            kept = {name: vector for name, vector in vectors.items() if name not in dropped}
            if not kept:
                write.connection.execute(table.delete().where(table.c.id == id))
            elif len(kept) < len(vectors):
                write.connection.execute(table.update().where(table.c.id == id), {"vectors": kept})
    epochs.discard(write)
    write.log("everything")


def pinned(connection: Connection) -> dict[str, str]:
    """The backbone that each channel must keep. An empty gallery leaves the choice free."""
    if not rows.exists(connection, tables.exemplars):
        return {}
    return {slot_of(name): channel.backbone for name, channel in by_name(connection).items()}


def _delete(write: Write, names: Iterable[str]) -> None:
    write.connection.execute(channels.delete().where(channels.c.name.in_(list(names))))
