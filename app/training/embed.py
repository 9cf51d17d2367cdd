"""Embeds a data set into a pack, a piece at a time, so that an interrupted run can go on."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.evaluation.datasets import Item, split_for_testing
from app.evaluation.datasets.masks import read_masks
from app.evaluation.pack import LABELS, Pack, load_pack
from app.files import prepare_folder, replacing, stamp
from models.errors import BadInput, DprimeError, SetupError
from models.person import Person, spread
from models.pool_file import EXTERNAL
from models.sample import Framing, Sample, Sighting
from models.weights import fingerprint
from workers.pipeline.embedder import BATCH, Embedder

PIECE = 128
"""Samples between one save and the next."""


def items_to_embed(items: Sequence[Item]) -> list[Item]:
    """The queries and the gallery. A data set that names neither is divided into them."""
    return [i for i in items if i.split in ("query", "gallery")] or split_for_testing(items)


def items_to_teach(items: Sequence[Item]) -> list[Item]:
    """The training people as a gallery and queries, in a data set that has others to test."""
    if not any(item.split == "query" for item in items):
        return []
    # Samples in a row share a camera, clothes and a moment, so the halves have little in common.
    return split_for_testing([item for item in items if item.split == "train"])


class PackBuilder:
    """Keeps its pieces in a folder beside the pack until `finish` joins them."""

    def __init__(
        self, items: Sequence[Item], embedder: Embedder, out: Path, framing: Framing = "crop"
    ) -> None:
        self._embedder = embedder
        self._channels = [c for c in embedder.pool.channels if c.backbone != EXTERNAL]
        if not self._channels:
            why = " ".join(embedder.pool.warnings) or "All its channels are external."
            raise SetupError("no_channels", f"The pool has no backbone to embed with. {why}")
        self._framing = framing
        self._out = out
        self._folder = out.with_name(f"{out.name}.pieces")
        groups = [items[start : start + PIECE] for start in range(0, len(items), PIECE)]
        self._pieces = {self._folder / f"{self._digest(group)}.npz": group for group in groups}

    @property
    def done(self) -> int:
        return sum(len(group) for path, group in self._pieces.items() if path.exists())

    def run(self) -> Iterator[Item]:
        """Embed what is left, and yield each sample once it is embedded."""
        if self._out.is_dir():
            raise SetupError("cannot_write", f"{self._out} is a folder. Name a file for the pack.")
        prepare_folder(self._folder)
        for path, group in self._pieces.items():
            if path.exists():
                continue
            results: list[Sighting | DprimeError] = []
            for start in range(0, len(group), BATCH):
                results += self._embed(group[start : start + BATCH])
                yield from group[start : start + BATCH]
            with replacing(path) as draft:
                self._pack(group, results).save(draft)

    def finish(self) -> tuple[Pack, list[str]]:
        """Write the pack, less the channels that found nothing. Also say what was unreadable."""
        pieces = [load_pack(path) for path in self._pieces]

        def joined(table: str) -> dict[str, np.ndarray]:
            tables = [getattr(piece, table) for piece in pieces]
            return {name: np.concatenate([t[name] for t in tables]) for name in tables[0]}

        labels = joined("labels")
        problems = [problem for problem in labels.pop("problem").tolist() if problem]
        embeddings = {k: v for k, v in joined("embeddings").items() if not np.isnan(v).all()}
        if not embeddings:
            why = problems[0] if problems else "Check the pool, --framing and --silhouettes."
            raise BadInput("nothing_embedded", f"No channel found anything in any sample. {why}")
        pack = Pack(
            np.concatenate([piece.identity for piece in pieces]),
            np.concatenate([piece.split for piece in pieces]),
            embeddings,
            {name: values for name, values in joined("quality").items() if name in embeddings},
            labels,
        )
        with replacing(self._out) as draft:
            pack.save(draft)
        shutil.rmtree(self._folder)
        return pack, problems

    def _digest(self, group: Sequence[Item]) -> str:
        """A piece is named by all that went into it, so a stale one is never picked up."""
        models = [f"{channel.name} {channel.fingerprint}" for channel in self._channels]
        files = [f"{path.resolve()} {stamp(path)}" for item in group for path in _used(item)]
        labels = [repr(replace(item, files=())) for item in group]
        return fingerprint(self._framing, *models, ascii(files), *labels)

    def _embed(self, items: Sequence[Item]) -> list[Sighting | DprimeError]:
        results: dict[int, Sighting | DprimeError] = {}
        walks, photos = {}, {}
        for row, item in enumerate(items):
            try:
                if item.silhouettes:
                    walks[row] = Person(silhouettes=read_masks(item))
                else:
                    frames = tuple(path.read_bytes() for path in _used(item))
                    photos[row] = Sample(frames, framing=self._framing, modality=item.modality)
            except BadInput as error:
                results[row] = error
            except OSError as error:
                results[row] = BadInput("unreadable", f"{error.filename}: {error.strerror}.")
        if walks:
            results |= zip(walks, self._embedder.embed_people(list(walks.values())), strict=True)
        embedded = self._embedder.embed_many(list(photos.values()))
        for row, found in zip(photos, embedded, strict=True):
            if isinstance(found, DprimeError):
                results[row] = BadInput(found.code, f"{items[row].files[0]}: {found.detail}")
            else:
                results[row] = found[0] if found else Sighting({})
        return [results[row] for row in range(len(items))]

    def _pack(self, items: Sequence[Item], results: Sequence[Sighting | DprimeError]) -> Pack:
        """A sample that cannot be read keeps its row, so that it counts as a miss."""
        seen = [result if isinstance(result, Sighting) else Sighting({}) for result in results]
        labels = {name: np.array([getattr(item, name) for item in items]) for name in LABELS}
        labels["problem"] = np.array([getattr(result, "detail", "") for result in results])
        return Pack(
            np.array([item.identity for item in items]),
            np.array([item.split for item in items]),
            {
                c.name: np.stack([s.vectors.get(c.name, np.full(c.dim, np.nan)) for s in seen])
                for c in self._channels
            },
            {
                c.name: np.array([s.quality.get(c.name, np.nan) for s in seen])
                for c in self._channels
            },
            labels,
        )


def _used(item: Item) -> Sequence[Path]:
    """Ingest looks at only a few frames of a tracklet, so the others need not be read."""
    return item.files if item.silhouettes else spread(item.files)
