"""`dprime embed`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.cli.display import counted, say
from app.evaluation.datasets import LAYOUTS, read_dataset
from models.devices import Device
from models.sample import Framing
from workers.ingest import IngestConfig


def embed(
    data: Annotated[Path, typer.Argument(help="A folder per person, or a public data set.")],
    out: Annotated[Path, typer.Option(help="The pack to write. An interrupted run resumes.")],
    layout: Annotated[str, typer.Option(help=f"auto, {', '.join(LAYOUTS)}.")] = "auto",
    pool: Annotated[Path | None, typer.Option(envvar="DPRIME_POOL", help="A pool file.")] = None,
    framing: Annotated[
        Framing, typer.Option(help="What an image shows. The largest person is taken.")
    ] = "crop",
    silhouettes: Annotated[
        bool, typer.Option("--silhouettes", help="The images are masks: PERSON/WALK/*.png.")
    ] = False,
    device: Annotated[Device, typer.Option(envvar="DPRIME_DEVICE")] = "auto",
    model_dir: Annotated[Path | None, typer.Option(envvar="DPRIME_MODEL_DIR")] = None,
) -> None:
    """Turn a labelled data set into an embedding pack for `dprime evaluate`."""
    from app.training.embed import PackBuilder, items_to_embed
    from workers.pipeline.embedder import Embedder

    items = items_to_embed(read_dataset(data, layout))
    if silhouettes:
        items = [replace(item, silhouettes=True) for item in items]
    embedder = Embedder(IngestConfig(pool, model_dir, device))
    builder = PackBuilder(items, embedder, out, framing)
    for warning in embedder.pool.warnings:
        say(warning)
    if done := builder.done:
        say(f"Resuming after {done} of {len(items)} samples.")
    for _ in counted(builder.run(), "Embedding", len(items), done):
        pass
    pack, problems = builder.finish()

    for problem in problems:
        say(f"Unreadable: {problem}")
    for channel in embedder.pool.channels:
        if channel.name not in pack.embeddings:
            say(f"{channel.name}: found nothing, and is left out.")
            continue
        found = np.isfinite(pack.embeddings[channel.name][:, 0]).sum()
        hint = f" Evaluate with --supporting {channel.name}." if channel.supporting else ""
        say(f"{channel.name} ({channel.backbone}): {found} of {len(pack)} samples.{hint}")
    say(f"The pack is {out}.")
