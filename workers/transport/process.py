"""The parent's handle on one run of the ingest child."""

import asyncio
import contextlib
import os
import subprocess
import sys
from collections import defaultdict
from typing import Any, Self

from models.errors import DprimeError, SetupError
from models.pool import Pool
from workers.ingest import IngestConfig
from workers.transport import wire

QUIET_LIBRARIES = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._replies: defaultdict[str, asyncio.Queue[Any]] = defaultdict(asyncio.Queue)
        self.reader = asyncio.create_task(self._read())  # It ends when the child does.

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
        except EOFError as error:
            raise SetupError(
                "ingest_failed",
                f"The ingest process ended with status {await process.wait()} while it "
                "loaded the models. Its own message is above; with none, it ran out of memory.",
            ) from error
        except BaseException:
            await child.stop()
            raise

    @property
    def alive(self) -> bool:
        return not self.reader.done()

    async def ask(self, lane: str, content: object) -> Any:
        """Each lane has a thread of its own in the child, and one question open at a time."""
        data = wire.dumps((lane, content))
        # A broken pipe shows as the end of the child's output, which fails the reply.
        with contextlib.suppress(OSError, RuntimeError):
            self._input.writelines([wire.LENGTH.pack(len(data)), data])
        if not self.alive or (reply := await self._replies[lane].get()) is None:
            raise EOFError("The ingest process has ended.")
        return reply

    async def stop(self) -> None:
        """It holds nothing that needs saving, so it is simply killed."""
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        self._input.close()
        await self._process.wait()
        await asyncio.wait([self.reader])

    async def _read(self) -> None:
        try:
            with contextlib.suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    (size,) = wire.LENGTH.unpack(await self._output.readexactly(wire.LENGTH.size))
                    lane, reply = wire.loads(await self._output.readexactly(size))
                    self._replies[lane].put_nowait(reply)
                    del reply  # Vectors must not linger here until the next reply comes.
        finally:
            for replies in self._replies.values():
                replies.put_nowait(None)
