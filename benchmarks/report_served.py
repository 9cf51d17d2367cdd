"""The report of a real server beside the truth, after a pack's queries in their order of time.

python -m benchmarks.report_served PACK [--seed 0] [--bad 12]

The pack needs `face`, `body`, `camera` and `seconds`. It is sent twice: each sighting by itself,
and with a person's sightings of one day as one track.
"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import typer

from app.cli.display import say, show_table
from app.evaluation.pack import load_pack
from app.evaluation.samples import Split
from app.settings import DAY
from benchmarks.over_http import samples_of
from benchmarks.report_coverage import BAD_PHOTOS, with_bad_photos
from benchmarks.site_stream import enrolled_site
from dprime_client.contract.report import Estimate, Report


@dataclass(frozen=True)
class Outcome:
    report: Report
    miss_rate: float
    false_accepts: int


def spoil(split: Split, count: int, seed: int) -> tuple[Split, dict[str, str]]:
    """Also who got a bad photo, and of which kind."""
    rng = np.random.default_rng(seed)
    chosen = rng.permutation(split.gallery.people)[:count].tolist()
    spoilt = {person: BAD_PHOTOS[n % len(BAD_PHOTOS)] for n, person in enumerate(chosen)}
    return with_bad_photos(split, spoilt, rng), spoilt


def serve(split: Split, as_tracks: bool) -> Outcome:
    members = split.gallery.people.tolist()
    queries = split.queries.take(np.argsort(split.queries.columns["seconds"], kind="stable"))
    columns = (queries.columns[name].tolist() for name in ("seconds", "camera"))
    rows = zip(samples_of(queries), queries.identity.tolist(), *columns, strict=True)
    began = time.time() - queries.columns["seconds"].max()
    names: dict[tuple[str, object], str | None] = {}
    with enrolled_site(split.gallery) as client:
        for sample, who, seconds, camera in rows:
            options: dict[str, Any] = {"camera": str(camera), "captured_at": began + seconds}
            if as_tracks:
                options |= {"camera": "door", "track_id": f"{who} {seconds // DAY}"}
            [result] = client.identify(sample, per_visit=as_tracks, **options)
            visit = result.visit or result
            names[who, visit.id if as_tracks else result.event_id] = visit.identity
        report = client.report.get()
    missed = [name != who for (who, _), name in names.items() if who in members]
    wrong = sum(name is not None for (who, _), name in names.items() if who not in members)
    return Outcome(report, float(np.mean(missed)), wrong)


def ranged(estimate: Estimate, form: str) -> str:
    return f"{estimate.estimate:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def main(pack: Path, seed: int = 0, bad: int = 12) -> None:
    split, spoilt = spoil(Split.of(load_pack(pack)), bad, seed)
    for title, as_tracks in (("Sightings", False), ("Tracks", True)):
        report, miss_rate, false_accepts = vars(serve(split, as_tracks)).values()
        listed = [spoilt.get(person.identity, "their own") for person in report.people]
        given = [*spoilt.values(), *["their own"] * (report.enrolled - len(spoilt))]
        rows = [
            ("Misses", f"{miss_rate:.1%}", ranged(report.miss_rate, ".1%")),
            ("False accepts", str(false_accepts), ranged(report.false_accepts, ".0f")),
            *(
                (f"Photo: {how}", given.count(how), listed.count(how))
                for how in dict.fromkeys(given)
            ),
        ]
        show_table((title, "Truth", "Report"), rows)
        say(report.step.detail)


if __name__ == "__main__":
    typer.run(main)
