"""`dprime calibrate`: set the threshold by how real strangers score at this site."""

from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli import options
from app.cli.connect import as_sent, connected
from app.cli.display import AsJson, progress, say, show_json, show_table
from app.cli.remarks import show_remarks, totals
from app.importing.sending import Outcome, send
from app.importing.sources import is_pack, read_strangers
from app.intake.entries import Entry, photo_entries
from app.intake.files import require_files
from app.words import count
from dprime_client import BadRequest
from dprime_client.writing import id_segment
from models.errors import BadInput

SHOWN = 20


def calibrate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Photos, clips, folders or packs. None shows the state."),
    ] = None,
    clear: Annotated[
        bool, typer.Option("--clear", help="First erase the non-members that are stored.")
    ] = False,
    remove: Annotated[
        list[str] | None, typer.Option(help="First erase the sample with this id. Repeatable.")
    ] = None,
    list_matches: Annotated[
        bool, typer.Option("--list", help="Show the samples that match an enrolled person.")
    ] = False,
    framing: options.FramingOption = None,
    modality: options.ModalityOption = None,
    as_json: AsJson = False,
) -> None:
    """Add samples of people who are known not to be enrolled."""
    entries = _entries(paths or [], options.given(framing=framing, modality=modality))
    doomed = [_checked(id) for id in remove or ()]
    outcome = Outcome()
    with connected() as client:
        before = as_sent(client.calibration.get())
        if clear:
            client.calibration.clear()
        for id in doomed:
            client.calibration.remove(id)
        if entries:
            with progress("Calibrating", len(entries)) as advance:
                for part in send(client.calibration.add, entries):
                    outcome.add(part)
                    advance(len(part))
        state = as_sent(client.calibration.get()) | {"advice": client.profiles.get().warnings}
        if list_matches:
            state["matches"] = [as_sent(s) for s in client.calibration.list() if s.accepted_as]

    if as_json:
        show_json(state | outcome.summary())
    else:
        show_remarks(outcome, SHOWN)
        if entries:
            say(f"{totals(outcome)}.")
        _show_state(before, state)
    raise typer.Exit(1 if entries and not (outcome.stored or outcome.repeated) else 0)


def _checked(id: str) -> str:
    """Before anything is erased."""
    try:
        id_segment(id)
    except BadRequest:
        raise BadInput("bad_id", f"'{id}' is not the id of a sample. --list shows ids.") from None
    return id


def _entries(paths: list[Path], about: dict[str, str]) -> list[Entry]:
    entries = [entry for path in paths if is_pack(path) for entry in read_strangers(path)]
    if others := [path for path in paths if not is_pack(path)]:
        entries += photo_entries(require_files(others, deep=True), about, tracklet=False)
    return entries


def _show_state(before: dict[str, Any], state: dict[str, Any]) -> None:
    infrared = state["modalities"]["infrared"]
    say(f"Non-members: {count(state['total'], 'sample')}, {infrared:,} of them infrared.")
    if not state["calibrated"]:
        say("The gallery is too small to be calibrated. They will count once it has grown.")
    else:
        has_moved = before["calibrated"] and before["threshold"] != state["threshold"]
        earlier = f" (it was {before['threshold']:.3f})" if has_moved else ""
        say(f"Threshold: {state['threshold']:.3f}{earlier}.")
    if state["supported_fpir"] is not None:
        say(f"The lowest false-alarm rate that the data support: {state['supported_fpir']:.2%}.")
    for text in state["advice"]:
        say(text, "yellow")
    if matches := state.get("matches"):
        rows = [(each["id"], each["accepted_as"], each["created_at"]) for each in matches]
        show_table(("Sample", "Matches", "Added"), rows)
        say("If one shows that person, erase it with --remove SAMPLE.")
    elif matches is not None:
        say("No sample matches an enrolled person.")
