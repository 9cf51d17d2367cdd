"""`dprime models`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from models.errors import SetupError
from models.pool import Pool

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="Fetch and inspect the models.")
console = Console(highlight=False, markup=False)

PoolFile = Annotated[Path | None, typer.Option(help="A pool file. Unset: the default pool.")]


@cli.command()
def pull(pool: PoolFile = None) -> None:
    """Download the pool's weights into the hub's cache, so that serving needs no network."""
    from models.detectors.lazy import DETR, torch_is_installed
    from models.weights import find_snapshot

    loaded, model_dir = _load(pool)
    _show(loaded)
    if torch_is_installed() and any(c.backbone != "external" for c in loaded.channels):
        try:
            where = str(find_snapshot(DETR, model_dir))
        except SetupError as error:
            where = error.detail
        console.print(f"Person detector: {where}", soft_wrap=True)
    if not loaded.can_identify:
        raise SetupError(
            "no_identifying_channel",
            "No channel that can identify a person has loaded. The lines above say what to add.",
        )


@cli.command("list")
def list_channels(pool: PoolFile = None) -> None:
    """Show which backbone would fill each channel now, and why. Downloads nothing."""
    from models.weights import without_downloads

    with without_downloads():
        _show(_load(pool)[0])


def _load(pool_file: Path | None) -> tuple[Pool, Path | None]:
    from app.settings import load_settings
    from workers.pipeline.embedder import Embedder

    config = load_settings(pool=pool_file).ingest
    return Embedder(config).pool, config.model_dir


def _show(pool: Pool) -> None:
    table = Table("Channel", "Backbone", "Dim", "Role", "Floor", "Fingerprint", box=None)
    for channel in pool.channels:
        table.add_row(
            channel.name,
            channel.backbone,
            str(channel.dim),
            "supporting" if channel.supporting else "identifying",
            "none" if channel.floor is None else f"{channel.floor:g}",
            channel.fingerprint,
        )
    console.print(table)
    for channel in pool.channels:
        if channel.note:
            console.print(f"{channel.name}: {channel.note}", soft_wrap=True)
    for warning in pool.warnings:
        console.print(warning, style="yellow", soft_wrap=True)
