"""Which replicas and workers are alive, and with which models. Each renews a card in Redis."""

import logging
import socket
import threading
import uuid
from contextlib import suppress
from typing import Literal, cast

from redis import AuthenticationError, Redis

from models.errors import SetupError
from models.pool import Pool
from workers.transport import wire
from workers.transport.agreement import Card
from workers.transport.celery_app import ADVICE, REDIS_ERRORS

BEAT_SECONDS = 0.5
CARD_SECONDS = 10
"""A process that has been silent for this long is taken for dead."""

Role = Literal["replica", "worker"]
AWAITED = {
    "replica": "`dprime serve` on the same Redis, to learn which models to load.",
    "worker": "a worker to load its models. Start one with `dprime worker`.",
}

log = logging.getLogger(__name__)


class Presence:
    """One process's view. Every method blocks, and all but `wait_for` raise what Redis raises."""

    def __init__(self, redis: Redis, role: Role) -> None:
        self.key = f"dprime:{role}:{uuid.uuid4().hex}"
        self._redis, self._role = redis, role
        self._left = threading.Event()

    def announce(self, pinned: dict[str, str], pool: Pool | None) -> None:
        card = wire.dumps((socket.gethostname(), pinned, pool))
        with self._redis.pipeline() as pipe:
            pipe.set(self.key, card, ex=CARD_SECONDS)
            pipe.sadd(_index(self._role), self.key)
            pipe.expire(_index(self._role), CARD_SECONDS)
            pipe.execute()

    def leave(self) -> None:
        self._left.set()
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
                cards.append(Card(*wire.loads(content)))
        return cards

    def wait_for(self, role: Role, pinned: dict[str, str] | None = None) -> list[Card]:
        """Until there is one, or this process leaves. Meanwhile a replica announces `pinned`."""
        said = ""
        while not self._left.is_set():
            try:
                if pinned is not None:
                    self.announce(pinned, None)
                if cards := self.cards(role):
                    return cards
                news = f"Waiting for {AWAITED[role]}"
            except AuthenticationError:
                refusal = f"Redis refused the password. {ADVICE}"
                raise SetupError("bad_redis_password", refusal) from None
            except REDIS_ERRORS as error:
                news = f"Waiting for Redis: {error}"
            if news != said:
                log.warning(said := news)
            self._left.wait(BEAT_SECONDS)
        return []


def _index(role: Role) -> str:
    return f"dprime:{role}s"
