"""Whether the shortlist changes any decision, against scoring everyone in the same epoch."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from app.bench.population import EXEMPLARS_EACH, Population
from app.evaluation.pack import Pack
from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar, MethodName, Policy
from models.pool import Channel
from models.sample import Sighting

QUERIES = 1000
BATCH = 128


def on_invented(population: Population, size: int, method: MethodName) -> dict[str, float]:
    members = population.samples(min(QUERIES // 2, size // EXEMPLARS_EACH), 1, seed=1)
    queries = [vectors for _, vectors in members] + population.strangers(QUERIES // 2, seed=1)
    return _compare(population, [], [Sighting(each) for each in queries], size, method)


def on_pack(pack: Pack, size: int, method: MethodName) -> dict[str, float]:
    """The pack's gallery, padded to `size` exemplars with people drawn to be like it."""
    sightings = [pack.sighting(row) for row in range(len(pack))]
    real = [
        Exemplar(f"real{row}", f"real{pack.identity[row]}", each.vectors, quality=each.quality)
        for row, each in enumerate(sightings)
        if pack.split[row] == "gallery" and each.vectors
    ]
    queries = [sightings[row] for row in np.flatnonzero(pack.split == "query")]
    return _compare(Population.like(pack), real, queries, size, method)


def _compare(
    population: Population,
    real: Sequence[Exemplar],
    queries: Sequence[Sighting],
    size: int,
    method: MethodName,
) -> dict[str, float]:
    gallery = Gallery([Channel(*channel) for channel in population.dims.items()], Policy(method))
    drawn = population.samples((size - len(real)) // EXEMPLARS_EACH, EXEMPLARS_EACH, seed=0)
    padding = (Exemplar(str(n), str(person), vectors) for n, (person, vectors) in enumerate(drawn))
    gallery.load(chain(real, padding), size)
    gallery.refresh()

    def outcomes(exhaustive: bool) -> Iterator[str | None]:
        for first in range(0, len(queries), BATCH):
            batch = queries[first : first + BATCH]
            yield from (each.matched for each in gallery.identify(batch, exhaustive=exhaustive))

    quick, full = list(outcomes(False)), list(outcomes(True))
    return {
        "queries": len(queries),
        "accepted": sum(outcome is not None for outcome in full),
        "agreement": float(np.mean([a == b for a, b in zip(quick, full, strict=True)])),
    }
