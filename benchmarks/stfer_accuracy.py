"""Rank-1 and mAP on a data set's test split, through the fast path. Labels only score the result.

python -m benchmarks.stfer_accuracy MARKET --checkpoint FILE [--segmenter FILE]
python -m benchmarks.stfer_accuracy MARKET --size 112 56
python -m benchmarks.stfer_accuracy MARKET --pool FILE --channel body

Without a test split, as in WARD, each sample is sought among all the others.
`--segmenter` adds the queries as they would be at night and in other clothes, both simulated.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import typer

from app.cli.display import show_table
from app.evaluation.datasets import Item, read_dataset
from app.evaluation.retrieval import Labels, retrieval
from app.settings import load_settings
from app.store.rows import chunks
from app.training.simulation import at_night, in_other_clothes
from app.training.stfer_data import middle_picture, read_picture, with_cameras
from app.training.teacher import load_teacher
from models.backbones.base import Embed
from models.backbones.stfer import OnnxEncoder, embed_bodies, heads_of
from models.person import Image, Person, spread
from models.segmenter import Segmenter
from models.stfer import DEFAULT_START
from models.stfer.weights import read_checkpoint, read_pretrained
from models.weights import find_snapshot

BATCH = 64

Change = Callable[[Image], Image]


def vectors(embed: Embed, items: Iterable[Item], change: Change) -> np.ndarray:
    """(samples, heads, dim)"""
    people = (Person(bodies=[change(read_picture(f)) for f in spread(i.files)]) for i in items)
    batches = chunks(people, BATCH)
    return np.array([np.atleast_2d(each.vector) for batch in batches for each in embed(batch)])


def simulations(segmenter: Segmenter, donors: Sequence[Item]) -> dict[str, Change]:
    rng = np.random.default_rng(0)

    def redressed(image: Image) -> Image:
        top, bottom = (middle_picture(donors[row]) for row in rng.integers(len(donors), size=2))
        return in_other_clothes(image, segmenter.mask(image), top, bottom)

    return {"Night": partial(at_night, rng=rng), "Other clothes": redressed}


def main(
    data: Path,
    checkpoint: Path | None = None,
    size: tuple[int, int] | None = None,
    blocks: int | None = None,
    head: str | None = None,
    pool: Path | None = None,
    channel: str = "body",
    segmenter: str | None = None,
) -> None:
    if pool:
        embed, heads = load_teacher(channel, load_settings(pool=pool).ingest).embed, (channel,)
    else:
        if checkpoint:
            weights = read_checkpoint(checkpoint)
        else:
            weights = read_pretrained(find_snapshot(DEFAULT_START, None), size, blocks)
        head = head or weights.serves
        embed = partial(embed_bodies, OnnxEncoder(weights, head, int8=True), None)
        heads = heads_of(weights, head)

    items = with_cameras(read_dataset(data))
    query, gallery = ([i for i in items if i.split == s] or items for s in ("query", "gallery"))
    changes: dict[str, Change] = {"As they are": np.asarray}
    if segmenter:
        # The cloth is that of people who are not tested, if there are any.
        donors = [item for item in items if item.split == "train"]
        changes |= simulations(Segmenter(segmenter, None), donors)
    known, rows = vectors(embed, gallery, np.asarray), []
    for name, change in changes.items():
        asked = vectors(embed, query, change)
        rankings = (
            retrieval(asked[:, k], known[:, k], Labels.of(query), Labels.of(gallery))
            for k in range(len(heads))
        )
        rows.append([name, *(f"{100 * r.rank1:.1f} / {100 * r.mean_ap:.1f}" for r in rankings)])
    show_table((f"Rank-1 / mAP, {len(query):,} in {len(gallery):,}", *heads), rows)


if __name__ == "__main__":
    typer.run(main)
