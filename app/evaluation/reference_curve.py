"""Measures a network's reference curve on labelled samples."""

import numpy as np
from scipy.special import ndtr

from app.evaluation.samples import Labelled
from app.fusion.samples import Floats, Ints
from models.curve import Curve
from models.errors import BadInput

DEVIATES = np.array([-2, -1, 0, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5])
LEAST_PEOPLE = 50
MOST_SAMPLES = 6000
QUALITY_STEPS = (0.15, 0.5)
BEYOND = 10
"""A rate is measured only if this many pairs of people lie beyond it."""


def evenly(count: int) -> Ints:
    """Which of this many samples to use. Each meets every other, so more would fill the memory."""
    return np.linspace(0, count - 1, min(count, MOST_SAMPLES)).astype(np.int64)


def measure_curve(samples: Labelled, channel: str, fingerprint: str | None, source: str) -> Curve:
    """Samples of each quality meet the better half of all, since enrolment photos are good."""
    k = [each.name for each in samples.channels].index(channel)
    samples = samples.take(samples.present[:, k])
    samples = samples.take(evenly(len(samples)))
    vectors, quality = samples.vectors[k], samples.quality[:, k]
    names, person = np.unique(samples.identity, return_inverse=True)
    if len(names) < LEAST_PEOPLE:
        raise BadInput(
            "too_few_people",
            f"A curve needs samples of {LEAST_PEOPLE} people, and some hundreds are better. "
            f"Channel '{channel}' has {len(names)}.",
        )

    band = np.digitize(quality, QUALITY_STEPS)
    bands = [rows for each in np.unique(band) if _people(person[rows := band == each])]
    bands = bands or [np.ones(len(person), bool)]
    enrolled = quality >= np.median(quality)
    pairs = min(_people(person[rows]) for rows in bands) * len(set(person[enrolled])) / 2
    rates = ndtr(-DEVIATES)
    rates = rates[rates * pairs >= BEYOND]
    cosines = []
    for rows in bands:
        strangers = (vectors[rows] @ vectors[enrolled].T)[person[rows, None] != person[enrolled]]
        cosines.append(_rounded(np.quantile(strangers, 1 - rates)))
    if (np.diff(cosines, prepend=-1, append=1) <= 0).any():
        raise BadInput(
            "people_alike",
            f"Many different people have the same vector in channel '{channel}'. Check the "
            "labels, and the network's options.",
        )
    qualities = _rounded(np.array([quality[rows].mean() for rows in bands]))
    shares = tuple(float(f"{rate:.4g}") for rate in rates)
    return Curve(vectors.shape[1], len(names), shares, qualities, (*cosines,), fingerprint, source)


def _people(person: Ints) -> int:
    """How many they are, or 0 if too few to measure a curve on."""
    count = len(np.unique(person))
    return count if count >= LEAST_PEOPLE else 0


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(round(value, 5) for value in values.tolist())
