"""What the `default` method learns about each channel from the gallery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from app.fusion.curves import deviate_of
from app.fusion.precedence import Precedence, precedence_of
from app.fusion.reference import Reference, fisher
from app.fusion.samples import MIN_HOLDERS, Bools, Floats, People
from app.fusion.separation import impostor_statistics
from app.fusion.strangers import NEARBY_PEOPLE, Pairs, Strangers, bulk
from app.fusion.templates import MIN_QUALITY, Templates, left_out_cosines, person_scores
from app.fusion.whitening import Whitening, familiarity_of
from models.pool import FLOOR_GALLERY, Channel

ALIKE, ALIKE_WORTH = 0.8, 20
"""The correlation of two channels that see the same part of a person, until the gallery shows it,
and how many pairs that counts as."""
MAX_STRENGTH = 3.5
"""Enrolment samples often share a session, so a d′ above this says little about another day."""
IDENTIFYING_STRENGTH, SUPPORTING_STRENGTH = MAX_STRENGTH, 1.3
"""Taken until enough people have two exemplars to measure a channel's strength."""
QUALITY_SLOPE, QUALITY_SLOPE_WEIGHT = 0.3, 5.0
"""The share of strength lost per unit of −log quality where the gallery cannot tell, and the
spread of log quality (a sum of squares) at which the gallery's own slope counts as much."""


@dataclass(frozen=True)
class DefaultStatistics:
    used: Bools
    score_mean: Floats
    score_std: Floats
    views: tuple[Whitening, ...]
    strangers: tuple[Strangers | None, ...]
    """None for a channel that is not in use."""
    lasting: Bools
    """(K,) the face, and beside it the channels that are known to outlast a day."""
    correlation: Floats
    """(K, K) between the channels' impostor scores."""
    strength: Floats
    """(K,) d′: how far genuine scores lie above strangers'."""
    quality_slope: Floats
    usual_log_quality: Floats
    usual_cosine: Floats
    """(K,) the mean of `left_out_cosines`: the agreement within a typical person."""
    precedence: Precedence = None


def nearby_people(cohort: People, channel: int) -> Bools:
    holds = cohort.held[:, channel] > 0
    return holds & (np.cumsum(holds) <= NEARBY_PEOPLE)


def fit_statistics(
    cohort: People, channels: Sequence[Channel], trusted: Bools
) -> DefaultStatistics:
    count = len(channels)
    views = [Whitening.fit(cohort, k, familiarity_of(cohort.held[:, k])) for k in range(count)]
    strength = np.array(
        [SUPPORTING_STRENGTH if c.supporting else IDENTIFYING_STRENGTH for c in channels]
    )
    slope = np.full(count, QUALITY_SLOPE)
    usual_log_quality, usual_cosine = np.zeros(count), np.ones(count)
    strangers: list[Strangers | None] = []
    impostors = {}
    near = np.array([nearby_people(cohort, k) for k in range(count)], bool)
    near = near.reshape(count, len(cohort))
    near = near[:, near.any(axis=0)]

    for k, channel in enumerate(channels):
        if (cohort.held[:, k] > 0).sum() <= FLOOR_GALLERY:
            reference = Reference.of(channel, None)
            strangers.append(Strangers(reference, reference.shape) if reference else None)
            continue
        present = cohort.samples.present[:, k]
        pairs, genuine = _held_out_pairs(cohort, k, views[k])
        # What a camera sent speaks for strangers only for want of enrolled exemplars.
        vouched = len(np.unique(cohort.owner[present & trusted])) > FLOOR_GALLERY
        witnesses = pairs.take(present & trusted if vouched else present)
        reference = Reference.of(channel, bulk(witnesses.plain)[0])
        assert reference is not None
        face = channel.shows == "face"
        known = Strangers.fit(reference, witnesses, views[k].familiarity, vouched, face)
        strangers.append(known)

        rows = np.flatnonzero(present)
        centre, spread = known.around(pairs.quality[rows], pairs.nearby[rows])
        impostors[k] = np.full((len(present), near.shape[1]), np.nan, np.float32)
        impostors[k][np.ix_(rows, near[k])] = known.standardise(pairs.take(rows))
        genuine = deviate_of(known.curve, (genuine[rows] - centre) / spread)
        log_quality = np.log(np.maximum(pairs.quality[rows], MIN_QUALITY))
        del pairs, witnesses  # before the next channel's are made
        usual_log_quality[k] = log_quality.mean()
        if (paired := ~np.isnan(genuine)).any():
            weighted = Templates(cohort, k, views[k]).weighted
            usual_cosine[k] = max(float(np.nanmean(left_out_cosines(cohort, k, weighted))), 0.01)
        if (cohort.held[:, k] > 1).sum() >= MIN_HOLDERS:
            strength[k], slope[k] = _strength(genuine[paired], log_quality[paired])

    return DefaultStatistics(
        np.array([each is not None for each in strangers], bool),
        *impostor_statistics(cohort),
        tuple(views),
        tuple(strangers),
        _lasting(cohort, channels, trusted),
        _correlation(impostors, channels),
        strength,
        slope,
        usual_log_quality,
        usual_cosine,
        precedence_of(channels),
    )


