"""`dprime enroll`: add one person, or more photos of them."""

import json
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.connect import connected
from app.cli.display import AsJson, say, show_json
from app.cli.remarks import show_remarks, totals
from app.importing.enrolling import send_alone
from app.importing.sending import Outcome
from app.intake.dates import read_date
from app.intake.entries import Enrollee, photo_entries
from app.intake.files import require_files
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
    facts: dict[str, Any] = options.given(name=name, consent=consent, expires_at=expires_at)
    facts |= {} if metadata is None else {"metadata": _object(metadata)}
    entries = photo_entries(require_files(paths), about.form, about.tracklet)

    outcome = Outcome()
    with connected() as client:
        for part in send_alone(client, Enrollee(identity, facts, entries)):
            outcome.add(part)
    accepted = outcome.replies
    if as_json:
        exemplars = [id for reply in accepted for id in reply.exemplars]
        id = accepted[0].id if accepted else None
        show_json({"id": id, "identity": identity, "exemplars": exemplars, **outcome.summary()})
    else:
        show_remarks(outcome)
        if not accepted:
            say(f"Nothing was stored for {identity}.", "red")
        else:
            verb = "Enrolled" if accepted[0].created else "Updated"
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
