"""An archive for an admin to download from a running service.

It is made as fast as it is read, so no copy lies on a disk. All that time it holds a snapshot, in
which SQLite cannot clear what an erasure deletes, so a download has a deadline.
"""

import asyncio
from collections.abc import AsyncIterator, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from app.backup import archive
from app.replica.writer import Writer
from app.store import rows, tables
from app.store.database import Database
from models.errors import Conflict, Unavailable


@dataclass
class Backups:
    database: Database
    writer: Writer
    seconds: float
    _is_busy: bool = False

    @asynccontextmanager
    async def download(self, key_id: str) -> AsyncIterator[AsyncIterator[bytes]]:
        """Yields the archive's chunks. Whatever the block waits for, it ends at the deadline."""
        if self._is_busy:
            advice = "Another backup is being downloaded. Try again when it has ended."
            raise Conflict("backup_running", advice)
        self._is_busy = True
        thread, chunks = ThreadPoolExecutor(1, "dprime-backup"), self._chunks()

        async def pulled() -> AsyncIterator[bytes]:
            while chunk := await asyncio.wrap_future(thread.submit(next, chunks, b"")):
                yield chunk

        try:
            async with asyncio.timeout(self.seconds):
                people = await self.writer.database.read(rows.count, tables.identities)
                await self.writer.record(archive.export_event(people, key_id))
                yield pulled()
        except TimeoutError:
            raise Unavailable(
                "backup_too_slow",
                f"It took over {self.seconds:g} s. Use `dprime export`, or raise "
                "DPRIME_BACKUP_SECONDS.",
            ) from None
        finally:
            thread.submit(chunks.close)
            thread.shutdown(wait=False)
            self._is_busy = False

    def _chunks(self) -> Generator[bytes]:
        with self.database.read() as connection:
            yield from archive.Export(connection).chunks()
