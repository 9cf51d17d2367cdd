"""A pack's gallery and queries as arrays, and the seeded galleries of the open-set protocol."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.evaluation.datasets import UNKNOWN_CAMERA
from app.evaluation.pack import Pack
from app.evaluation.retrieval import Labels
from app.fusion.samples import Bools, Ints, Samples
from app.gallery.intake import samples_of
from app.gallery.types import Exemplar
from models.errors import BadInput
from models.pool import Channel
from models.sample import Sighting

ENROLLED_SHARE = 0.8
LEAST_IDENTITIES = 3
UNKNOWN = {"camera": UNKNOWN_CAMERA, "outfit": "", "modality": "rgb", "subset": ""}
UNKNOWN |= {"seconds": 0, "track_id": ""}
"""What stands for each label that a pack lacks."""


@dataclass(frozen=True)
class Labelled(Samples):
    """Rows of a pack."""

    channels: tuple[Channel, ...]
    identity: NDArray[np.str_]
    columns: dict[str, NDArray[Any]]

    @classmethod
    def of(
        cls,
        pack: Pack,
        supporting: Collection[str] = (),
        max_age: Mapping[str, float] = {},
        faces: Collection[str] = (),
    ) -> Self:
        for name in (*supporting, *max_age, *faces):
            check_channel(name, pack.embeddings)
        pool = {
            k: Channel(
                k,
                matrix.shape[1],
                supporting=k in supporting,
                max_age=max_age.get(k),
                kind="face" if k in faces else None,
            )
            for k, matrix in pack.embeddings.items()
        }
        samples = samples_of(pool, [pack.sighting(row) for row in range(len(pack))])
        columns = {k: pack.labels.get(k, np.full(len(pack), none)) for k, none in UNKNOWN.items()}
        return cls(
            **vars(samples), channels=(*pool.values(),), identity=pack.identity, columns=columns
        )

    @property
    def labels(self) -> Labels:
        return Labels(self.identity, *(self.columns[k] for k in ("camera", "outfit", "modality")))

    @cached_property
    def people(self) -> NDArray[np.str_]:
        """The distinct identities, sorted."""
        return np.unique(self.identity)

    def take(self, rows: Ints | Bools | slice) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        arrays = vars(Samples(self.vectors, self.present, self.quality).take(rows))
        return replace(self, **arrays, identity=self.identity[rows], columns=columns)

    def masked(self, keep: Bools) -> Self:
        """As if the channels that are false in `keep`, (K,) or (R, K), had found nothing."""
        present = self.present & keep
        vectors = tuple(matrix * present[:, [k]] for k, matrix in enumerate(self.vectors))
        return replace(self, vectors=vectors, present=present)

    def sightings(self) -> list[Sighting]:
        return [self.sighting(row) for row in range(len(self))]

    def exemplars(self) -> list[Exemplar]:
        return [
            Exemplar(f"{row:08d}", str(self.identity[row]), seen.vectors, quality=seen.quality)
            for row, seen in enumerate(self.sightings())
        ]

    def sighting(self, row: int) -> Sighting:
        held = {self.channels[k].name: k for k in np.flatnonzero(self.present[row])}
        return Sighting(
            {name: self.vectors[k][row] for name, k in held.items()},
            {name: float(self.quality[row, k]) for name, k in held.items()},
            "infrared" if self.columns["modality"][row] == "infrared" else "rgb",
        )


@dataclass(frozen=True, eq=False)
class Split:
    gallery: Labelled
    """Sorted by identity. Each row has at least one channel."""
    queries: Labelled

    @classmethod
    def of(cls, pack: Pack, **options: Any) -> Self:
        samples = Labelled.of(pack, **options)
        enrolled = np.flatnonzero((pack.split == "gallery") & samples.present.any(axis=1))
        gallery = samples.take(enrolled[np.argsort(pack.identity[enrolled], kind="stable")])
        split = cls(gallery, samples.take(pack.split == "query"))
        if len(gallery.people) < LEAST_IDENTITIES or not split.mated.any():
            raise BadInput(
                "bad_pack",
                f"Evaluation needs {LEAST_IDENTITIES} identities in the gallery and a query of one "
                f"of them. This pack has {len(gallery.people)} and {split.mated.sum()}: check its "
                "'split' and 'identity' arrays, and that its vectors are not all missing.",
            )
        return split

    def check_teaches(self, tested: "Split") -> None:
        """What is learnt here must apply to those channels, and flatter none of those people."""
        mine, theirs = ([f"{c.name} ({c.dim})" for c in s.gallery.channels] for s in (self, tested))
        if mine != theirs:
            raise BadInput(
                "bad_pack",
                f"The pack to learn from has the channels {', '.join(mine)}. "
                f"It needs those of the tested one, in order: {', '.join(theirs)}.",
            )
        here, there = (np.union1d(s.gallery.identity, s.queries.identity) for s in (self, tested))
        if len(both := np.intersect1d(here, there)):
            raise BadInput(
                "bad_pack",
                f"The pack to learn from shares {len(both)} identities with the tested one, such "
                f"as '{both[0]}'. It must hold other people, under other labels.",
            )

    @cached_property
    def mated(self) -> Bools:
        """Which queries show someone in the gallery."""
        return np.isin(self.queries.identity, self.gallery.people)

    def trials(self, count: int, seed: int = 0) -> Iterator["Split"]:
        """The paper's protocol: each trial enrols 80% of the people, and the rest are strangers."""
        rng = np.random.default_rng(seed)
        people = self.gallery.people
        for _ in range(count):
            kept = rng.permutation(people)[: int(ENROLLED_SHARE * len(people))]
            yield Split(self.gallery.take(np.isin(self.gallery.identity, kept)), self.queries)

    @cached_property
    def halves(self) -> tuple["Split", "Split"]:
        """Two seeded halves with nobody in common. Each has half the strangers too."""
        rng = np.random.default_rng(0)
        groups = self.gallery.people, np.setdiff1d(self.queries.identity, self.gallery.people)
        first = np.concatenate([rng.permutation(people)[::2] for people in groups])

        def half(invert: bool) -> Split:
            parts = self.gallery, self.queries
            return Split(*(p.take(np.isin(p.identity, first, invert=invert)) for p in parts))

        return half(False), half(True)


def check_channel(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise BadInput(
            "unknown_channel", f"The pack has the channels {', '.join(known)}, but not '{name}'."
        )
