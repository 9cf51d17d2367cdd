"""How often the site report's intervals hold the truth, and whom it singles out.

python -m benchmarks.report_coverage PACK... [--seeds 4]

It enrols seeded choices of each pack's people, and streams its queries through a `Gallery`
that learns. In every other site a tenth of the people get a bad photo. Each stream is then reported
on with all of its strangers, with a fifth of them, and with none.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import typer
from scipy.special import ndtri

from app.cli.display import show_table
from app.evaluation.pack import load_pack
from app.evaluation.samples import Labelled, Split
from app.gallery.gallery import Gallery
from app.gallery.types import Decision, Exemplar, Staleness
from app.report.compose import Records, compose
from app.report.people import Enrolled
from app.service.looks import share_of
from app.settings import DAY
from app.store.identities import Label
from app.store.looks import Look
from dprime_client.contract.report import Estimate, Report
from models.backbones.sface import FLOOR, FLOOR_RISE
from models.sample import unit

FLOORS = {"site": (FLOOR, FLOOR_RISE), "faces": (FLOOR, FLOOR_RISE), "look-alikes": (0.93, 0.01)}
ENROLLED, STRANGERS = (1.0, 0.5, 0.2), (1.0, 0.2, 0.0)
"""Shares of a pack's people, and of the strangers' visits that are left."""
SPOILT = 0.1
BAD_PHOTOS = ("someone else's", "noisy", "noisy, quality stated", "their worst, quality stated")
TARGET, BATCH = 0.01, 16


@dataclass(frozen=True)
class Stream:
    looks: list[Look]
    truth: list[str]
    people: dict[str, Enrolled]
    spoilt: dict[str, str]


def with_bad_photos(split: Split, spoilt: dict[str, str], rng: np.random.Generator) -> Split:
    """A query that becomes a photo is sent no more, and nor is a stranger who lends their face."""
    gallery, queries = split.gallery.take(np.arange(len(split.gallery))), split.queries
    faces, quality, lent = queries.vectors[0], queries.quality[:, 0], np.zeros(len(queries), bool)
    for person, how in spoilt.items():
        row = gallery.identity == person
        if how == "someone else's":
            other = rng.choice(np.flatnonzero(~split.mated & (quality > 0.5)))
            face, stated = faces[other], 1.0
            lent |= queries.identity == queries.identity[other]
        elif how.startswith("their worst"):
            own = np.flatnonzero((queries.identity == person) & (quality > 0))
            worst = own[quality[own].argmin()]
            face, stated, lent[worst] = faces[worst], quality[worst], True
        else:  # It keeps a cosine of about 0.45 with the good one.
            face = unit(gallery.vectors[0][row] + 2 * unit(rng.normal(size=faces.shape[1])))
            stated = 0.2 if how.endswith("stated") else 1.0
        gallery.vectors[0][row], gallery.quality[row, 0] = face, stated
    return Split(gallery, queries.take(~lent))


def enrol(photos: Labelled, pack: str) -> Gallery:
    floor, rise = FLOORS.get(pack, (None, 0))
    face, *others = photos.channels
    gallery = Gallery([replace(face, floor=floor, floor_rise=rise), *others])
    gallery.apply(photos.exemplars())
    gallery.refresh()
    return gallery


def decide(gallery: Gallery, queries: Labelled, learns: bool) -> Iterator[Decision]:
    sightings = queries.sightings()
    for start in range(0, len(sightings), BATCH):
        batch = sightings[start : start + BATCH]
        decisions = gallery.identify(batch, top_k=1, sources=["site"] * len(batch) * learns)
        yield from decisions
        for row, (seen, decision) in enumerate(zip(batch, decisions, strict=True), start):
            if learns and decision.admission.admit:
                kept, outdated = seen.only(decision.admission.channels), decision.admission.outdated
                lesson = Exemplar(
                    f"a{row}", decision.matched, kept.vectors, "admitted", kept.quality
                )
                gallery.apply([lesson], [id for id, _ in outdated])
        if gallery.staleness() is not Staleness.FRESH:
            gallery.refresh()


def stream(split: Split, pack: str, share: float, seed: int) -> Stream:
    """A pack with times is learnt from, in their order."""
    rng, everyone = np.random.default_rng(seed), split.gallery.people
    people = rng.permutation(everyone)[: int(share * len(everyone))].tolist()
    bad = people[: int(SPOILT * len(people))] if seed % 2 and pack == "site" else []
    spoilt = {person: BAD_PHOTOS[(n + seed) % len(BAD_PHOTOS)] for n, person in enumerate(bad)}
    photos = split.gallery.take(np.isin(split.gallery.identity, people))
    split = with_bad_photos(Split(photos, split.queries), spoilt, rng)
    gallery = enrol(split.gallery, pack)
    queries = split.queries.take(np.argsort(split.queries.columns["seconds"], kind="stable"))
    seconds, cameras = (queries.columns[name].tolist() for name in ("seconds", "camera"))
    looks = [
        Look(
            str(n), n + 1, seconds[n], str(cameras[n]), each.matched, each.rarity, each.face_quality
        )
        for n, each in enumerate(decide(gallery, queries, learns=any(seconds)))
    ]
    enrolled = {id: Enrolled(Label(id, None), 0, gallery.is_weakly_enrolled(id)) for id in people}
    return Stream(looks, queries.identity.tolist(), enrolled, spoilt)


def as_visits(seen: Stream) -> Stream:
    """A person's looks of one day are one track, and each is held to its share of the target."""
    looks, numbers, named = [], Counter[str](), set()
    for look, who in zip(seen.looks, seen.truth, strict=True):
        visit = f"{who} {look.captured_at // DAY}"
        numbers[visit] += 1
        bar = -ndtri(TARGET * share_of(numbers[visit]))
        names = bool(look.person) and visit not in named and look.rarity >= bar
        named |= {visit} if names else set()
        looks.append(look._replace(camera="door", visit_id=visit, named_visit=names))
    return replace(seen, looks=looks)


