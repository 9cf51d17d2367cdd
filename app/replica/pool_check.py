"""Vectors from two models are never compared. This is where that is enforced."""

from collections.abc import Mapping

from sqlalchemy import Connection

from app.store import channels, exemplars
from app.store.log import Write
from models.errors import SetupError, Unavailable
from models.pool import Channel, Pool


def register_pool(write: Write, pool: Pool) -> list[str]:
    """Record the pool's models, or refuse them. Returns the stored channels that it lacks."""
    connection = write.connection
    stored = channels.by_name(connection)
    loaded = {channel.name: channel for channel in pool.channels}
    changed = _changed(stored, pool)
    absent = [name for name in stored if name not in loaded]

    # A channel in which no exemplar has a vector may change freely.
    held = [name for name in changed + absent if channels.is_held(connection, name)]
    if clashes := [name for name in changed if name in held]:
        raise _mismatch([_describe(stored[name], loaded[name]) for name in clashes])
    if held and loaded and not loaded.keys() & stored.keys():
        raise _mismatch(
            [f"The gallery has the channels {', '.join(held)}, but the pool has none of them."]
        )
    if unused := [name for name in changed + absent if name not in held]:
        channels.forget(write, unused)
    if any(stored[name].max_age != loaded[name].max_age for name in loaded.keys() & stored.keys()):
        exemplars.recheck_ages(write)
    channels.save(write, pool.channels)
    return held


def require_pool(connection: Connection, pool: Pool) -> None:
    """Refuse to go on if another process has changed the models since this one started."""
    stored = channels.by_name(connection)
    if _changed(stored, pool) or any(channel.name not in stored for channel in pool.channels):
        raise Unavailable(
            "pool_changed",
            "The gallery's channels were changed by another process. "
            "Restart this one with the same pool file and models.",
        )


def _changed(stored: Mapping[str, Channel], pool: Pool) -> list[str]:
    return [
        channel.name
        for channel in pool.channels
        if channel.name in stored and not channels.same_model(stored[channel.name], channel)
    ]


def _describe(stored: Channel, loaded: Channel) -> str:
    def model(channel: Channel) -> str:
        return f"{channel.backbone} ({channel.dim} numbers, fingerprint {channel.fingerprint[:16]})"

    return (
        f"Channel '{stored.name}' holds vectors from {model(stored)}, "
        f"but the pool now gives {model(loaded)}. {loaded.note}"
    ).strip()


def _mismatch(findings: list[str]) -> SetupError:
    return SetupError(
        "model_mismatch",
        f"{' '.join(findings)} Vectors from two models cannot be compared. Put the earlier model "
        "back, or run `dprime reembed` to move the gallery to the new one, or start a new gallery "
        "with another --data folder.",
    )
