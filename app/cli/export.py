"""`dprime export`: back up everything that a site has stored."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

from app.cli.display import AsJson, note, progress, show_json
from app.cli.options import Data
from app.files import replacing
from models.errors import BadInput


def export(
    archive: Annotated[
        Path,
        typer.Argument(
            dir_okay=False, allow_dash=True, help="The ZIP file to write; - for a pipe."
        ),
    ],
    data: Data = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier archive.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the gallery, keys and events to an archive. The service may be running."""
    from app.backup import archive as archives
    from app.settings import load_settings
    from app.store import events
    from app.store.location import existing_database, place

    is_piped = str(archive) == "-"
    if not is_piped:
        _check_target(archive, force)
    elif as_json or sys.stdout.isatty():
        raise typer.BadParameter("- needs a pipe, and no --json", param_hint="ARCHIVE")

    settings = load_settings(data=data)
    with existing_database(settings.database, settings.database_timeout) as database:
        with (
            nullcontext(sys.stdout.buffer) if is_piped else _private_file(archive) as file,
            database.read() as connection,
            progress("Exporting", archives.count_rows(connection)) as advance,
        ):
            snapshot = archives.Export(connection)
            file.writelines(snapshot.chunks(advance))
        manifest = snapshot.manifest
        with database.begin() as connection:
            events.append(connection, [archives.export_event(manifest.rows["identities"])])

    if as_json:
        show_json(manifest.model_dump())
        return
    note(f"Exported {manifest.contents()} from {place(settings.database)}.", "green")
    note("The archive holds biometric records, unencrypted, and erasures do not reach it.")


@contextmanager
def _private_file(path: Path) -> Iterator[IO[bytes]]:
    with replacing(path, private=True) as draft, draft.open("wb") as file:
        yield file


def _check_target(archive: Path, force: bool) -> None:
    """A slip of the hand must not replace the database, or a photo."""
    if not archive.exists():
        return
    if not force:
        raise BadInput("file_exists", f"{archive} exists. Choose another name, or pass --force.")
    if archive.is_file() and not _is_zip_or_empty(archive):
        raise BadInput("file_exists", f"{archive} is not an archive, so --force leaves it alone.")


def _is_zip_or_empty(path: Path) -> bool:
    """`zipfile.is_zipfile` says yes to the database, since an epoch inside it is a ZIP file."""
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"")
