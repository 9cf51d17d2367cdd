"""One channel's score of a query against a person, in the `default` method."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from app.fusion.method import Entries
from app.fusion.samples import Bools, Floats, People
from app.fusion.whitening import Projected, Whitening, normalise, unit_factor

ONE_EXEMPLAR = 0.9
"""The worth of a match with one exemplar, against a match with the average of them all."""
MIN_QUALITY = 0.05
ROWS_PER_ENTRY = 6
RESEMBLES = 0.65


class Templates:
    """People's exemplars in a whitened view, and each person's quality-weighted average.

    An index needs few rows in the view itself, so those are worked out only when asked for.
    """

    def __init__(self, people: People, channel: int, whitening: Whitening) -> None:
        self._people, self._view = people, whitening
        present = people.samples.present[:, channel]
        self._weight = np.maximum(people.samples.quality[:, channel], MIN_QUALITY) * present
        self._rows = whitening.project(people.samples.vectors[channel])
        self.scale = self._unit_factor(self._rows)
        """(R,) what gives each row a length of 1 in the view."""
        self._totals = self._sums(people)
        self.share = self._weight * self._unit_factor(self._totals)[people.owner]
        """(R,) each row's coefficient in its person's unit average."""

    @cached_property
    def rows(self) -> Floats:
        return self._view.finish(self._rows) * self.scale[:, None]

    @cached_property
    def weighted(self) -> Floats:
        return self.rows * self._weight[:, None]

    @cached_property
    def means(self) -> Floats:
        return normalise(self._view.finish(self._totals))[0]

    def entries(self) -> Entries:
        """A short run of a person's exemplars shares one, their average, which makes the index
        several times smaller. An exemplar that the average does not resemble gets its own as well.
        """
        people, view = self._people, self._view
        rank = np.arange(len(people.owner)) - people.starts[people.owner]
        starts = np.flatnonzero(rank % ROWS_PER_ENTRY == 0)
        runs = People(people.samples, np.diff(starts, append=len(rank)), people.owner[starts])
        sums = self._totals if len(runs) == len(people) else self._sums(runs)
        averages, factor = normalise(view.finish(sums))
        cosines = view.products(self._rows, sums.take(runs.owner)) * self.scale * factor[runs.owner]
        apart = (self._weight * self.scale > 0) & (cosines < RESEMBLES)
        alone = view.finish(self._rows.take(apart)) * self.scale[apart, None]
        return Entries(
            np.concatenate([runs.keys[factor > 0], people.owner[apart]]),
            np.concatenate([averages[factor > 0], alone]),
        )

    def _sums(self, groups: People) -> Projected:
        """Of each group's unit rows, by their weights."""
        rows = len(self.scale)
        layout = (self._weight * self.scale, np.arange(rows), np.append(groups.starts, rows))
        return self._rows.map(csr_array(layout, shape=(len(groups), rows)).dot)

    def _unit_factor(self, rows: Projected) -> Floats:
        return unit_factor(self._view.products(rows, rows))


def left_out_cosines(people: People, channel: int, weighted: Floats) -> Floats:
    """(R,) each row's cosine with the average of its person's other rows, or NaN if none."""
    others, _ = normalise(people.pool(np.add, weighted)[people.owner] - weighted)
    cosines = np.einsum("ij,ij->i", normalise(weighted)[0], others)
    paired = people.samples.present[:, channel] & (people.held[people.owner, channel] > 1)
    return np.where(paired, cosines, np.nan)


def person_scores(
    cosines: Floats, people: People, present: Bools, share: Floats, familiarity: float
) -> Floats:
    """(N, Q) from whitened (R, Q) cosines, which are overwritten.

    The average is less noisy than any exemplar. One exemplar can still win, because the average
    of a person in five outfits resembles none of them. An unfamiliar view keeps to the best
    exemplar, as floors and reference curves do.
    """
    average = people.pool(np.add, cosines * share[:, None])
    cosines[~present] = -1
    best = people.pool(np.maximum, cosines)
    return best + familiarity * (np.maximum(average, ONE_EXEMPLAR * best) - best)
