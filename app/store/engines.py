"""How SQLite and PostgreSQL are connected to."""

import sqlite3
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from models.errors import SetupError

CONNECTIONS = 8
"""Kept open. As many again are opened under load."""

SQLITE_PRAGMAS = (
    "page_size = 1024",  # each row of personal data starts with a page of zeros
    "journal_mode = WAL",
    "wal_autocheckpoint = 4096",
    "cache_size = -8192",  # KiB for each connection
    "synchronous = FULL",  # an acknowledged write survives a power cut
    "fullfsync = ON",  # without which, on macOS, it may only have reached the drive's cache
    "secure_delete = ON",
    "foreign_keys = ON",
    "temp_store = MEMORY",  # names and vectors stay out of temporary files
    "journal_size_limit = 67108864",
)


def make_engine(address: str, timeout: float) -> Engine:
    """`timeout` bounds the wait for a connection or a lock, in seconds."""
    url = _parse(address)
    options = {
        "pool_size": CONNECTIONS,
        "max_overflow": CONNECTIONS,
        "pool_timeout": timeout,
        "hide_parameters": True,  # errors are logged, and parameters are names and vectors
    }
    if url.get_backend_name() == "sqlite":
        return _sqlite(url, timeout, options)
    return _postgresql(url, timeout, options)


def _parse(address: str) -> URL:
    refusal = SetupError(
        "bad_database_url",
        "DPRIME_DATABASE_URL should look like postgresql://USER:PASSWORD@HOST/NAME "
        "or sqlite:///PATH.",
    )
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise refusal


def _sqlite(url: URL, timeout: float, options: dict[str, Any]) -> Engine:
    # The driver would begin transactions only at the first write. `Database` begins them itself.
    arguments = {"timeout": timeout, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(url: URL, timeout: float, options: dict[str, Any]) -> Engine:
    milliseconds = round(timeout * 1000)
    defaults: dict[str, Any] = {
        "connect_timeout": 3,
        "keepalives_idle": 5,
        "keepalives_interval": 2,
        "tcp_user_timeout": milliseconds,
        "application_name": "dprime",
        "client_encoding": "utf8",
    }
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    # Behind a pooler, such as PgBouncer, each transaction may get another session.
    arguments["prepare_threshold"] = None
    return create_engine(url, connect_args=arguments, pool_pre_ping=True, **options)
