"""QME (Zhu et al. 2025): two learnt fusions of raw scores, mixed by the worth of the face."""

from collections.abc import Callable

import numpy as np

from app.evaluation.baselines import by_best_exemplar
from app.evaluation.fusion import CannotMeasure, QueryWeights
from app.evaluation.metrics import Method
from app.evaluation.query.perceptron import Perceptron, train
from app.evaluation.query.worth import learn_worth
from app.evaluation.retrieval import blocks
from app.evaluation.samples import Labelled, Split
from app.fusion.samples import Bools, Floats, Ints

UNITS_PER_CHANNEL = 3
FITTED_PAIRS = 50_000
"""About so many impostor pairs at most, and as many genuine ones."""


def alone(teachers: Split) -> Method:
    face_worth = _face_worth(teachers)
    rows, cosines, genuine = _pairs(teachers)
    # QME takes a missing score for 0, which is what its networks give strangers.
    usual = np.ma.masked_invalid(cosines[~genuine]).mean(axis=0).filled(0).astype(np.float32)
    cosines = np.where(np.isnan(cosines), usual, cosines)
    face = face_worth(teachers.queries)[rows]
    shares = np.array([face, 1 - face], np.float32)
    rng, units = np.random.default_rng(0), UNITS_PER_CHANNEL * cosines.shape[1]
    untrained = [Perceptron.start(cosines, units, rng) for _ in shares]
    experts = train(untrained, cosines, lambda outputs: margin_loss(outputs, shares, genuine))

    def score(queries: Labelled, gallery: Labelled) -> Floats:
        cosines, face = queries.cosines(gallery), face_worth(queries)[:, None]
        inputs = np.where(np.isnan(cosines), usual, cosines).reshape(-1, cosines.shape[2])
        first, second = (expert(inputs).reshape(cosines.shape[:2]) for expert in experts)
        return np.where(np.isnan(cosines).all(axis=2), np.nan, face * first + (1 - face) * second)

    return lambda gallery: by_best_exemplar(lambda queries: score(queries, gallery))


def weights(teachers: Split) -> QueryWeights:
    """QME has no weight for each channel, so faces get the face's worth and others the rest."""
    face_worth, faces = _face_worth(teachers), _faces(teachers)

    def weigh(queries: Labelled) -> Floats:
        face = face_worth(queries)[:, None]
        return np.where(faces, face, 1 - face)

    return weigh


def margin_loss(outputs: Floats, shares: Floats, genuine: Bools) -> tuple[float, Floats]:
    """Impostors should score under 0 and genuine pairs over 1. Each kind counts as a whole."""
    fused = (shares * outputs).sum(axis=0)
    excess = np.maximum(np.where(genuine, 1 - fused, fused), 0)
    slope = np.where(genuine, -1 / genuine.sum(), 1 / (~genuine).sum())
    return float(excess @ np.abs(slope)), shares * (slope * (excess > 0)).astype(shares.dtype)


def _faces(teachers: Split) -> Bools:
    faces = np.array([channel.shows == "face" for channel in teachers.gallery.channels])
    if faces.all() or not faces.any():
        raise CannotMeasure(
            "no_face_channel", "QME needs a face channel and another. Name faces with --face."
        )
    return faces


def _face_worth(teachers: Split) -> Callable[[Labelled], Floats]:
    faces, worth = _faces(teachers), learn_worth(teachers)
    return lambda queries: worth(queries)[:, faces].max(axis=1)


def _pairs(teachers: Split) -> tuple[Ints, Floats, Bools]:
    """A seeded sample: each pair's query, its cosines, and whether it is genuine."""
    gallery, queries, rng = teachers.gallery, teachers.queries, np.random.default_rng(0)
    same = queries.identity[:, None] == gallery.identity
    chance = FITTED_PAIRS / np.array([(~same).sum(), same.sum()])
    parts = []
    for block in blocks(np.arange(len(queries)), len(gallery)):
        genuine = same[block]
        drawn = rng.random(genuine.shape) < chance[genuine.astype(int)]
        cosines = queries.take(block).cosines(gallery)[drawn]
        parts.append((block[drawn.nonzero()[0]], cosines, genuine[drawn]))
    rows, cosines, genuine = map(np.concatenate, zip(*parts, strict=True))
    return rows, cosines, genuine
