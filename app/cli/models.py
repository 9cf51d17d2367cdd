"""`dprime models`."""

from pathlib import Path

import typer

from app.cli.display import say, show_table
from app.cli.options import PoolFile
from models.errors import SetupError
from models.pool import NO_FACE, Pool

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="Fetch and inspect the models.")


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
        say(f"Person detector: {where}")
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
    for warning in [*pool.warnings, *[NO_FACE] * pool.lacks_face]:
        say(warning, "yellow")
