"""When a stored vector is too old to be compared, as yesterday's coat is."""

from collections.abc import Mapping
from dataclasses import replace

from app.store.records import ExemplarRecord
from models.pool import Channel


def aged(
    exemplar: ExemplarRecord, channels: Mapping[str, Channel], now: float | None = None
) -> ExemplarRecord:
    """Without the vectors that have reached their `max_age` by `now`, and dated for the next.

    What an operator vouched for does not age, except in a short-term head.
    """
    ends = {
        name: exemplar.created_at + channel.max_age
        for name in exemplar.vectors
        if (channel := channels.get(name))
        and channel.max_age is not None
        and (exemplar.source == "admitted" or channel.term == "short")
    }
    over = {name for name, end in ends.items() if now is not None and end <= now}
    return replace(
        exemplar,
        vectors={name: each for name, each in exemplar.vectors.items() if name not in over},
        quality={name: each for name, each in exemplar.quality.items() if name not in over},
        expires_at=min((end for name, end in ends.items() if name not in over), default=None),
    )
