"""Who is seldom recognised. A rejection names nobody, so this goes by the visits that were named.

Somebody whose photo serves badly is named less often than the others, and by scores that only
just pass. Somebody who merely comes less often is named as surely as anyone.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, softmax

from app.fusion.samples import Bools, Floats, Ints
from app.fusion.tails import ORDINARY
from app.report.visits import Visits
from app.store.identities import Label
from dprime_client.contract.report import SeldomReason, SeldomRecognised

USUALLY_SEEN = 2.5
"""Where the median person has more visits than this, having none stands out."""
LEAST_PEOPLE = 10
"""With fewer named by their faces, there is no usual person to compare with."""
LEAST_VERDICTS = 2
DROPS = np.linspace(-3, 8, 45)
"""By how much one person's rarities may lie below the usual."""
BAD_PHOTOS, BAD_WEAK_PHOTOS = 0.08, 0.4
"""The share of people whose drop may be any size: of all, and of the weakly enrolled."""
ATTENDANCE = 4.0
"""The shape of the gamma law of how often people come. Half of them are within a third of usual."""
MOST_LOOKS = 8
"""One person's faces are alike, so all of them count as no more than this many."""
LIKELY = 0.35

DETAILS: dict[SeldomReason, str] = {
    "missed_by_verdict": "Operators had to name them at least as often as dprime did.",
    "never_recognised": "Never recognised. They were away, or their photo does not match them.",
    "weak_matches": "When they are recognised at all, their face only just matches their photo.",
}
WEAKLY_ENROLLED = " They have no clear photo."


@dataclass(frozen=True)
class Enrolled:
    label: Label
    since: float
    """When they were last given a sample. What came before says nothing of that one."""
    is_weak: bool


def seldom_recognised(
    visits: Visits, people: Mapping[str, Enrolled], enrolled: int
) -> list[SeldomRecognised]:
    """Worst first. `people` has at least those of the `enrolled` who have a visit."""
    named = visits.take(visits.is_named & ~visits.is_wrong)
    if not people:
        return []
    place = {id: row for row, id in enumerate(people)}
    since = np.array([person.since for person in people.values()])
    is_weak = np.array([person.is_weak for person in people.values()])
    # The share of the period's traffic that came after each person's latest sample.
    exposure = 1 - np.searchsorted(np.sort(visits.at), since) / max(len(visits), 1)

    owner = np.array([place.get(id, -1) for id in named.named.tolist()], np.int64)
    in_period = np.bincount(owner[owner >= 0], minlength=enrolled)
    usual = float(np.median(in_period)) * exposure
    current = (owner >= 0) & (named.at >= since[owner])
    named, owner = named.take(current), owner[current]
    recognised = np.bincount(owner, minlength=len(people))

    missed = visits.take(visits.is_ruled_missed)
    ruled = Counter(
        id
        for id, at in zip(missed.ruled.tolist(), missed.at.tolist(), strict=True)
        if id in people and at >= people[id].since
    )
    by_face = named.rarity_quality > 0
    doubt = _often_missed(named.take(by_face), owner[by_face], exposure, is_weak)

    found = []
    for row, (id, person) in enumerate(people.items()):
        reason: SeldomReason
        if ruled[id] >= max(LEAST_VERDICTS, recognised[row]):
            reason = "missed_by_verdict"
        elif not recognised[row] and usual[row] > USUALLY_SEEN:
            reason = "never_recognised"
        elif recognised[row] and doubt[row] >= LIKELY:
            reason = "weak_matches"
        else:
            continue
        found.append(
            SeldomRecognised(
                id=id,
                **person.label._asdict(),
                recognised=recognised[row],
                usual=round(usual[row], 1),
                reason=reason,
                weakly_enrolled=person.is_weak,
                detail=DETAILS[reason] + WEAKLY_ENROLLED * person.is_weak,
            )
        )
    return sorted(found, key=lambda each: (each.recognised, not each.weakly_enrolled, each.id))


def _often_missed(faces: Visits, owner: Ints, exposure: Floats, is_weak: Bools) -> Floats:
    """Each person's chance of being named a third less often than the usual one, face for face."""
    counts = np.bincount(owner, minlength=len(exposure))
    if np.count_nonzero(counts) < LEAST_PEOPLE:
        return np.zeros(len(counts))
    # The usual rarity of a face, by its quality, with one vote a person.
    votes = 1 / counts[owner]
    terms = np.column_stack([np.ones(len(faces)), np.sqrt(faces.rarity_quality)])
    # An enrolled photo that is sent again scores far beyond any sighting.
    rarity = np.minimum(faces.rarity, np.quantile(faces.rarity, 0.9))
    usual = terms @ np.linalg.lstsq(terms * np.sqrt(votes)[:, None], rarity * np.sqrt(votes))[0]
    below = usual - rarity
    spread = max(np.sqrt(np.average(below**2, weights=votes)), 0.3)
    # Part of that spread lies between people, and the rest between one person's looks.
    between, within = 0.6 * spread, 0.8 * spread

    typical = np.quantile(usual, np.linspace(0.02, 0.98, 25))
    passing = ndtr((typical - DROPS[:, None] - ORDINARY) / within).mean(axis=1)
    passing /= np.interp(0, DROPS, passing)
    expected = np.median(counts[counts > 0]) * exposure[:, None] * passing
    # Named faces are a Poisson process, which a drop thins out and moves down.
    total, n = np.bincount(owner, below, len(counts))[:, None], counts[:, None]
    fit = (total * DROPS - n * DROPS**2 / 2) / within**2
    fit -= (ATTENDANCE + n) * np.log(ATTENDANCE + expected)
    fit *= MOST_LOOKS / np.maximum(n, MOST_LOOKS)

    bad = np.where(is_weak, BAD_WEAK_PHOTOS, BAD_PHOTOS)[:, None]
    prior = (1 - bad) * softmax(-((DROPS / between) ** 2) / 2) + bad * (DROPS > 0) / sum(DROPS > 0)
    return softmax(fit + np.log(prior + 1e-300), axis=1)[:, passing < 2 / 3].sum(axis=1)