def thinned(seen: Stream, share: float, seed: int) -> Stream:
    strangers = np.random.default_rng(seed).permutation(sorted({*seen.truth} - {*seen.people}))
    kept = {*seen.people, *strangers[: int(share * len(strangers))].tolist()}
    rows = [row for row, who in enumerate(seen.truth) if who in kept]
    return replace(seen, looks=[seen.looks[n] for n in rows], truth=[seen.truth[n] for n in rows])


def report_on(seen: Stream) -> Report:
    facts = {"people": seen.people, "enrolled": len(seen.people), "target_fpir": TARGET}
    return compose(Records(since=0, until=len(seen.looks), looks=seen.looks, **facts))


def true_errors(seen: Stream, camera: str | None = None) -> tuple[float, int]:
    """The miss rate, and the number of false accepts."""
    names: dict[tuple[str, str], str | None] = {}
    for look, who in zip(seen.looks, seen.truth, strict=True):
        if camera in (None, look.camera):
            key, person = (look.visit_id or look.id, who), look.person
            names[key] = names.get(key) or (
                person if look.named_visit or not look.visit_id else None
            )
    missed = [name != who for (_, who), name in names.items() if who in seen.people]
    return np.mean(missed), sum(
        bool(name) for (_, who), name in names.items() if who not in seen.people
    )


def holds(interval: Estimate, truth: float) -> bool:
    return interval.low <= round(truth, 4) <= interval.high


def sites(packs: list[Path], seeds: int) -> Iterator[tuple[str, int, Stream]]:
    for path in packs:
        split = Split.of(load_pack(path))
        for share, seed in product(ENROLLED, range(seeds)):
            yield path.stem, seed, stream(split, path.stem, share, seed)


def show(found: Iterator[tuple[str, int, Stream]]) -> None:
    rows, listed = defaultdict(list), defaultdict(list)
    for pack, seed, whole in found:
        forms = {pack: whole} | ({"site, as tracks": as_visits(whole)} if pack == "site" else {})
        for (name, form), share in product(forms.items(), STRANGERS):
            seen = thinned(form, share, seed)
            report = report_on(seen)
            rows[name].append((report, *true_errors(seen)))
            for camera in report.cameras if name == "site" else ():
                rows["site, by camera"].append((camera, *true_errors(seen, camera.camera)))
        singled = {person.id for person in report_on(whole).people}
        for person in whole.people:
            listed[whole.spoilt.get(person, f"own, in {pack}")].append(person in singled)
    show_table(
        ("Pack", "Sites", "Too few", "Missed", "Held", "Width", "Error", "False accepts held"),
        [(name, *summary(own)) for name, own in rows.items()],
    )
    shares = [(how, str(len(own)), f"{np.mean(own):.1%}") for how, own in sorted(listed.items())]
    show_table(("Photo", "People", "Singled out"), shares)


def summary(rows: list[tuple[Report, float, int]]) -> Iterator[str]:
    told = [row for row in rows if row[0].miss_rate]
    rates, truths = [report.miss_rate for report, *_ in told], np.array([row[1] for row in told])
    yield from (str(len(rows)), str(len(rows) - len(told)))
    yield f"{truths.min():.0%}–{truths.max():.0%}"
    yield f"{np.mean(list(map(holds, rates, truths))):.0%}"
    yield f"{100 * np.median([rate.high - rate.low for rate in rates]):.1f}"
    yield f"{100 * np.median(np.abs([rate.estimate for rate in rates] - truths)):.1f}"
    yield f"{np.mean([holds(report.false_accepts, wrong) for report, _, wrong in told]):.0%}"


def main(packs: list[Path], seeds: int = 4) -> None:
    show(sites(packs, seeds))


if __name__ == "__main__":
    typer.run(main)
