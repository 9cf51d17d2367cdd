"""`dprime identify`: ask who is in some photos or clips."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.display import AsJson, note, progress, say, show_json, show_table
from app.connection import Client
from app.importing.entries import Entry, photo_entries
from app.importing.files import require_files
from app.importing.sending import box_text, file_parts
from models.errors import BadInput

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
    form = about.form | {"admit": str(admit), "top_k": str(top_k)}
    form |= {} if target_fpir is None else {"target_fpir": str(target_fpir)}
    entries = photo_entries(require_files(paths, deep=True), form, about.tracklet)

    answers = []
    bar = progress("Identifying", len(entries), hidden=len(entries) <= QUICK)
    with Client.from_environment(on_wait=note) as client, bar as advance:
        for entry in entries:
            answers.append({"file": entry.origin, **_ask(client, entry)})
            advance(1)

    failed = [answer for answer in answers if "error" in answer]
    if as_json:
        show_json(answers)
    else:
        if rows := [row for answer in answers if "results" in answer for row in _rows(answer)]:
            show_table(HEADER, rows)
        for answer in failed:
            say("Failed: {file} ({error[code]}). {error[detail]}".format(**answer), "red")
    raise typer.Exit(1 if failed else 0)


def _ask(client: Client, entry: Entry) -> dict[str, Any]:
    try:
        return client.request("POST", "/identify", data=entry.options, files=file_parts([entry]))
    except BadInput as error:
        return {"error": {"code": error.code, "detail": error.detail}}


def _rows(answer: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    if not answer["results"]:
        yield answer["file"], *[None] * (len(HEADER) - 2), "nobody found"
    for result in answer["results"]:
        numbers = [result["score"], result["threshold"]]
        yield (
            answer["file"],
            result["decision"],
            result["identity"],
            result["name"],
            *(None if number is None else f"{number:.3f}" for number in numbers),
            _where(result),
            _why(result),
        )


def _where(result: dict[str, Any]) -> str | None:
    if result["seen"]:
        return "{:.1f}–{:.1f} s".format(*result["seen"])
    return result["box"] and box_text(result["box"])


def _why(result: dict[str, Any]) -> str:
    if result["reason"] == "unusable_sample" and result["missing"]:
        return f"unusable_sample: {', '.join(dict.fromkeys(result['missing'].values()))}"
    return ": ".join(filter(None, [result["reason"], result["note"]]))
