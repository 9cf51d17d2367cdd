"""Tells other replicas, through Redis, to read the log now. Without it they still poll."""

import asyncio

from redis import RedisError
from redis.asyncio import Redis

from app.replica.background import repeat
from models.errors import Unavailable

TOPIC = "dprime:changes"
TIMEOUT = 2.0


class Doorbell:
    def __init__(self, redis_url: str | None) -> None:
        self.rung = asyncio.Event()
        """Set when another replica has written."""
        self._url = redis_url
        self._written = asyncio.Event()

    def ring(self) -> None:
        self._written.set()

    async def run(self) -> None:
        if self._url is not None:
            await repeat("Waking replicas", self._relay, TIMEOUT)

    async def _relay(self) -> None:
        client = Redis.from_url(str(self._url), socket_connect_timeout=TIMEOUT)
        try:
            async with client, asyncio.TaskGroup() as group:
                group.create_task(self._send(client))
                group.create_task(self._listen(client))
        except* (RedisError, OSError) as errors:
            raise Unavailable("redis_unavailable", "Redis does not answer.") from errors

    async def _send(self, client: Redis) -> None:
        while True:
            await self._written.wait()
            self._written.clear()
            async with asyncio.timeout(TIMEOUT):
                await client.publish(TOPIC, b"")

    async def _listen(self, client: Redis) -> None:
        async with client.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(TOPIC)
            while True:
                if await subscription.get_message(timeout=TIMEOUT):
                    self.rung.set()
