"""`dprime curve`."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.cli.display import counted, say, show_table
from app.evaluation.datasets import LAYOUTS, read_dataset
from app.evaluation.pack import Pack, load_pack
from app.evaluation.reference_curve import evenly, measure_curve
from app.evaluation.samples import Labelled, check_channel
from app.files import prepare_folder, replacing
from models.devices import Device
from models.errors import BadInput
from models.heads import slot_of
from models.sample import Framing
from workers.ingest import IngestConfig


def curve(
    data: Annotated[
        Path, typer.Argument(exists=True, help="A folder per person, a public data set or a pack.")
    ],
    out: Annotated[Path, typer.Option(help="The curve to write, as JSON.")],
    channel: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    layout: Annotated[str, typer.Option(help=f"auto, {', '.join(LAYOUTS)}.")] = "auto",
    pool: Annotated[Path | None, typer.Option(envvar="DPRIME_POOL", help="A pool file.")] = None,
    framing: Annotated[
        Framing, typer.Option(help="What an image shows. The largest person is taken.")
    ] = "crop",
    source: Annotated[str, typer.Option(help="A note in the file on where the data is from.")] = "",
    device: Annotated[Device, typer.Option(envvar="DPRIME_DEVICE")] = "auto",
    model_dir: Annotated[Path | None, typer.Option(envvar="DPRIME_MODEL_DIR")] = None,
) -> None:
    """Measure how strangers score under your network, so that small galleries can rely on it."""
    prepare_folder(out.parent)
    if data.is_dir():
        config = IngestConfig(pool, model_dir, device, curves=False)
        pack, name, mark = _embed(data, layout, config, framing, channel)
    else:
        pack, mark = load_pack(data), None
        name = _chosen(channel, list(pack.embeddings))
    check_channel(name, pack.embeddings)
    measured = measure_curve(Labelled.of(pack), name, mark, source)
    with replacing(out) as draft:
        draft.write_bytes(measured.to_json())

    columns = zip(measured.rates, *measured.cosines, strict=True)
    show_table(
        ("Strangers above", *(f"At quality {each:.2f}" for each in measured.qualities)),
        [(f"{100 * rate:.2g}%", *(f"{c:.3f}" for c in cosines)) for rate, *cosines in columns],
    )
    say(f"Measured on {measured.people:,} people. In the pool file, add to [channels.{name}]:")
    say(f"curve = {json.dumps(out.absolute().as_posix(), ensure_ascii=False)}")


def _embed(
    data: Path, layout: str, config: IngestConfig, framing: Framing, channel: str | None
) -> tuple[Pack, str, str]:
    """The samples, and the channel's name and fingerprint."""
    from app.training.embed import PackBuilder, items_to_embed
    from workers.pipeline.embedder import Embedder

    items = items_to_embed(read_dataset(data, layout))
    items = [items[row] for row in evenly(len(items))]
    embedder = Embedder(config)
    for warning in embedder.pool.warnings:
        say(warning)
    marks = {each.name: each.fingerprint for each in embedder.pool.channels}
    name = _chosen(channel, list(marks))
    # The other channels would only cost time.
    embedder.backbones = {k: each for k, each in embedder.backbones.items() if k == slot_of(name)}
    with TemporaryDirectory(prefix="dprime-") as folder:
        builder = PackBuilder(items, embedder, Path(folder) / "pack.npz", framing)
        for _ in counted(builder.run(), "Embedding", len(items), 0):
            pass
        pack, problems = builder.finish()
    for problem in problems:
        say(f"Unreadable: {problem}")
    return pack, name, marks[name]


def _chosen(channel: str | None, names: Sequence[str]) -> str:
    if channel is None and len(names) != 1:
        raise BadInput("unknown_channel", f"Choose one of {', '.join(names)} with --channel.")
    check_channel(name := channel or names[0], names)
    return name
