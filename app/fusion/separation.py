"""How well a channel tells people apart on raw cosines: Eq. 2 and the statistics of Eq. 4."""

import numpy as np

from app.fusion.samples import MIN_DEVIATION, Floats, People


def impostor_statistics(people: People) -> tuple[Floats, Floats]:
    """Eq. 4: the (K,) mean and deviation over all pairs of different identities, or NaN.

    No pair is visited. With T = Σe and C = Σeeᵀ, all pairs add up to |T|² and their squares to
    |C|², from which each identity's own pairs are taken away.
    """
    sums = np.zeros((3, len(people.samples.vectors)))
    for k, narrow in enumerate(people.samples.vectors):
        vectors = narrow.astype(np.float64)
        held = people.held[:, k]
        own = [vectors[span] @ vectors[span].T for span in people.spans()]
        # |C|² is also the sum of all squared cosines, and either side may be the shorter.
        gram = vectors.T @ vectors if len(vectors) > vectors.shape[1] else vectors @ vectors.T
        sums[:, k] = (
            held.sum() ** 2 - (held**2).sum(),
            (vectors.sum(axis=0) ** 2).sum() - sum(pairs.sum() for pairs in own),
            (gram**2).sum() - sum((pairs**2).sum() for pairs in own),
        )
    mean, variance = _moments(*sums)
    return mean, np.maximum(np.sqrt(variance), MIN_DEVIATION)


def dprime(people: People, cohort: People) -> Floats:
    """Eq. 2: (N, K), NaN without a genuine pair. Impostors are the cohort's other identities."""
    other = people.keys[:, None] != cohort.keys[cohort.owner]
    result = np.full(people.held.shape, np.nan)
    for k, vectors in enumerate(people.samples.vectors):
        # A missing channel is a zero vector, so it adds nothing to any of these sums.
        scores = (vectors @ cohort.samples.vectors[k].T).astype(np.float64)
        impostor_mean, impostor_variance = _moments(
            people.held[:, k] * (other & cohort.samples.present[:, k]).sum(axis=1),
            (people.pool(np.add, scores) * other).sum(axis=1),
            (people.pool(np.add, scores**2) * other).sum(axis=1),
        )
        genuine = np.zeros((2, len(people)))
        for i, span in enumerate(people.spans()):
            own = vectors[span].astype(np.float64)
            pairs = own @ own.T
            np.fill_diagonal(pairs, 0)
            genuine[:, i] = pairs.sum(), (pairs**2).sum()
        held = people.held[:, k]
        genuine_mean, genuine_variance = _moments(held * (held - 1), *genuine)
        spread = np.sqrt((genuine_variance + impostor_variance) / 2)
        result[:, k] = (genuine_mean - impostor_mean) / np.maximum(spread, MIN_DEVIATION)
    return result


def typical(dprimes: Floats) -> Floats:
    """(K,) the median of the known values in (N, K), or 0: what an identity without one takes."""
    known = [column[~np.isnan(column)] for column in dprimes.T]
    return np.array([np.median(values) if len(values) else 0.0 for values in known])


def _moments(count: np.ndarray, total: Floats, squares: Floats) -> tuple[Floats, Floats]:
    count = np.where(count > 0, count, np.nan)
    mean = total / count
    return mean, np.maximum(squares / count - mean**2, 0)
