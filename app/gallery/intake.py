"""The one way from a caller's vectors to `Samples`, and so the place where they are checked."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.fusion.samples import Floats, Samples
from app.gallery.types import Exemplar
from models.errors import expect
from models.pool import Channel, channel_named
from models.sample import Sighting

ROUNDING = 1e-5
"""How far from 1 float32 can put a unit vector's squared length."""


def samples_of(channels: Mapping[str, Channel], items: Sequence[Sighting | Exemplar]) -> Samples:
    """An item may bring further channels, for other galleries, but not those alone."""
    samples = Samples.empty([channel.dim for channel in channels.values()], len(items))
    for k, (name, channel) in enumerate(channels.items()):
        if rows := [row for row, item in enumerate(items) if name in item.vectors]:
            given = [items[row].vectors[name] for row in rows]
            samples.vectors[k][rows] = _unit_rows(channel, given)
            samples.present[rows, k] = True
            samples.quality[rows, k] = [items[row].quality.get(name, 1.0) for row in rows]
    outside = samples.quality[samples.quality != samples.quality.clip(0, 1)]
    expect(not len(outside), "quality", "from 0 to 1", outside[:3].tolist())
    for row in np.flatnonzero(~samples.present.any(axis=1)).tolist():
        for name in items[row].vectors:
            channel_named(channels, name)
    return samples


def _unit_rows(channel: Channel, given: Sequence[Floats]) -> Floats:
    """Rows of length 1 pass in bulk and keep their bits, on which stored epochs depend."""
    try:
        with np.errstate(over="ignore"):
            rows = np.array(given, np.float32)
    except (TypeError, ValueError):
        rows = np.zeros(0, np.float32)
    if rows.shape != (len(given), channel.dim):
        rows = np.zeros((len(given), channel.dim), np.float32)
    for row in np.flatnonzero(~(np.abs(np.einsum("ij,ij->i", rows, rows) - 1) < ROUNDING)).tolist():
        rows[row] = channel.unit(given[row])
    return rows
