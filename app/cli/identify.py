"""`dprime identify`: ask who is in some photos or clips."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.connect import as_sent, connected
from app.cli.display import AsJson, progress, say, show_json, show_table
from app.importing.sending import REFUSED, box_text, sample_of
from app.intake.entries import photo_entries
from app.intake.files import require_files
from app.words import plain
from dprime_client.contract.results import Result

HEADER = ("File", "Decision", "Identity", "Name", "Score", "Threshold", "Where", "Reason")
QUICK = 3
"""So few files need no progress bar."""


@options.with_sample_options
def identify(
    about: options.SampleOptions,
    paths: options.Paths,
    admit: Annotated[
        bool,
        typer.Option("--admit", help="Let the sightings enrich the gallery, as a camera's do."),
    ] = False,
    top_k: Annotated[int, typer.Option(min=1, max=100, help="Candidates in the JSON.")] = 3,
    target_fpir: Annotated[
        float | None, typer.Option(help="A stricter rate of strangers than the service's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say who is in each photo or clip."""
    entries = photo_entries(require_files(paths, deep=True), about.form, about.tracklet)

    answers: list[dict[str, Any]] = []
    rows: list[tuple[Any, ...]] = []
    bar = progress("Identifying", len(entries), hidden=len(entries) <= QUICK)
    with connected() as client, bar as advance:
        for entry in entries:
            try:
                results = client.identify(
                    sample_of(entry), admit=admit, top_k=top_k, target_fpir=target_fpir
                )
            except REFUSED as error:
                problem = {"code": error.code, "detail": plain(error.detail)}
                answers.append({"file": entry.origin, "error": problem})
            else:
                answers.append({"file": entry.origin, "results": list(map(as_sent, results))})
                rows += _rows(entry.origin, results)
            advance(1)

    failed = [answer for answer in answers if "error" in answer]
    if as_json:
        show_json(answers)
    else:
        if rows:
            show_table(HEADER, rows)
        for answer in failed:
            say("Failed: {file} ({error[code]}). {error[detail]}".format(**answer), "red")
    raise typer.Exit(1 if failed else 0)


def _rows(file: str, results: list[Result]) -> Iterator[tuple[Any, ...]]:
    if not results:
        yield file, *[None] * (len(HEADER) - 2), "nobody found"
    for result in results:
        numbers = (None if n is None else f"{n:.3f}" for n in (result.score, result.threshold))
        who = result.identity, result.name
        yield file, result.decision, *who, *numbers, _where(result), _why(result)


def _where(result: Result) -> str | None:
    if result.seen:
        return "{:.1f}–{:.1f} s".format(*result.seen)
    return box_text(result.box) if result.box else None


def _why(result: Result) -> str:
    if result.reason == "unusable_sample" and result.missing:
        return f"unusable_sample: {', '.join(dict.fromkeys(result.missing.values()))}"
    return ": ".join(filter(None, [result.reason, result.note]))
