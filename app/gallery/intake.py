"""The one way from a caller's vectors to `Samples`, and so the place where they are checked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from app.fusion.samples import Bools, Floats, Ints, Samples
from app.gallery.types import Exemplar
from models.errors import BadValue, expect
from models.pool import Channel, channel_named
from models.sample import Sighting

ROUNDING = 1e-5
"""How far from 1 float32 can put a unit vector's squared length."""

ByChannel = Mapping[str, tuple[Ints, Sequence[Floats] | Floats]]
"""For each channel: the rows that have it, and their vectors."""


class Columns(NamedTuple):
    """Exemplars with distinct ids, field by field."""

    ids: Sequence[str]
    identity_ids: Sequence[str]
    vectors: ByChannel
    sources: Sequence[str]
    qualities: Sequence[Mapping[str, float]]
    created_at: Sequence[float]

    @classmethod
    def of(cls, exemplars: Iterable[Exemplar]) -> Self:
        """Of two with one id, the later counts."""
        kept = list({exemplar.id: exemplar for exemplar in exemplars}.values())
        return cls(
            [each.id for each in kept],
            [each.identity_id for each in kept],
            _by_channel(kept),
            [each.source for each in kept],
            [each.quality for each in kept],
            [each.created_at for each in kept],
        )

    def within(self, channels: Set[str]) -> "Columns":
        """Without any other channel, and without the exemplars that have no vector then."""
        vectors = {name: each for name, each in self.vectors.items() if name in channels}
        kept = np.zeros(len(self.ids), bool)
        for at, _ in vectors.values():
            kept[at] = True
        place, flags = np.cumsum(kept) - 1, kept.tolist()
        return Columns(
            list(compress(self.ids, flags)),
            list(compress(self.identity_ids, flags)),
            {name: (place[at], given) for name, (at, given) in vectors.items()},
            list(compress(self.sources, flags)),
            list(compress(self.qualities, flags)),
            list(compress(self.created_at, flags)),
        )

    def checked(self, channels: Mapping[str, Channel]) -> tuple[Samples, Bools]:
        """Their samples, and which of those are trusted."""
        samples = _samples(channels, self.vectors, self.qualities)
        trusted = np.array([source != "admitted" for source in self.sources], bool)
        # Nobody chose to enrol such a vector, and it is noise.
        noise = samples.present & ~trusted[:, None] & (samples.quality == 0)
        if noise.any():
            pairs = zip(samples.vectors, noise.T, strict=True)
            vectors = tuple(np.where(rows[:, None], 0, each) for each, rows in pairs)
            samples = Samples(vectors, samples.present & ~noise, samples.quality)
        return samples, trusted


def samples_of(channels: Mapping[str, Channel], sightings: Sequence[Sighting]) -> Samples:
    return _samples(channels, _by_channel(sightings), [each.quality for each in sightings])


def _by_channel(items: Sequence[Sighting | Exemplar]) -> ByChannel:
    rows = defaultdict(list)
    for row, item in enumerate(items):
        for name in item.vectors:
            rows[name].append(row)
    return {
        name: (np.array(at), [items[row].vectors[name] for row in at]) for name, at in rows.items()
    }


@np.errstate(over="ignore", invalid="ignore")
def _samples(
    channels: Mapping[str, Channel], vectors: ByChannel, qualities: Sequence[Mapping[str, float]]
) -> Samples:
    """A row may bring further channels, for other galleries, but not those alone."""
    shape, matrices = (len(qualities), len(channels)), []
    present, quality = np.zeros(shape, bool), np.zeros(shape, np.float32)
    for k, (name, channel) in enumerate(channels.items()):
        at, given = vectors.get(name, (np.zeros(0, np.int64), ()))
        matrices.append(_spread(_unit_rows(channel, given), at, len(qualities)))
        present[at, k] = True
        quality[at, k] = [qualities[row].get(name, 1.0) for row in at.tolist()]
    samples = Samples(tuple(matrices), present, quality)
    outside = samples.quality[~((samples.quality >= 0) & (samples.quality <= 1))]
    expect(not len(outside), "quality", "from 0 to 1", outside[:3].tolist())
    for name, (at, _) in vectors.items():
        if name not in channels and not samples.present[at].any(axis=1).all():
            channel_named(channels, name)
    return samples


def _spread(rows: Floats, at: Ints, count: int) -> Floats:
    """The rows in their places, among rows of zeros."""
    if len(at) == count and (at[1:] > at[:-1]).all():
        return rows
    matrix = np.zeros((count, rows.shape[1]), np.float32)
    matrix[at] = rows
    return matrix


def _unit_rows(channel: Channel, given: Sequence[Floats] | Floats) -> Floats:
    """Rows of length 1 pass in bulk and keep their bits, on which stored epochs depend."""
    try:
        rows = np.asarray(given, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(0, np.float32)
    if rows.shape != (len(given), channel.dim):
        rows = np.zeros((len(given), channel.dim), np.float32)
    if not (is_unit := np.abs(np.vecdot(rows, rows) - 1) < ROUNDING).all():
        rows = rows.copy()
        for row in np.flatnonzero(~is_unit).tolist():
            rows[row] = channel.unit(_flat(channel, given[row]))
    return rows


def _flat(channel: Channel, vector: Floats) -> list[float]:
    """A model's batch of one is a vector too."""
    try:
        return list(np.asarray(vector, np.float64).reshape(np.shape(vector)[-1]))
    except (IndexError, TypeError, ValueError) as error:
        fault = f"expects {channel.dim} numbers, in a flat list or array"
        raise BadValue("wrong_dimension", f"Channel '{channel.name}' {fault}.") from error
