"""One channel's score of a query against a person, in the `default` method."""

import numpy as np

from app.fusion.samples import Bools, Floats, People
from app.fusion.whitening import Whitening, normalise

ONE_EXEMPLAR = 0.9
"""The worth of a match with one exemplar, against a match with the average of them all."""
MIN_QUALITY = 0.05


class Templates:
    """People's exemplars in a whitened view, and each person's quality-weighted average."""

    def __init__(self, people: People, channel: int, whitening: Whitening) -> None:
        present = people.samples.present[:, channel]
        self.rows, self.scale = whitening.apply(people.samples.vectors[channel])
        weight = np.maximum(people.samples.quality[:, channel], MIN_QUALITY) * present
        self.weighted = self.rows * weight[:, None]
        self.means, factor = normalise(people.pool(np.add, self.weighted))
        self.share = weight * factor[people.owner]
        """(R,) each row's coefficient in its person's unit average."""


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
