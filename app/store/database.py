"""Transactions on the source of truth. Every method blocks."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, exc

from app.store import sqlite_file
from app.store.engines import make_engine
from app.store.log import Write
from models.errors import SetupError, Unavailable

MIGRATION_LOCK = 0x6470_7269_6D65
"""The number of PostgreSQL's advisory lock, so that replicas which start together take turns."""

BULK_CACHE_KIB = 256 * 1024
"""Holds the indexes of a million exemplars, which are written in random order."""

SCRUB_TRY, SCRUB_PAUSE = 0.02, 0.08
"""Seconds for which a scrub waits for readers, which holds up every writer, and then gives way."""

SQLITE_REFUSALS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")
POSTGRESQL_REFUSALS = ("53100", "25006")
"""The SQLSTATEs of a full disk, and of a server that is read-only."""


class CannotWrite(Unavailable):
    """The database answers, and the answer is no."""

    def __init__(self) -> None:
        super().__init__(
            "database_unavailable",
            "The database cannot be written. Check that its disk has space, and is not read-only.",
        )


def unavailable() -> Unavailable:
    return Unavailable(
        "database_unavailable",
        "The database did not answer in time. Try again shortly. "
        "If it persists, check that the database is running.",
    )


class Database:
    def __init__(self, url: str, timeout: float = 10.0) -> None:
        self.engine = make_engine(url, timeout)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self._timeout = timeout
        self._sqlite_writer = threading.Lock()
        self._is_closed = False
        # For each transaction, since a pooler refuses them at the start of a session. The second
        # frees the write lock from a replica that froze while holding it.
        self._postgresql_limits = (
            f"SET LOCAL lock_timeout = {round(timeout * 1000)}; "
            "SET LOCAL idle_in_transaction_session_timeout = '60s'"
        )

    @classmethod
    def open(cls, url: str, timeout: float = 10.0) -> "Database":
        """Connect and bring the schema up to date, or raise `SetupError`."""
        database = cls(url, timeout)
        place = database.engine.url.set(query={}).render_as_string(hide_password=True)
        try:
            database._migrate()
        except SetupError:
            database.close()
            raise
        except CommandError as error:
            database.close()
            raise SetupError(
                "unknown_schema",
                f"{place} was written by a newer dprime ({error}). Upgrade this one.",
            ) from error
        except (Unavailable, exc.DatabaseError) as error:
            database.close()
            cause = str(getattr(error.__cause__, "orig", error.__cause__)).partition("\n")[0]
            raise SetupError(
                "database_unavailable",
                f"Cannot open {place}: {cause}. Check DPRIME_DATABASE_URL, or --data.",
            ) from error
        return database

    def close(self) -> None:
        self._is_closed = True
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self._connect() as connection:
            connection.exec_driver_sql(
                "BEGIN"
                if self.is_sqlite
                else f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; {self._postgresql_limits}"
            )
            yield connection

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        """A transaction outside the gallery's lock and log, for events and leases."""
        with self._turn(), self._connect() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self.is_sqlite else self._postgresql_limits
            )
            yield connection
            connection.commit()

    @contextmanager
    def write(self) -> Iterator[Write]:
        """The one way to change the gallery. The change is durable once the block ends."""
        with self.begin() as connection:
            write = Write(connection)
            yield write
            write.finish()

    @contextmanager
    def bulk_write(self) -> Iterator[Write]:
        """`write`, for a change of gigabytes.

        SQLite searches its whole write-ahead log for each page that it adds, which makes one large
        transaction quadratic. A rollback journal does not, but needs the file to itself.
        """
        if not self.is_sqlite:
            with self.write() as write:
                yield write
            return
        self.engine.dispose()
        with self._turn(), self._connect() as connection:
            # Closed afterwards, so that the next connection puts the usual settings back.
            connection.detach()
            with suppress(exc.OperationalError):  # a service has it open
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE")
            connection.exec_driver_sql(f"PRAGMA cache_size = -{BULK_CACHE_KIB}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            write = Write(connection)
            yield write
            write.finish()
            connection.commit()

    def scrub(self, waits: bool = True) -> None:
        """Leave no copy of deleted rows in SQLite's files. PostgreSQL offers no such thing.

        It cannot be done during an older read. If it `waits` for that, others write meanwhile.
        """
        deadline = time.monotonic() + (self._timeout if waits else 0)
        while self.is_sqlite and not self._empty_the_log():
            if time.monotonic() > deadline:
                raise Unavailable(
                    "scrub_pending",
                    "The records are deleted, but another program is reading the database, so its "
                    "files still hold a copy. The service clears it as soon as that one finishes.",
                )
            time.sleep(SCRUB_PAUSE)

    def _empty_the_log(self) -> bool:
        with self._turn(), self._connect() as connection:
            run = connection.exec_driver_sql
            run(f"PRAGMA busy_timeout = {round(SCRUB_TRY * 1000)}").close()
            try:
                return not run("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
            finally:
                run(f"PRAGMA busy_timeout = {round(self._timeout * 1000)}").close()

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
                if self._is_closed:  # Or it would stay open, and SQLite's log beside the file.
                    connection.invalidate()
        except exc.TimeoutError as error:
            raise unavailable() from error
        except exc.DBAPIError as error:
            if _is_refusal(error.orig):
                raise CannotWrite from error
            is_passing = isinstance(error, exc.OperationalError | exc.InterfaceError)
            if is_passing or error.connection_invalidated:
                raise unavailable() from error
            raise

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Queue this process's writers, which SQLite would leave to sleep and retry."""
        if not self.is_sqlite:
            yield
            return
        if not self._sqlite_writer.acquire(timeout=self._timeout):
            raise unavailable()
        try:
            yield
        finally:
            self._sqlite_writer.release()

    def _migrate(self) -> None:
        config = Config()
        folder = str(resources.files("migrations"))
        config.set_main_option("script_location", folder.replace("%", "%%"))
        path = Path(str(self.engine.url.database))
        is_new = self.is_sqlite and sqlite_file.prepare(path)
        with self.begin() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            elif not is_new:
                sqlite_file.require_tables(connection, path)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
        if is_new:
            sqlite_file.finish(path)


def _is_refusal(error: BaseException | None) -> bool:
    name, state = getattr(error, "sqlite_errorname", ""), getattr(error, "sqlstate", None)
    return name.startswith(SQLITE_REFUSALS) or state in POSTGRESQL_REFUSALS
