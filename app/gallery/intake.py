"""The one way from a caller's vectors to `Samples`, and so the place where they are checked."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.fusion.samples import Floats, Samples
from app.gallery.types import Exemplar
from models.errors import BadValue, expect
from models.pool import Channel, channel_named
from models.sample import Sighting

ROUNDING = 1e-5
"""How far from 1 float32 can put a unit vector's squared length."""


@np.errstate(over="ignore", invalid="ignore")
def samples_of(channels: Mapping[str, Channel], items: Sequence[Sighting | Exemplar]) -> Samples:
    """An item may bring further channels, for other galleries, but not those alone."""
    samples = Samples.empty([channel.dim for channel in channels.values()], len(items))
    for k, (name, channel) in enumerate(channels.items()):
        if rows := [row for row, item in enumerate(items) if name in item.vectors]:
            given = [items[row].vectors[name] for row in rows]
            at = np.array(rows)
            samples.vectors[k][at], samples.present[at, k] = _unit_rows(channel, given), True
            samples.quality[at, k] = [items[row].quality.get(name, 1.0) for row in rows]
    outside = [each for each in samples.quality.ravel().tolist() if not 0 <= each <= 1]
    expect(not outside, "quality", "from 0 to 1", outside[:3])
    for row, item in enumerate(items):
        if isinstance(item, Exemplar) and item.source == "admitted":
            # Nobody chose to enrol such a vector, and it is noise.
            for k in np.flatnonzero(samples.quality[row] == 0).tolist():
                samples.vectors[k][row], samples.present[row, k] = 0, False
        if item.vectors and channels.keys().isdisjoint(item.vectors):
            channel_named(channels, next(iter(item.vectors)))
    return samples


def _unit_rows(channel: Channel, given: Sequence[Floats]) -> Floats:
    """Rows of length 1 pass in bulk and keep their bits, on which stored epochs depend."""
    try:
        rows = np.array(given, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(0, np.float32)
    if rows.shape != (len(given), channel.dim):
        rows = np.zeros((len(given), channel.dim), np.float32)
    for row, square in enumerate(np.vecdot(rows, rows).tolist()):
        if not abs(square - 1) < ROUNDING:
            rows[row] = channel.unit(_flat(channel, given[row]))
    return rows


def _flat(channel: Channel, vector: Floats) -> list[float]:
    """A model's batch of one is a vector too."""
    try:
        return list(np.asarray(vector, np.float64).reshape(np.shape(vector)[-1]))
    except (IndexError, TypeError, ValueError) as error:
        fault = f"expects {channel.dim} numbers, in a flat list or array"
        raise BadValue("wrong_dimension", f"Channel '{channel.name}' {fault}.") from error
