"""`dprime enroll`: add one person, or more photos of them."""

import json
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.display import AsJson, note, say, show_json
from app.cli.remarks import show_remarks, totals
from app.connection import Client
from app.importing.entries import photo_entries
from app.importing.files import require_files
from app.importing.sending import Outcome, send
from app.importing.sheet import read_date
from app.words import plain


@options.with_sample_options
def enroll(
    about: options.SampleOptions,
    identity: Annotated[str, typer.Argument(help="Your key for them, such as a badge number.")],
    paths: options.Paths,
    name: Annotated[str | None, typer.Option(help="Two people may share one.")] = None,
    consent: Annotated[str | None, typer.Option(help="How and when they agreed.")] = None,
    expires: Annotated[
        str | None, typer.Option(metavar="DATE", help="When to erase them, such as 2030-12-31.")
    ] = None,
    metadata: Annotated[
        str | None, typer.Option(metavar="JSON", help="An object to keep with them.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Enrol a person from photos or clips."""
    expires_at = expires and read_date(expires, None)
    fields: dict[str, Any] = {"identity": identity}
    fields |= options.given(name=name, consent=consent, expires_at=expires_at)
    fields |= {} if metadata is None else {"metadata": _object(metadata)}
    entries = photo_entries(require_files(paths), about.form, about.tracklet)

    outcome = Outcome()
    with Client.from_environment(on_wait=note) as client:
        for part in send(client, "/enroll", fields, entries):
            outcome.add(part)
    accepted = [reply for reply in outcome.replies if "id" in reply]
    if as_json:
        exemplars = [id for reply in accepted for id in reply["exemplars"]]
        id = accepted[0]["id"] if accepted else None
        show_json({"id": id, "identity": identity, "exemplars": exemplars, **outcome.summary()})
    else:
        show_remarks(outcome)
        if not accepted:
            say(f"Nothing was stored for {identity}.", "red")
        else:
            verb = "Enrolled" if accepted[0]["created"] else "Updated"
            say(f"{verb} {identity}: {totals(outcome)}.", "green")
    raise typer.Exit(0 if accepted else 1)


def _object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        advice = f'expected a JSON object such as {{"team": "ops"}}, got {plain(text)}'
        raise typer.BadParameter(advice, param_hint="--metadata")
    return value
