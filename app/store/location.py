"""Where a database is, for the commands that open it themselves and must not create one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from app.store.database import Database
from models.errors import SetupError


def place(address: str) -> str:
    """Without its password."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        return "DPRIME_DATABASE_URL"
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)


def is_absent(address: str) -> bool:
    """Opening a SQLite file that is not there would create it."""
    try:
        return address.startswith("sqlite") and not Path(place(address)).exists()
    except OSError as error:
        raise SetupError(
            "bad_data_folder",
            f"Cannot reach {place(address)}: {error.strerror}. Run this as the service's user.",
        ) from error


@contextmanager
def existing_database(address: str, timeout: float) -> Iterator[Database]:
    if is_absent(address):
        raise SetupError(
            "no_database",
            f"There is no database at {place(address)}. "
            "Give the service's --data folder, or its DPRIME_DATABASE_URL.",
        )
    with closing(Database.open(address, timeout)) as database:
        yield database
