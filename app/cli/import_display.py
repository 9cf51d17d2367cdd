"""What `dprime import` says of its source, and of what became of it."""

from typing import Any

from app.cli.display import note, say, show_table
from app.cli.remarks import show_remarks, totals
from app.importing.sending import Outcome
from app.intake.comparison import Comparison
from app.intake.entries import Intake
from app.words import count, people
from models.errors import BadInput

SHOWN = 10
FOR_OPTION = {
    "columns": "Pass --column {field}=TITLE.",
    "dates": "Pass --dates dmy or --dates mdy.",
    "encoding": "Pass --encoding with the right one, such as cp1250, or save it as CSV UTF-8.",
    "worksheet": "Pass one of them as --worksheet.",
}
FOR_REASON = {
    "file_not_found": "If the photos are in another folder or a ZIP, pass --photos.",
    "other_worksheet": "Choose with --worksheet.",
    "subfolder": "If it is them, pass --subfolders photos or --subfolders tracklets.",
}
"""The readers serve the console too, and so do not speak of options."""


def with_advice(error: BadInput) -> BadInput:
    advice = FOR_OPTION.get(str(error.extra.get("option")), "")
    advice = advice.format(field=error.extra.get("field", "identity"))
    return BadInput(error.code, f"{error.detail} {advice}".strip())


def explain(intake: Intake) -> None:
    """How the source was understood, and which option would change that."""
    if sheet := intake.sheet:
        if sheet.example:
            note(f"Read as {sheet.encoding}, as in '{sheet.example}'. If wrong, pass --encoding.")
        if sheet.unused:
            note(f"Columns not used: {', '.join(sheet.unused)}. See --column and --keep.")
        if intake.without_photos and not intake.people:
            note(f"No photos were found. {FOR_REASON['file_not_found']}")
    for text in intake.notes:
        note(text)
    for remark in intake.skipped:
        remark.detail = f"{remark.detail} {FOR_REASON.get(remark.reason, '')}".strip()


def show_changes(found: Comparison, are_kept: bool) -> None:
    if found.changes:
        fate = "They are kept." if are_kept else "The source's replace them, unless --keep-details."
        note(f"Details of {people(len(found.changes))} differ from what is enrolled. {fate}")
    for identity, changes in found.changes.items():
        for change in changes:
            note(f"  {identity}, {change.field}: {change.old or 'none'} -> {change.new}", style="")


def show_preview(intake: Intake, found: Comparison | None, keep_details: bool) -> None:
    def status(identity: str) -> str:
        return "" if found is None else "enrolled" if identity in found.known else "new"

    show_table(
        ("Identity", "Name", "Expires", "Samples", "Status" if found else ""),
        [
            (
                p.identity,
                *map(p.facts.get, ("name", "expires_at")),
                len(p.entries),
                status(p.identity),
            )
            for p in intake.people
        ],
    )
    show_remarks(Outcome(skipped=intake.skipped))
    if found:
        show_changes(found, keep_details)
    samples = sum(len(person.entries) for person in intake.people)
    say(f"Would send {count(samples, 'sample')} of {people(len(intake.people))}.")


def preview_json(intake: Intake, found: Comparison | None) -> dict[str, Any]:
    listed = [
        {"identity": p.identity, **p.facts, "samples": [e.origin for e in p.entries]}
        for p in intake.people
    ]
    preview = {"people": listed, "skipped": [each.model_dump() for each in intake.skipped]}
    if found is None:
        return preview
    changes = [
        {"identity": identity, **change.model_dump()}
        for identity, own in found.changes.items()
        for change in own
    ]
    return preview | {"enrolled": list(found.known), "changes": changes}


def show_outcome(outcome: Outcome, enrolled: set[str], updated: list[str]) -> None:
    show_remarks(outcome, SHOWN)
    say(f"Imported {people(len(enrolled))}: {totals(outcome)}.", "green" if enrolled else "red")
    if updated:
        say(f"Changed the details of {people(len(updated))}.", "green")
    if left_out := _left_out(outcome, enrolled):
        names = ", ".join(left_out[:SHOWN]) + (", …" if left_out[SHOWN:] else "")
        say(f"Nothing was usable for {people(len(left_out))}: {names}", "red")


def outcome_json(outcome: Outcome, enrolled: set[str], updated: list[str]) -> dict[str, Any]:
    counts = {"people": len(enrolled), "left_out": _left_out(outcome, enrolled)}
    return counts | outcome.summary() | {"updated": updated}


def _left_out(outcome: Outcome, enrolled: set[str]) -> list[str]:
    return sorted({remark.identity for remark in outcome.skipped} - enrolled - {""})
