"""Which replicas and workers are alive, and with which models. Each renews a card in Redis."""

import socket
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, cast

from redis import Redis

from models.pool import Pool
from workers.transport import wire

BEAT_SECONDS = 0.5
CARD_SECONDS = 10
"""A process that has been silent for this long is taken for dead."""

Role = Literal["replica", "worker"]


@dataclass(frozen=True, slots=True)
class Card:
    key: str
    """The card's key in Redis. It is new at each start."""
    host: str
    pinned: dict[str, str]
    """The backbone that each channel must have."""
    pool: Pool | None
    """None for a replica that is still waiting for its first worker."""


class Presence:
    """One process's view. Every method blocks, and raises what Redis raises."""

    def __init__(self, redis: Redis, role: Role) -> None:
        self.key = f"dprime:{role}:{uuid.uuid4().hex}"
        self._redis, self._role = redis, role

    def announce(self, pinned: dict[str, str], pool: Pool | None) -> None:
        card = wire.dumps((socket.gethostname(), pinned, pool))
        with self._redis.pipeline() as pipe:
            pipe.set(self.key, card, ex=CARD_SECONDS)
            pipe.sadd(_index(self._role), self.key)
            pipe.expire(_index(self._role), CARD_SECONDS)
            pipe.execute()

    def leave(self) -> None:
        self._redis.delete(self.key)

    def cards(self, role: Role) -> list[Card]:
        keys = sorted(cast(set[bytes], self._redis.smembers(_index(role))))
        contents = cast(list[bytes | None], self._redis.mget(keys)) if keys else []
        cards = []
        for key, content in zip(keys, contents, strict=True):
            if content is None:
                self._redis.srem(_index(role), key)
                continue
            # Another version of dprime may write cards that this one cannot read.
            with suppress(ValueError, TypeError):
                cards.append(Card(key.decode(), *wire.loads(content)))
        return cards


def _index(role: Role) -> str:
    return f"dprime:{role}s"
