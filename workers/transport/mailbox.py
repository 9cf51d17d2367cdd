"""Samples and replies on their way through Redis. Every key expires, whoever dies.

A replica stores a sample under a job's key, and puts that key on a lane's waiting list. A worker
takes several at once, which deletes them. The job's reply list then gets two entries: the key of
the worker's card, and later the result.

Celery only wakes workers. As the queue it could neither batch samples nor drop a withdrawn one's
task, and a sample would stall whenever its task went to a worker that had just frozen or died.
"""

import math
import uuid
from dataclasses import dataclass, field
from typing import Any, cast

import redis
import redis.asyncio

from models.sample import Sample
from workers.transport import wire
from workers.transport.lanes import Lane, Reply

REPLY_SECONDS = 10
"""How long a reply stays if its replica has stopped waiting for it."""

# One script, so that a worker which dies cannot leave a job neither waiting nor taken.
TAKE = """
local taken = {}
while #taken < tonumber(ARGV[1]) do
    local job = redis.call('LPOP', KEYS[1])
    if not job then break end
    local sample = redis.call('GETDEL', job)
    if sample then
        redis.call('RPUSH', job .. ':reply', ARGV[2])
        redis.call('EXPIRE', job .. ':reply', ARGV[3])
        taken[#taken + 1] = {job, sample}
    end
end
return taken
"""


@dataclass
class Job:
    """A replica's side of one sample."""

    client: redis.asyncio.Redis
    queue: str
    lane: Lane
    key: str = field(default_factory=lambda: f"dprime:job:{uuid.uuid4().hex}")
    worker: str | None = None
    """The key of the card of the worker that took it."""

    async def post(self, sample: Sample) -> None:
        waiting, seconds = _waiting(self.queue, self.lane), math.ceil(self.lane.timeout)
        # Not in the pipeline, which would spend seconds quoting a refused clip in its error.
        await self.client.set(self.key, wire.dumps(sample), ex=seconds)
        async with self.client.pipeline() as pipe:
            pipe.rpush(waiting, self.key)
            pipe.expire(waiting, seconds)
            await pipe.execute()

    async def result(self, seconds: float) -> Reply | None:
        """None if there is no news for `seconds`."""
        while entry := await cast(Any, self.client.blpop([_reply(self.key)], seconds)):
            if self.worker is not None:
                return wire.loads(entry[1])
            self.worker = entry[1].decode()
        return None

    async def is_lost(self) -> bool:
        """Whether its worker has died, or Redis has forgotten it."""
        return not await self.client.exists(self.worker or self.key, _reply(self.key))

    async def withdraw(self) -> None:
        await self.client.delete(self.key, _reply(self.key))


class Inbox:
    """A worker's side. Every method blocks."""

    def __init__(self, client: redis.Redis, queue: str, worker: str) -> None:
        self._client, self._queue, self._worker = client, queue, worker
        self._take = client.register_script(TAKE)

    def has_jobs(self, lane: Lane) -> bool:
        return bool(self._client.exists(_waiting(self._queue, lane)))

    def take(self, lane: Lane) -> dict[str, bytes]:
        """Up to a batch of encoded samples, oldest first, by their jobs' keys."""
        taken = self._take([_waiting(self._queue, lane)], [lane.batch, self._worker, REPLY_SECONDS])
        return {job.decode(): sample for job, sample in cast(list[list[bytes]], taken)}

    def reply(self, results: dict[str, Reply]) -> None:
        with self._client.pipeline() as pipe:
            for job, result in results.items():
                pipe.rpush(_reply(job), wire.dumps(result))
                pipe.expire(_reply(job), REPLY_SECONDS)
            pipe.execute()


def _waiting(queue: str, lane: Lane) -> str:
    return f"dprime:waiting:{queue}:{lane.name}"


def _reply(job: str) -> str:
    return f"{job}:reply"
