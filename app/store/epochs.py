"""The newest epoch, and the lease that says which replica builds the next."""

from sqlalchemy import Connection, or_, select

from app.store import rows
from app.store.log import Write, read_counter, set_counter
from app.store.records import EpochRecord
from app.store.tables import epochs, leases

_LEASE = leases.c.name == "epoch"


def newest(connection: Connection) -> EpochRecord | None:
    return rows.record(connection, EpochRecord, epochs.select())


def save(write: Write, epoch: EpochRecord) -> bool:
    """Replace the stored epoch, unless this one is older, or was begun before an erasure."""
    connection = write.connection
    stored = connection.scalar(select(epochs.c.position)) or 0
    if epoch.position < max(stored, read_counter(connection, "erased")):
        return False
    connection.execute(epochs.delete())
    connection.execute(epochs.insert(), vars(epoch))
    write.log("epoch")
    return True


def discard(write: Write) -> None:
    """Delete the stored epoch, and refuse any that is being built now."""
    write.connection.execute(epochs.delete())
    set_counter(write.connection, "erased", write.position)
    write.log("epoch")


def take_lease(connection: Connection, holder: str, now: float, seconds: float) -> bool:
    """Take the lease if it is free, or extend it if `holder` has it."""
    # One that ends far ahead was taken by a wrong clock.
    is_running = (leases.c.expires_at > now) & (leases.c.expires_at < now + 2 * seconds)
    free = or_(leases.c.holder == holder, ~is_running)
    taken = leases.update().where(_LEASE, free).values(holder=holder, expires_at=now + seconds)
    return connection.execute(taken).rowcount == 1


def release_lease(connection: Connection, holder: str) -> None:
    connection.execute(leases.update().where(_LEASE, leases.c.holder == holder), {"expires_at": 0})
