"""`dprime restore`: fill an empty database from an archive."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from app.cli.display import AsJson, note, progress, say, show_json
from app.cli.options import Data


def restore(
    archive: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file from `dprime export`.")
    ],
    data: Data = None,
    keys: Annotated[bool, typer.Option(help="Let the archive's API keys work here.")] = True,
    check: Annotated[
        bool, typer.Option("--check", help="Only check that the archive is whole.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Restore an archive into an empty SQLite or PostgreSQL database."""
    from app.backup import archive as archives
    from app.backup.archive_format import Archive
    from app.settings import load_settings
    from app.store.database import Database
    from app.store.location import place

    settings = load_settings(data=data)
    restored = None
    with archive.open("rb") as file:
        source = Archive(archive, file)
        total = sum(source.counts.values())
        with progress("Checking", total) as advance:
            archives.verify(source, advance)
        if not check:
            with (
                closing(Database.open(settings.database, settings.database_timeout)) as database,
                progress("Restoring", total) as advance,
            ):
                restored = archives.restore(database, source, keys, advance)

    made = f"{datetime.fromtimestamp(source.manifest.created_at, UTC):%Y-%m-%d %H:%M} UTC"
    held = source.manifest.contents()
    if as_json:
        show_json(source.manifest.model_dump() | {"restored": restored is not None})
    elif restored is None:
        say(f"The archive is whole. It holds {held}, as of {made}.", "green")
    else:
        say(f"Restored {held} into {place(settings.database)}.", "green")
        models = ", ".join(f"{channel.name} ({channel.backbone})" for channel in restored.channels)
        say(f"Serve it with the same settings and pool: {models or 'any'}.")
        say(f"Erasures and revocations made after {made} must be made again.")
    if restored and restored.replaced:
        note(
            f"This database was last served with another model for {', '.join(restored.replaced)}. "
            "Restart the service with the archive's pool, or run `dprime reembed`."
        )
