"""The parent's handle on one run of the ingest child."""

import asyncio
import contextlib
import os
import subprocess
import sys
from typing import Any, Self

from models.errors import DprimeError, SetupError
from models.pool import Pool
from workers.ingest import IngestConfig
from workers.transport import wire

QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
}


class ChildDied(Exception):
    pass


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._replies: dict[str, asyncio.Future[Any]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def launch(cls, config: IngestConfig, pinned: dict[str, str]) -> tuple[Self, Pool]:
        # Not multiprocessing, which pickles its messages and runs the parent's script again.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "workers.transport.child"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**QUIET_LIBRARIES, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C is for the parent, which lets requests finish before it ends the child.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Windows only
        )
        child = cls(process)
        try:
            reply = await child.ask("load", (config, pinned))
            if isinstance(reply, DprimeError):
                raise reply
            return child, reply
        except ChildDied as error:
            raise SetupError(
                "ingest_failed",
                f"The ingest process ended with status {await process.wait()} while it "
                "loaded the models. Its own message is above; with none, it ran out of memory.",
            ) from error
        except BaseException:
            await child.stop()
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return not self._reader.done()

    async def ask(self, lane: str, content: object) -> Any:
        """Each lane has a thread of its own in the child, and one question open at a time."""
        if not self.alive:
            raise ChildDied
        assert self._process.stdin is not None
        reply = self._replies[lane] = asyncio.get_running_loop().create_future()
        data = wire.dumps((lane, content))
        # A broken pipe shows as the end of the child's output, which fails the reply.
        with contextlib.suppress(OSError, RuntimeError):
            self._process.stdin.writelines([wire.LENGTH.pack(len(data)), data])
        return await reply

    async def wait(self) -> None:
        await asyncio.wait([self._reader])

    async def stop(self) -> None:
        """It holds nothing that needs saving, so it is simply killed."""
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        assert self._process.stdin is not None
        self._process.stdin.close()
        await self._process.wait()
        await self.wait()

    async def _read(self) -> None:
        output = self._process.stdout
        assert output is not None
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    (size,) = wire.LENGTH.unpack(await output.readexactly(wire.LENGTH.size))
                    self._deliver(*wire.loads(await output.readexactly(size)))
        finally:
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(ChildDied())

    def _deliver(self, lane: str, content: object) -> None:
        if not (reply := self._replies.pop(lane)).done():
            reply.set_result(content)
