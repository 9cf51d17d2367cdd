"""Telling a new SQLite database from one that has lost its contents. To SQLite they look alike."""

import sqlite3
from pathlib import Path

from sqlalchemy import Connection, inspect

from models.errors import SetupError

OLDEST = (3, 35)
"""The first with RETURNING."""

SMALLEST_PAGE = 512


def prepare(path: Path) -> bool:
    """Make the file if there is none. Returns whether it may still lack its tables."""
    if sqlite3.sqlite_version_info < OLDEST:
        raise SetupError(
            "old_sqlite",
            f"This Python has SQLite {sqlite3.sqlite_version}, and dprime needs "
            f"{OLDEST[0]}.{OLDEST[1]} or later. Use a newer Python build, or PostgreSQL.",
        )
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            _mark(path).touch()
            path.touch(mode=0o600)
        if _mark(path).exists():
            return True
        size = path.stat().st_size
    except OSError as error:
        raise SetupError(
            "bad_data_folder",
            f"Cannot create {path}: {error.strerror}. Choose another folder with --data.",
        ) from error
    # Before SQLite sees it, which would delete the write-ahead log beside it.
    if size < SMALLEST_PAGE:
        raise _emptied(path)
    return False


def require_tables(connection: Connection, path: Path) -> None:
    """Whatever opens an emptied file gives it a header, but no tables."""
    if not inspect(connection).get_table_names():
        raise _emptied(path)


def finish(path: Path) -> None:
    """Its tables are committed."""
    _mark(path).unlink(missing_ok=True)


def _emptied(path: Path) -> SetupError:
    return SetupError(
        "emptied_database",
        f"{path} is empty, as after a failed copy or a disk fault. Nothing was changed. Put a copy "
        "back. Or move it away, and then run `dprime restore` or start with an empty gallery.",
    )


def _mark(path: Path) -> Path:
    """It is there while the database is being made, so a first start that is killed can go on."""
    return path.with_name(f"{path.name}-new")
