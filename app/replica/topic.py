"""Messages between a site's replicas, through Redis. It keeps none, and may lose any."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError
from redis.asyncio import Redis

from app.replica.background import repeat
from models.errors import Unavailable

TIMEOUT = 2.0


class Topic:
    def __init__(
        self, redis_url: str | None, name: str, on_message: Callable[[bytes], None], backlog: int
    ) -> None:
        """`on_message` hears the other replicas. `backlog` messages may wait to be sent."""
        self._url, self._name, self._on_message = redis_url, name, on_message
        self._signature = secrets.token_bytes(8)
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue(backlog)
        self._is_connected = False

    def publish(self, message: bytes = b"") -> None:
        """It is dropped unless it can be sent soon, so none arrives after an outage."""
        if self._is_connected:
            with suppress(asyncio.QueueFull):
                self._unsent.put_nowait(self._signature + message)

    async def run(self, purpose: str) -> None:
        """`purpose` names it in the log, if Redis fails."""
        if self._url is not None:
            await repeat(purpose, self._relay, TIMEOUT)

    async def _relay(self) -> None:
        client = Redis.from_url(str(self._url), socket_connect_timeout=TIMEOUT)
        # Sites may share a server, and its topics are common to all of its databases.
        topic = f"dprime:{client.get_connection_kwargs().get('db', 0)}:{self._name}"
        try:
            async with client, asyncio.TaskGroup() as group:
                group.create_task(self._send(client, topic))
                group.create_task(self._listen(client, topic))
        except* (RedisError, OSError) as errors:
            raise Unavailable("redis_unavailable", "Redis does not answer.") from errors
        finally:
            self._is_connected = False
            self._unsent = asyncio.Queue(self._unsent.maxsize)

    async def _send(self, client: Redis, topic: str) -> None:
        while True:
            message = await self._unsent.get()
            async with asyncio.timeout(TIMEOUT):
                await client.publish(topic, message)

    async def _listen(self, client: Redis, topic: str) -> None:
        async with client.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(topic)
            self._is_connected = True
            while True:
                heard = await subscription.get_message(timeout=TIMEOUT)
                if heard and not heard["data"].startswith(self._signature):
                    self._on_message(heard["data"][len(self._signature) :])
