"""Results as tables of text, for the terminal and the report alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from app.evaluation.compare import ClosedSet
from app.evaluation.enrichment import ORDERS, BadgeStudy, Enrichment, Tally
from app.evaluation.metrics import Spread
from app.evaluation.results import Results
from app.evaluation.site import Rates
from app.evaluation.studies import ExemplarCounts, Permutation, Row
from app.gallery.rules import USABLE

CLOSED_SET = ["Rank-1", "mAP", "TAR@1%FAR"]
FNIR = "FNIR@1%FPIR"
LIVE = ["FPIR", "Missed", FNIR]


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: list[str]
    rows: list[list[str]]


def percent(value: float | Spread) -> str:
    if isinstance(value, Spread):
        deviation = "" if math.isnan(value.std) else f" ± {percent(value.std)}"
        return percent(value.mean) + deviation
    return "–" if math.isnan(value) else f"{100 * value:.1f}"


def summary(results: Results) -> str:
    return (
        f"{results.identities:,} identities with {results.exemplars:,} exemplars; "
        f"{results.queries:,} queries, {results.stranger_queries:,} of them of strangers. "
        f"Channels: {', '.join(results.channels)}. Rates are in percent."
    )


def _closed(figures: ClosedSet) -> list[str]:
    return [percent(value) for value in (figures.rank1, figures.mean_ap, figures.tar)]


def _live(rates: Rates[Spread]) -> list[str]:
    return [percent(value) for value in (rates.fpir, rates.miss, rates.fnir)]


def tables(results: Results) -> Iterator[Table]:
    yield Table(
        "Methods",
        f"FNIR is the mean and deviation over seeded 80% galleries, {results.trials} in all.",
        ["Method", *CLOSED_SET, FNIR],
        [[name, *_closed(found), percent(found.fnir)] for name, found in results.methods.items()],
    )
    if any(found.protocols for found in results.methods.values()):
        yield _protocols(results)
    if results.service:
        yield Table(
            "The service's own threshold",
            f"It is set from the gallery alone, for {100 * results.target_fpir:g}% FPIR. "
            "Query quality is used.",
            ["Method", *LIVE],
            [[name, *_live(rates)] for name, rates in results.service.items()],
        )
    yield from _studies(results)


def _protocols(results: Results) -> Table:
    first = next(iter(results.methods.values()))
    return Table(
        "Standard protocols",
        "Each ranks single exemplars, after the benchmark's exclusions.",
        ["Protocol", "Method", "Searches", "Rank-1", "mAP"],
        [
            [protocol, name, f"{found.queries:,}", percent(found.rank1), percent(found.mean_ap)]
            for protocol in first.protocols
            for name, figures in results.methods.items()
            for found in [figures.protocols[protocol]]
        ],
    )


def _studies(results: Results) -> Iterator[Table]:
    if results.calibration:
        yield Table(
            "Calibration",
            f"{FNIR} without and with each identity's tail.",
            ["Method", "Off", "On"],
            [[name, percent(c.off), percent(c.on)] for name, c in results.calibration.items()],
        )
    if results.permutation:
        yield _permutation(results.permutation)
    if results.exemplar_counts:
        yield _exemplar_counts(results.exemplar_counts)
    if results.alpha_and_tau:
        yield Table(
            "α and τ",
            "The paper's method. α = 0 gives equal weights.",
            ["α", "τ", *CLOSED_SET, FNIR],
            [
                [f"{s.alpha:g}", f"{s.tau:g}", *_closed(s), percent(s.fnir)]
                for s in results.alpha_and_tau
            ],
        )
    if results.separability:
        note = "The paper's Table A2: its method, with each identity's weights from these."
        yield _rows("Separability", note, "Measure", results.separability)
    taught = (
        "Each half of the people is tested with what the other half taught."
        if results.halved
        else "They learn from the other pack."
    )
    if results.query_fusion:
        note = f"Methods that learn, beside some that do not. {taught}"
        yield _rows("Query-conditioned fusion", note, "Method", results.query_fusion)
    if results.combinations:
        note = f"The paper's Table A1: ways to join QME's weights to an identity's. {taught}"
        yield _rows("Combination rules", note, "Rule", results.combinations)
    if results.admission_rules:
        yield _enrichment(results.admission_rules)
    if results.badge:
        yield _badge(results.badge)


def _rows(title: str, note: str, heading: str, rows: dict[str, Row]) -> Table:
    cells = [[name, *_closed(row), percent(row.fnir)] for name, row in rows.items()]
    return Table(title, note, [heading, *CLOSED_SET, FNIR], cells)


def _permutation(study: Permutation) -> Table:
    columns = list(zip(*(vars(each).values() for each in study.shuffled), strict=True))
    matched = [
        str(sum(value >= own for value in column))
        for own, column in zip(vars(study.own).values(), columns, strict=True)
    ]
    return Table(
        "Profile permutation",
        f"The paper's method, with weights dealt to other identities {len(study.shuffled)} times.",
        ["Weights", *CLOSED_SET],
        [
            ["own", *_closed(study.own)],
            ["equal", *_closed(study.equal)],
            ["shuffled", *(percent(Spread.of(column)) for column in columns)],
            ["shuffles as good as own", *matched],
        ],
    )


def _exemplar_counts(study: ExemplarCounts) -> Table:
    return Table(
        "Exemplars per identity",
        f"Rank-1 over paired draws, for the {study.people} people with enough exemplars.",
        ["Exemplars", *study.rank1[1]],
        [[str(count), *map(percent, row.values())] for count, row in study.rank1.items()],
    )


def _admitted(admissions: Tally) -> list[str]:
    return [f"{admissions.per_stream:.0f}", percent(admissions.right_share)]


def _enrichment(rules: dict[str, Enrichment]) -> Table:
    return Table(
        "Enrichment",
        f"Over {ORDERS} galleries and orders, half the queries are streamed and the rest tested.",
        ["Rule", "Admitted", "Right", *LIVE],
        [[name, *_admitted(e.admissions), *_live(e.rates)] for name, e in rules.items()],
    )


def _badge(study: BadgeStudy) -> Table:
    admitted, right = _admitted(study.admissions)
    return Table(
        "One badge photo each",
        f"A stream admits {admitted} sightings ({right}% right). After it, "
        f"{study.hidden_matched.mean:.0f} of {study.hidden_queries.mean:.0f} mated queries match "
        f"without {study.channel}. Of {study.colleagues} strangers with their own {study.channel} "
        f"and an admitted sighting's other vectors, {study.colleagues_accepted} are accepted. "
        f"That is from quality {USABLE}: a poorer {study.channel} cannot turn them away.",
        ["Queries", "Stream", *LIVE],
        [
            ["as they are", "before", *_live(study.before)],
            ["as they are", "after", *_live(study.after)],
            [f"without {study.channel}", "before", *_live(study.hidden_before)],
            [f"without {study.channel}", "after", *_live(study.hidden_after)],
        ],
    )
