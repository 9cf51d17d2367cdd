"""`dprime models`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from app.cli.display import say, show_table
from app.cli.options import PoolFile
from models.errors import SetupError
from models.pool import NO_FACE, Pool

if TYPE_CHECKING:
    from workers.pipeline.embedder import Embedder

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="Fetch and inspect the models.")


@cli.command()
def pull(pool: PoolFile = None) -> None:
    """Download the pool's weights into the hub's cache, so that serving needs no network."""
    embedder = _load(pool)
    try:
        embedder.framer.people.fetch()
    except SetupError as error:
        say(f"The person detector was not fetched: {error.detail}", "yellow")
    _show(embedder.pool)
    if not embedder.pool.can_identify:
        raise SetupError(
            "no_identifying_channel",
            "No channel that can identify a person has loaded. The lines above say what to add.",
        )


@cli.command("list")
def list_channels(pool: PoolFile = None) -> None:
    """Show which backbones and detectors would be used now, and why. Downloads nothing."""
    from models.weights import without_downloads

    with without_downloads():
        _show(_load(pool).pool)


def _load(pool_file: Path | None) -> "Embedder":
    from app.settings import load_settings
    from workers.pipeline.embedder import Embedder

    return Embedder(load_settings(pool=pool_file).ingest)


def _show(pool: Pool) -> None:
    rows = []
    for channel in pool.channels:
        role = "supporting" if channel.supporting else "identifying"
        floor = "none" if channel.floor is None else f"{channel.floor:g}"
        curve = "yes" if channel.curve else "none"
        facts = (channel.shows, channel.dim, role, floor, curve, channel.fingerprint)
        rows.append((channel.name, channel.backbone, *facts))
    show_table(
        ("Channel", "Backbone", "Kind", "Dim", "Role", "Floor", "Curve", "Fingerprint"), rows
    )
    for channel in pool.channels:
        if channel.note:
            say(f"{channel.name}: {channel.note}")
    for detector in pool.detectors:
        say(detector)
    for warning in [*pool.warnings, *[NO_FACE] * pool.lacks_face]:
        say(warning, "yellow")
