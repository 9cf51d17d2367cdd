"""`dprime embed`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from app.cli.display import counted, say
from app.cli.evaluate import Tables, check_report, write_tables
from app.evaluation.datasets import LAYOUTS, Item, read_dataset
from app.evaluation.pack import Pack
from models.devices import Device
from models.errors import BadInput
from models.sample import Framing
from workers.ingest import IngestConfig

if TYPE_CHECKING:
    from workers.pipeline.embedder import Embedder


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
    training: Annotated[
        bool, typer.Option("--training", help="The training people, for `evaluate --learn-from`.")
    ] = False,
    tables: Tables = None,
) -> None:
    """Turn a labelled data set into an embedding pack for `dprime evaluate`."""
    from app.training.embed import items_to_embed, items_to_teach
    from workers.pipeline.embedder import Embedder

    check_report(tables)
    items = read_dataset(data, layout)
    if silhouettes:
        items = [replace(item, silhouettes=True) for item in items]
    others = items_to_teach(items)
    if training and not others:
        raise BadInput("bad_dataset", "--training needs a data set with training and test splits.")
    embedder = Embedder(IngestConfig(pool, model_dir, device))
    pack = _write_pack(others if training else items_to_embed(items), embedder, out, framing)
    if not tables:
        return
    channels = [c for c in embedder.pool.channels if c.name in pack.embeddings]
    teachers = None
    if others and not training and len(channels) > 1:
        teachers = out.with_stem(f"{out.stem}-training")
        _write_pack(others, embedder, teachers, framing)
    faces = [c.name for c in channels if c.shows == "face"]
    supporting = [c.name for c in channels if c.supporting]
    write_tables(out, len(channels), teachers, face=faces, supporting=supporting, report=tables)


def _write_pack(items: list[Item], embedder: "Embedder", out: Path, framing: Framing) -> Pack:
    from app.training.embed import PackBuilder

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
    return pack
