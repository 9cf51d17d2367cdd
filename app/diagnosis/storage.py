"""The database, its disk, and Redis."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from importlib import resources
from pathlib import Path

import redis
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc

from app.diagnosis.checkpoints import checkpoints
from app.diagnosis.finding import WAIT_SECONDS, Finding
from app.settings import Settings
from app.store import channels, crops, exemplars, rows, sqlite_file, tables
from app.store.database import Database
from app.store.location import is_absent, place
from app.words import count, people
from models.errors import Unavailable
from models.pool import Channel

LOW_DISK = 2**30


def database(settings: Settings, held: dict[str, Channel]) -> Iterator[Finding]:
    """Fills `held` with the channels in which the gallery has vectors."""
    where = place(settings.database)
    if settings.database.startswith("sqlite"):
        yield from _disk(Path(where))
    if is_absent(settings.database):
        yield Finding("database", "ok", f"None at {where} yet. `dprime serve` creates it.")
        return
    is_made = settings.database.startswith("sqlite") and not sqlite_file.prepare(Path(where))
    # Not `Database.open`, which would migrate it under a running service.
    try:
        with (
            closing(Database(settings.database, WAIT_SECONDS)) as store,
            store.read() as connection,
        ):
            if is_made:
                sqlite_file.require_tables(connection, Path(where))
            yield from _contents(connection, settings, held)
    except (Unavailable, exc.DatabaseError) as error:
        cause = str(getattr(error.__cause__, "orig", error.__cause__)).partition("\n")[0]
        yield Finding("database", "problem", f"Cannot read {where}: {cause}.")


def _contents(
    connection: Connection, settings: Settings, held: dict[str, Channel]
) -> Iterator[Finding]:
    where = place(settings.database)
    known = [
        script.revision
        for script in ScriptDirectory(str(resources.files("migrations"))).walk_revisions()
    ]
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in (None, *known):
        yield Finding("database", "problem", f"{where} is from a newer dprime. Upgrade this one.")
    elif revision != known[0]:
        yield Finding("database", "ok", f"{where} answers. The next start updates its tables.")
    else:
        yield _sizes(connection, where, held)
        yield from checkpoints(connection, settings)


def _sizes(connection: Connection, where: str, held: dict[str, Channel]) -> Finding:
    stored = channels.by_name(connection)
    held |= {name: c for name, c in stored.items() if channels.is_held(connection, name)}
    sizes = [
        people(rows.count(connection, tables.identities)),
        count(exemplars.count(connection), "exemplar"),
        count(rows.count(connection, tables.sources), "kept source"),
        count(crops.count(connection), "kept crop"),
        count(rows.count(connection, tables.non_members), "non-member sample"),
    ]
    return Finding("database", "ok", f"{where}: {', '.join(sizes)}.")


def _disk(file: Path) -> Iterator[Finding]:
    nearest = next(path for path in (file, *file.parents) if path.exists())
    if not os.access(nearest, os.W_OK) or (nearest != file and not nearest.is_dir()):
        yield Finding("disk", "problem", f"This user cannot write to {nearest}. See --data.")
    if (free := shutil.disk_usage(nearest).free) < LOW_DISK:
        yield Finding("disk", "warning", f"Only {free // 2**20} MB are free at {nearest}.")
    if nearest == file and os.name == "posix" and file.stat().st_mode & 0o077:
        yield Finding("disk", "warning", f"Other users may read the gallery. Run: chmod 600 {file}")


def redis_server(settings: Settings) -> Iterator[Finding]:
    if settings.redis_url is None:
        return
    waits = {"socket_timeout": WAIT_SECONDS, "socket_connect_timeout": WAIT_SECONDS}
    try:
        with redis.Redis.from_url(settings.redis_url, **waits) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        yield Finding("redis", "problem", f"No answer ({error}). Check DPRIME_REDIS_URL.")
    else:
        yield Finding("redis", "ok", "It answers. Pictures are embedded by `dprime worker`.")
