"""Vectors from two models are never compared. This is where that is enforced."""

from sqlalchemy import Connection

from app.store import channels, exemplars
from app.store.log import Write
from models.errors import SetupError, Unavailable
from models.heads import slot_of
from models.pool import Channel, Pool


def register_pool(write: Write, pool: Pool) -> list[str]:
    """Record the pool's models, or refuse them. Returns the stored channels that it lacks."""
    connection = write.connection
    stored = channels.by_name(connection)
    loaded = {channel.name: channel for channel in pool.channels}
    changed = channels.replaced(stored, pool)
    absent = [name for name in stored if name not in loaded and name not in changed]

    # A channel in which no exemplar has a vector may change freely.
    held = [name for name in (*changed, *absent) if channels.is_held(connection, name)]
    if clashes := {slot_of(name): name for name in changed if name in held}:
        raise _mismatch([_describe(stored[name], changed[name]) for name in clashes.values()])
    if held and loaded and not loaded.keys() & stored.keys():
        raise _mismatch(
            [f"The gallery has the channels {', '.join(held)}, but the pool has none of them."]
        )
    if unused := [name for name in (*changed, *absent) if name not in held]:
        channels.forget(write, unused)
    if any(stored[name].max_age != loaded[name].max_age for name in loaded.keys() & stored.keys()):
        exemplars.recheck_ages(write, pool.channels)
    channels.save(write, pool.channels)
    return held


def require_pool(connection: Connection, pool: Pool) -> None:
    """Refuse to go on if another process has changed the models since this one started."""
    stored = channels.by_name(connection)
    if channels.replaced(stored, pool) or any(c.name not in stored for c in pool.channels):
        raise Unavailable(
            "pool_changed",
            "The gallery's channels were changed by another process. "
            "Restart this one with the same pool file and models.",
        )


def _describe(stored: Channel, loaded: Channel) -> str:
    def model(channel: Channel) -> str:
        return f"{channel.backbone} ({channel.dim} numbers, fingerprint {channel.fingerprint[:16]})"

    return (
        f"Channel '{slot_of(stored.name)}' holds vectors from {model(stored)}, "
        f"but the pool now gives {model(loaded)}. {loaded.note}"
    ).strip()


def _mismatch(findings: list[str]) -> SetupError:
    return SetupError(
        "model_mismatch",
        f"{' '.join(findings)} Vectors from two models cannot be compared. Put the earlier model "
        "back, or run `dprime reembed` to move the gallery to the new one, or start a new gallery "
        "with another --data folder.",
    )
