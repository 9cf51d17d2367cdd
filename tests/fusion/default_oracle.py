"""The `default` method written out pair by pair, to check every fast path against.

It follows docs/method.md, for a gallery of enrolled exemplars in channels with no curve or floor.
"""

import math
from itertools import combinations
from statistics import NormalDist, fmean, pstdev, pvariance, stdev

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import nnls

NORMAL = NormalDist()
FAMILIAR = 150
KNOTS = [step / 2 for step in range(11)]
SHAPE = [z * (1 + 0.045 * (z * z - 1)) for z in KNOTS]


def along(xs, ys, x):
    return float(make_interp_spline(xs, ys, k=1)(x))


def unit(vector):
    return vector / np.linalg.norm(vector)


def fisher(cosine):
    return math.atanh(min(max(cosine, -0.99999), 0.99999))


def blend(before, seen, evidence, worth):
    return (worth * before + evidence * seen) / (worth + evidence)


def bulk(values):
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84])
    values = [min(value, middle + 3 * (high - low)) for value in values]
    return fmean(values), pstdev(values)


def refine(prior, scores, evidence, worth):
    curve, stretch = [], 1
    for i, z in enumerate(KNOTS):
        seen, beyond = np.quantile(scores, NORMAL.cdf(z)), evidence * NORMAL.cdf(-z)
        if not curve:
            curve.append(blend(prior[0], seen, beyond, worth))
            continue
        step = prior[i] - prior[i - 1]
        stretch = blend(stretch, max(seen - curve[-1], 0) / step, beyond, worth)
        curve.append(curve[-1] + stretch * step)
    return curve


def without_twins(scores, worth):
    limit = -NORMAL.inv_cdf(0.01 / max(len(scores) / 2, 1))
    bar, kept = max(along(KNOTS, SHAPE, limit), np.quantile(scores, 1 / 3)), []
    while len(more := [score for score in scores if score <= bar]) > len(kept):
        kept = more
        bar = max(bar, along(KNOTS, refine(SHAPE, kept, len(kept) / 2, worth), limit))
    return kept


class View:
    """Step 1. `fitted_on` lists people, each a list of (vector, quality)."""

    def __init__(self, centre, familiarity, fitted_on):
        self.centre, self.familiarity, dim = familiarity * centre, familiarity, len(centre)
        repeated = [np.array([v for v, _ in own]) for own in fitted_on if len(own) > 1]
        self.matrix = np.eye(dim)
        if len(repeated) >= 5:
            changes = np.concatenate([own - own.mean(axis=0) for own in repeated])
            variances, directions = np.linalg.eigh(changes.T @ changes)
            freedom = len(changes) - len(repeated)
            trust = familiarity * freedom / (freedom + dim / 2)
            gains = (1 + trust * dim * np.maximum(variances, 0) / variances.sum()) ** -0.5
            self.matrix = directions @ np.diag(gains) @ directions.T

    def __call__(self, vector):
        return unit(self.matrix @ (vector - self.centre))

    def average(self, own):
        return unit(sum(max(quality, 0.05) * self(vector) for vector, quality in own))

    def score(self, query, own):
        """Step 2."""
        best = max(self(query) @ self(vector) for vector, _ in own)
        pooled = max(self(query) @ self.average(own), 0.9 * best)
        return fisher(best + self.familiarity * (pooled - best))

    def agreement(self, own):
        """Each exemplar's cosine with the average of the person's others."""
        rest = (own[:i] + own[i + 1 :] for i in range(len(own)))
        return [self(v) @ self.average(r) for (v, _), r in zip(own, rest, strict=True) if r]


