"""What live sightings show of how strangers score. Only scores are kept, never a vector.

Once a sighting is surely one person, its best score against everyone else is a stranger's best
score, in that camera's real conditions. Whoever holds a camera's key can make up sightings, so
each person's share is bounded, and so is how far any one source can loosen the threshold.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.fusion.curves import of_strangers, refine
from app.fusion.samples import Bools, Floats, Ints, Rows
from app.fusion.threshold import loosened

EACH = 4
"""Sightings kept of one subject from one source. Together they count as one piece of evidence."""
IN_ALL = 8192
NEWS_PER_SOURCE = 256
"""Sightings taken from one source within one epoch, which bounds the cost to searches."""
WORTH = 10.0
LOOSER = 1.4
"""How many times the rate of strangers may grow on the word of all sources, or of any one."""


@dataclass(frozen=True)
class Traffic(Rows):
    """One row for each sighting, oldest first."""

    source: Ints
    """A hash of who sent it."""
    subject: Ints
    """The key of the person. Strangers go under the complement of their nearest person's key."""
    rarity: Floats
    """(rows, 1 + K) of the best score as a stranger: with all channels, then with each alone."""
    people: Ints
    """(rows, 1 + K) how many people that was the best of."""

    @classmethod
    def empty(cls, channels: int) -> Self:
        none = np.zeros((0, 1 + channels), np.int64)
        return cls(none[:, 0], none[:, 0], none.astype(float), none)

    def __len__(self) -> int:
        return len(self.source)

    def joined(self, news: "News", enrolled: Ints) -> "Traffic":
        """The newest rows that the shares allow. An erased person's go with them."""
        parts = zip(*(vars(each).values() for each in (self, *news.rows.values())), strict=True)
        rows = Traffic(*map(np.concatenate, parts))
        rows = rows.take(np.isin(np.maximum(rows.subject, ~rows.subject), enrolled))
        rows = rows.take(_newest(EACH, rows.source, rows.subject))
        sources = max(len(np.unique(rows.source)), 1)
        return rows.take(_newest(IN_ALL // sources, rows.source))

    def refine(self, curve: Floats, view: int, people: int) -> Floats:
        """One of `Thresholds.curves`, as this traffic corrects it in a gallery of `people`."""
        # Scores from a much smaller gallery were on a scale that has since been measured anew.
        rows = self.take(~np.isnan(self.rarity[:, view]) & (2 * self.people[:, view] >= people))
        if not len(rows):
            return curve
        rarity = rows.rarity[:, view]
        plausible = of_strangers(curve, rarity, len(np.unique(rows.subject)), WORTH)

        def told_by(chosen: Bools) -> Floats:
            return refine(curve, rarity[chosen], len(np.unique(rows.subject[chosen])), WORTH)

        others = (told_by(plausible & (rows.source != each)) for each in np.unique(rows.source))
        bounds = (loosened(each, LOOSER) for each in (curve, *others))
        return np.max([told_by(plausible), *bounds], axis=0)


class News:
    """Sightings since the last epoch was built: the first of each subject from each source."""

    def __init__(self) -> None:
        self.rows: dict[tuple[int, int], Traffic] = {}
        self._counts: Counter[int] = Counter()

    def wants(self, source: int, subject: int) -> bool:
        return self._counts[source] < NEWS_PER_SOURCE and (source, subject) not in self.rows

    def add(self, source: int, subject: int, rarity: Floats, people: Ints) -> None:
        columns = (np.array([each]) for each in (source, subject, rarity, people))
        self.rows[source, subject] = Traffic(*columns)
        self._counts[source] += 1


def _newest(limit: int, *columns: Ints) -> Bools:
    """Marks the last rows of each group that agrees in these columns."""
    counts: Counter[tuple[int, ...]] = Counter()
    kept = []
    for group in zip(*(column[::-1].tolist() for column in columns), strict=True):
        counts[group] += 1
        kept.append(counts[group] <= limit)
    return np.array(kept[::-1], bool)
