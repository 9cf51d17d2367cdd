"""Tells other replicas, through Redis, to read the log now. Without it they still poll."""

import asyncio

from app.replica.topic import Topic


class Doorbell:
    def __init__(self, redis_url: str | None) -> None:
        self.rung = asyncio.Event()
        """Set when another replica has written."""
        self._topic = Topic(redis_url, "changes", lambda _: self.rung.set(), backlog=1)

    def ring(self) -> None:
        self._topic.publish()

    async def run(self) -> None:
        await self._topic.run("Waking replicas")