def _held_out_pairs(cohort: People, k: int, whitening: Whitening) -> tuple[Pairs, Floats]:
    """Each row against the nearby people, and its (R,) genuine score. NaN where there is none.

    A whitening flatters the people it was fitted on, so each half is scored in the other's view.
    """
    vectors, present = cohort.samples.vectors[k], cohort.samples.present[:, k]
    familiarity = whitening.familiarity
    is_near = nearby_people(cohort, k)
    near = cohort.take(is_near)
    held = near.samples.present[:, k]
    plain, nearby, scores = np.full((3, len(present), len(near)), np.nan, np.float32)
    genuine = np.full(len(present), np.nan, np.float32)
    # One exemplar of each person, chosen by its vector so that neither ids nor order matter.
    theirs, rows = near.samples.vectors[k], np.flatnonzero(held)
    rows = rows[np.argsort(theirs[rows, 0], kind="stable")]
    _, first = np.unique(near.owner[rows], return_index=True)
    plain[present] = vectors[present] @ theirs[rows[first]].T
    half = cohort.folds(2) == 0
    for scored in (half, ~half):
        view = replace(whitening, basis=Whitening.fit(cohort.take(~scored), k, familiarity).basis)
        own, others = Templates(cohort, k, view), Templates(near, k, view)
        rows = np.flatnonzero(present & scored[cohort.owner])
        queries = own.rows[rows]
        nearby[rows] = queries @ others.means.T
        cosines = others.rows @ queries.T
        scores[rows] = person_scores(cosines, near, held, others.share, familiarity).T
        genuine[rows] = left_out_cosines(cohort, k, own.weighted)[rows]
    is_self = cohort.owner[:, None] == np.flatnonzero(is_near)
    for table in (plain, nearby, scores):
        table[is_self] = np.nan
        table[:] = fisher(table)
    return Pairs(plain, nearby, scores, cohort.samples.quality[:, k], cohort.owner), fisher(genuine)


def _lasting(cohort: People, channels: Sequence[Channel], trusted: Bools) -> Bools:
    """A channel lasts if its vectors never expire, and many people are enrolled in it twice."""
    faces = np.array([c.shows == "face" and not c.supporting for c in channels], bool)
    # A long-term head is kept, but is too weak to count against a face.
    ageless = np.array([c.max_age is None and not c.head for c in channels], bool)
    vouched = cohort.pool(np.add, (cohort.samples.present & trusted[:, None]).astype(np.float32))
    return faces | (faces.any() & ageless & ((vouched > 1).sum(axis=0) >= MIN_HOLDERS))


def _strength(genuine: Floats, log_quality: Floats) -> tuple[float, float]:
    """d′ at the usual quality, and the genuine scores' slope against log quality as a share."""
    mean = max(float(genuine.mean()), 0.01)
    spread = log_quality - log_quality.mean()
    slope = (spread @ genuine / mean + QUALITY_SLOPE_WEIGHT * QUALITY_SLOPE) / (
        spread @ spread + QUALITY_SLOPE_WEIGHT
    )
    scatter = float((genuine - mean * slope * spread).var())
    return min(mean / math.sqrt((1 + scatter) / 2), MAX_STRENGTH), float(np.clip(slope, 0, 1))


def _correlation(impostors: dict[int, Floats], channels: Sequence[Channel]) -> Floats:
    """(K, K). Negative values are taken for noise, since they would inflate a fused score."""
    faces = np.array([channel.shows == "face" for channel in channels], bool)
    result = np.where(faces[:, None] == faces, ALIKE, 0)
    np.fill_diagonal(result, 1)
    for a, b in combinations(impostors, 2):
        both = ~np.isnan(impostors[a] + impostors[b])
        first, second = impostors[a][both], impostors[b][both]
        if len(first) > 2 and first.std() > 0 and second.std() > 0:
            # `np.corrcoef` would make several copies of millions of pairs, in double precision.
            for each in (first, second):
                each -= each.mean()
                each /= each.std()
            seen = max((first * second).mean(dtype=np.float64), 0)
            trust = len(first) / (len(first) + ALIKE_WORTH)
            result[a, b] = result[b, a] = result[a, b] + trust * (seen - result[a, b])
    return result
