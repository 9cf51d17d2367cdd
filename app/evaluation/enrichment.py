"""What admitting sightings does to a gallery, with strangers in the stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.evaluation.metrics import Spread, share
from app.evaluation.samples import Labelled, Split, check_channel
from app.evaluation.site import Rates, Site, mean_rates
from app.fusion.samples import Bools
from app.gallery.rules import USABLE
from app.gallery.types import AdmissionRule, Policy
from models.errors import BadInput
from models.sample import Sighting

ORDERS = 9
RULES: dict[str, AdmissionRule] = {
    "static": "off",
    "guarded": "guarded",
    "score": "score",
    "margin": "margin",
}


@dataclass(frozen=True)
class Tally:
    per_stream: float
    total: int
    wrong: int
    right_share: float

    @classmethod
    def of(cls, streams: Sequence[list[bool]]) -> Self:
        right = np.array([verdict for stream in streams for verdict in stream], dtype=bool)
        return cls(len(right) / len(streams), len(right), int((~right).sum()), share(right))


@dataclass(frozen=True)
class Enrichment:
    admissions: Tally
    rates: Rates[Spread]
    """On the queries that were not streamed."""


@dataclass(frozen=True)
class BadgeStudy:
    channel: str
    admissions: Tally
    before: Rates[Spread]
    after: Rates[Spread]
    hidden_before: Rates[Spread]
    """The same queries, with the badge's channel taken away."""
    hidden_after: Rates[Spread]
    hidden_queries: Spread
    """How many of those were mated, and how many of them were accepted as the right person."""
    hidden_matched: Spread
    colleagues: int
    colleagues_accepted: int


def check_labels(queries: Labelled) -> None:
    seconds, tracks = queries.columns["seconds"], queries.columns["track_id"]
    if seconds.ndim != 1 or seconds.dtype.kind not in "fiu" or not np.isfinite(seconds).all():
        raise BadInput("bad_pack", "'seconds' should hold one number for each query.")
    if tracks.ndim != 1 or tracks.dtype.kind not in "Uiu":
        raise BadInput("bad_pack", "'track_id' should hold one string or integer for each query.")


def _arrivals(split: Split, orders: int) -> Iterator[tuple[Labelled, Labelled, Bools]]:
    """A seeded 80% gallery, the queries in order of arrival, and the seeded half to learn from.

    Of queries that arrive at the same time, as all do in a pack with no clock, that half is first.
    """
    for seed, trial in enumerate(split.trials(orders)):
        shuffled = split.queries.take(np.random.default_rng(seed).permutation(len(split.queries)))
        order = np.argsort(shuffled.columns["seconds"], kind="stable")
        yield trial.gallery, shuffled.take(order), order < len(order) / 2


def enrichment(split: Split, policy: Policy, orders: int = ORDERS) -> Enrichment:
    arrivals = _arrivals(split, orders)
    runs = (Site(gallery, policy).stream(queries, learn) for gallery, queries, learn in arrivals)
    streams, rates = zip(*runs, strict=True)
    return Enrichment(Tally.of(streams), mean_rates(rates))


def badge_channel(split: Split, channel: str) -> Bools:
    """The mask that keeps this channel alone."""
    names = [known.name for known in split.gallery.channels]
    check_channel(channel, names)
    if len(names) < 2 or not split.gallery.present[:, names.index(channel)].any():
        raise BadInput(
            "bad_pack", f"The badge study needs '{channel}' in the gallery, and another channel."
        )
    return np.array(names) == channel


def badge_study(split: Split, channel: str, policy: Policy, orders: int = ORDERS) -> BadgeStudy:
    """Enrol each person from their one best sample in `channel`, and let sightings add the rest."""
    badge = badge_channel(split, channel)
    streams, mated, impostors = [], [], []
    before, after, hidden_before, hidden_after = [], [], [], []
    for gallery, queries, learn in _arrivals(split, orders):
        enrolled, tested = _best_of_each(gallery.masked(badge)), queries.take(~learn)
        site = Site(enrolled, policy)
        before.append(site.rates(tested))
        hidden_before.append(site.rates(tested.masked(~badge)))
        verdicts, rates = site.stream(queries, learn)
        streams.append(verdicts)
        after.append(rates)
        hidden = queries.masked(~badge | learn[:, None])
        hidden_after.append(Site(enrolled, policy).stream(hidden, learn)[1])
        known = np.isin(tested.identity, enrolled.people)
        mated.append(int(known.sum()))
        usable = (tested.present & (tested.quality >= USABLE))[:, badge.argmax()]
        strangers = tested.take(~known & usable).masked(badge)
        impostors += _colleagues(site, strangers.sightings(), channel)
    matched = (count * (1 - rates.miss) for count, rates in zip(mated, hidden_after, strict=True))
    return BadgeStudy(
        channel,
        Tally.of(streams),
        mean_rates(before),
        mean_rates(after),
        mean_rates(hidden_before),
        mean_rates(hidden_after),
        hidden_queries=Spread.of(mated),
        hidden_matched=Spread.of(matched),
        colleagues=len(impostors),
        colleagues_accepted=sum(impostors),
    )


def _best_of_each(samples: Labelled) -> Labelled:
    """The row of highest quality for each identity, where the samples have one channel left."""
    samples = samples.take(np.flatnonzero(samples.present.any(axis=1)))
    order = np.argsort(-samples.quality[samples.present], kind="stable")
    _, first = np.unique(samples.identity[order], return_index=True)
    return samples.take(order[first])


def _colleagues(site: Site, strangers: Sequence[Sighting], channel: str) -> list[bool]:
    """Whether each is accepted, with their own face and an admitted sighting's other vectors.

    No uniform is as alike as the very same body vector, so this is the worst case.
    """
    dressed = [
        replace(
            stranger,
            vectors=worn.vectors | {channel: stranger.vectors[channel]},
            quality=worn.quality | stranger.quality,
        )
        for worn, stranger in zip(site.admitted, strangers, strict=False)
    ]
    return [decision.accepted for decision in site.identify(dressed)]