class OneChannel:
    def __init__(self, people, half, face):
        self.people, self.face, count = people, face, len(people)
        vectors = [vector for own in people.values() for vector, _ in own]
        familiarity = min((count - 3) * len(vectors) / FAMILIAR**2, 1)
        centre = np.mean(vectors, axis=0)
        self.view = View(centre, familiarity, people.values())
        unseen = {
            side: View(centre, familiarity, [own for i, own in people.items() if half[i] != side])
            for side in (0, 1)
        }

        plain, self.nearby, scores = [], {}, {}
        for i, own in people.items():
            view = unseen[half[i]]
            for n, (vector, _) in enumerate(own):
                others = {j: theirs for j, theirs in people.items() if j != i}
                self.nearby[i, n] = self.nearness(view, vector, others)
                for j, theirs in others.items():
                    one = min((v for v, _ in theirs), key=lambda v: v[0])
                    plain.append(fisher(vector @ one))
                    scores[i, n, j] = view.score(vector, theirs)

        # Step 3, from the gallery's pairs.
        plain, viewed = bulk(plain), bulk(list(scores.values()))
        near = bulk([value for row in self.nearby.values() for value in row.values()])
        cautious = max(0.14, len(centre) ** -0.5)
        self.centre, self.lift, self.widen = viewed[0], viewed[0] - near[0], viewed[1] / near[1]
        self.spread = viewed[1] / plain[1] * blend(cautious, plain[1], count, 20)
        self.standard = {
            (i, n, j): self.standardised(score, people[i][n][1], self.nearby[i, n], j)
            for (i, n, j), score in scores.items()
        }
        strangers = without_twins(list(self.standard.values()), 50)
        self.curve = refine(SHAPE, strangers, len(self.standard) / 2, 50)
        self.weigh({i: unseen[half[i]] for i in people})

    def weigh(self, unseen):
        qualities = [math.log(max(q, 0.05)) for own in self.people.values() for _, q in own]
        self.usual_quality, self.strength, self.slope = fmean(qualities), 3.5, 0.3
        self.agreement = {i: self.view.agreement(own) for i, own in self.people.items()}
        everyone = [cosine for own in self.agreement.values() for cosine in own]
        self.usual_agreement = max(fmean(everyone), 0.01) if everyone else 1
        if sum(len(own) > 1 for own in self.people.values()) < 10:
            return
        genuine, logs = [], []
        for i, own in self.people.items():
            for n, cosine in enumerate(unseen[i].agreement(own)):
                genuine.append(self.deviate(fisher(cosine), own[n][1], self.nearby[i, n]))
                logs.append(math.log(max(own[n][1], 0.05)))
        mean, logs = max(fmean(genuine), 0.01), np.array(logs) - fmean(logs)
        slope = (logs @ genuine / mean + 5 * 0.3) / (logs @ logs + 5)
        scatter = pvariance((genuine - mean * slope * logs).tolist())
        self.strength = min(mean / math.sqrt((1 + scatter) / 2), 3.5)
        self.slope = min(max(slope, 0), 1)

    def nearness(self, view, vector, people):
        return {j: fisher(view(vector) @ view.average(own)) for j, own in people.items()}

    def standardised(self, score, quality, nearby, left_out):
        """Step 4: by the query's own scores against everyone but `left_out`."""
        origin, step = self.centre - self.lift, self.spread / self.widen
        own = sorted(min((v - origin) / step, 6) for j, v in nearby.items() if j != left_out)
        n, few = len(own), min(7, (len(self.people) - 1) // 3)
        share = 1 - quality if self.face else 1
        shift = share * blend(0, fmean(own), n, 2)
        stretch = (1 + (1 - self.view.familiarity / 2) * (blend(1, stdev(own), n, 12) - 1)) ** share
        doubt = math.sqrt(1 + 100 * n / (n + 12) ** 3) ** share
        ranks = (-NORMAL.inv_cdf((rank + 0.625) / (n + 0.25)) for rank in range(few))
        usual = fmean(along(KNOTS, SHAPE, z) for z in ranks)
        shift = blend(shift, fmean(own[-few:]) - stretch * usual, n, 30)
        return (score - self.centre - self.spread * shift) / (self.spread * stretch * doubt)

    def deviate(self, score, quality, nearby):
        """Step 5."""
        standard = self.standardised(score, quality, nearby, max(nearby, key=nearby.get))
        return along(self.curve, KNOTS, standard)

    def evidence(self, vector, quality, posing):
        others = {j: own for j, own in self.people.items() if j != posing}
        nearby = self.nearness(self.view, vector, others)
        scores = {j: self.view.score(vector, own) for j, own in others.items()}
        return {j: self.deviate(score, quality, nearby) for j, score in scores.items()}

    def own_weight(self, identity):
        own = self.agreement[identity]
        relative = fmean(own) / self.usual_agreement if own else 1
        return 1 + (min(max(relative, 0), 2) - 1) / 4


class DefaultOracle:
    """Fitted on {identity: [Exemplar, ...]}. The channel named `face` is the face."""

    def __init__(self, gallery, names):
        self.gallery = gallery
        marks = {
            i: sum(v[0] for e in own for v in e.vectors.values()) for i, own in gallery.items()
        }
        half = {i: rank % 2 for rank, i in enumerate(sorted(gallery, key=marks.get))}
        self.channels, self.rows = {}, {}
        for k in names:
            held = {i: [e for e in own if k in e.vectors] for i, own in gallery.items()}
            people = {
                i: [(e.vectors[k].astype(float), e.quality.get(k, 1)) for e in own]
                for i, own in held.items()
                if own
            }
            if len(people) > 3:
                self.channels[k] = channel = OneChannel(people, half, k == "face")
                self.rows[k] = {(held[i][n].id, j): z for (i, n, j), z in channel.standard.items()}
        self.lasting = {
            k
            for k, channel in self.channels.items()
            if k == "face" or sum(len(own) > 1 for own in channel.people.values()) >= 10
        }
        self.correlation = {(k, k): 1 for k in self.channels}
        for a, b in combinations(self.channels, 2):
            both = sorted(self.rows[a].keys() & self.rows[b].keys())
            seen = np.corrcoef([[self.rows[k][pair] for pair in both] for k in (a, b)])[0, 1]
            prior = 0 if "face" in (a, b) else 0.8
            value = blend(prior, max(seen, 0), len(both), 20)
            self.correlation[a, b] = self.correlation[b, a] = value
        self.tail_means = self._tail_means()

    def _weights(self, vectors, quality):
        """Steps 6 and 7."""
        names = [k for k in self.channels if k in vectors]
        if not names:
            return {}
        root = np.linalg.cholesky([[self.correlation[a, b] for b in names] for a in names])
        strength = np.array([self.channels[k].strength for k in names])
        solved = np.maximum(nnls(root.T, np.linalg.solve(root, strength))[0], 0.02 * strength)
        weights = {}
        for k, weight in zip(names, solved, strict=True):
            channel = self.channels[k]
            below = math.log(max(quality.get(k, 1), 0.05)) - channel.usual_quality
            weights[k] = weight * min(max(1 + channel.slope * below, 0.1), 1)
        return weights

    def fused(self, vectors, quality, posing=None):
        """Steps 8 and 9, for each identity that shares a channel with the query."""
        weights = self._weights(vectors, quality)
        evidence = {
            k: self.channels[k].evidence(vectors[k].astype(float), quality.get(k, 1), posing)
            for k in weights
        }

        def total(i, names):
            w = {k: weights[k] * self.channels[k].own_weight(i) for k in names}
            variance = sum(w[a] * w[b] * self.correlation[a, b] for a in w for b in w)
            return sum(w[k] * evidence[k][i] for k in w) / math.sqrt(variance)

        fused = {}
        for i in self.gallery:
            shared = {k for k in weights if i in evidence[k]}
            if shared & self.lasting and shared - self.lasting:
                fused[i] = max(total(i, shared), total(i, shared & self.lasting)) - 0.18
            elif shared:
                fused[i] = total(i, shared)
        return fused

    def _tail_means(self):
        posed = [self.fused(e.vectors, {}, i) for i, own in self.gallery.items() for e in own]
        means = dict.fromkeys(self.gallery, 1.755)
        for i in self.gallery:
            if len(scores := [min(each[i], 4.5) for each in posed if i in each]) >= 20:
                tail = [s for s in scores if s > np.quantile(scores, 0.9) + 1e-12]
                means[i] = blend(1.755, fmean(tail), len(scores) / 3, max(len(posed), 200))
        return means

    def scores(self, query):
        fused = self.fused(query.vectors, query.quality)
        return {i: (value - self.tail_means[i]) / 0.411 for i, value in fused.items()}
