"""`dprime import`: enrol many people at once."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.connect import connected
from app.cli.display import AsJson, note, progress, show_json
from app.cli.import_display import (
    explain,
    outcome_json,
    preview_json,
    show_changes,
    show_outcome,
    show_preview,
    with_advice,
)
from app.cli.import_sync import erase_leavers, leavers_json, show_leavers, update_details
from app.cli.remarks import is_report, write_remarks
from app.importing.compreface import KEY_VARIABLE, is_address, open_compreface
from app.importing.enrolling import Enroller, groups
from app.importing.journal import Journal
from app.importing.sending import Outcome
from app.importing.sources import is_pack, read_pack
from app.intake import archive
from app.intake.columns import TITLES, Layout
from app.intake.comparison import Comparison, compare
from app.intake.entries import Enrollee, Entry, Intake
from app.intake.folders import Subfolders, read_folder
from app.intake.listed import Place
from app.intake.manifest import read_manifest
from app.intake.shelves import id_in, is_photo
from app.words import people
from dprime_client import Busy, Client, Unreachable
from dprime_client.contract.imports import DateOrder
from models.errors import BadInput, DprimeError, Unavailable

SHEET, ENROLLED = "For a sheet", "For people who are already enrolled"
RESUME = "Run the same command again to go on from here."


def bulk_import(
    source: Annotated[
        str,
        typer.Argument(
            help="A folder or ZIP of photos, a CSV or .xlsx sheet, an .npz pack, or the http(s) "
            f"address of a CompreFace whose key is in {KEY_VARIABLE}."
        ),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")
    ] = False,
    skipped: Annotated[
        Path, typer.Option(help="Where to list what was skipped, and why.", dir_okay=False)
    ] = Path("dprime-skipped.csv"),
    subfolders: Annotated[
        Subfolders, typer.Option(help="What folders inside a person's folder are.")
    ] = "skip",
    jobs: Annotated[int, typer.Option(min=1, max=32, help="Requests to send at a time.")] = 2,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=TITLE", help="A field's column.", rich_help_panel=SHEET),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="TITLE", help="Store a column as metadata.", rich_help_panel=SHEET),
    ] = None,
    root: Annotated[
        Path | None,
        typer.Option(
            "--root",
            "--photos",
            exists=True,
            help="The folder or ZIP that holds its photos.",
            show_default="its own folder",
            rich_help_panel=SHEET,
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Such as cp1251 or cp932.", rich_help_panel=SHEET)
    ] = None,
    dates: Annotated[
        DateOrder | None, typer.Option(help="How to read 01/02/2030.", rich_help_panel=SHEET)
    ] = None,
    worksheet: Annotated[
        str | None, typer.Option(help="Which of a workbook's to read.", rich_help_panel=SHEET)
    ] = None,
    keep_details: Annotated[
        bool,
        typer.Option("--keep-details", help="Only add their photos.", rich_help_panel=ENROLLED),
    ] = False,
    sync: Annotated[
        bool,
        typer.Option(
            "--sync", help="List the leavers: those not in the source.", rich_help_panel=ENROLLED
        ),
    ] = False,
    erase: Annotated[
        bool,
        typer.Option(
            "--erase-leavers", help="List them, ask, and erase them.", rich_help_panel=ENROLLED
        ),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask first.", rich_help_panel=ENROLLED)
    ] = False,
    max_leavers: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Erase nobody if there are more.",
            show_default="half of everyone",
            rich_help_panel=ENROLLED,
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Enrol everyone in HR's files, a pack or CompreFace. It can be stopped and rerun."""
    layout = Layout(_columns(column or []), keep or (), encoding, dates, worksheet)
    sync = sync or erase
    with ExitStack() as stack:
        intake, origin = _read(stack, source, layout, root, subfolders)
        if not (intake.people or intake.skipped):
            raise BadInput("nothing_to_import", f"There is nobody in {origin}.")
        if dry_run:
            found = _compare_if_possible(intake, required=sync)
            explain(intake)
            if as_json:
                show_json(preview_json(intake, found) | leavers_json(found if sync else None))
            else:
                show_preview(intake, found, keep_details)
                show_leavers(found if sync else None)
            raise typer.Exit(0 if intake.people or (found and found.known) else 1)
        if skipped.exists() and not is_report(skipped):
            raise BadInput(
                "file_exists", f"{skipped} is another file. Choose a new --skipped path."
            )

        client = stack.enter_context(connected())
        # This also shows a wrong address, key or role before any upload.
        found = compare(intake, list(client.identities.list()))
        explain(intake)
        show_changes(found, keep_details)
        updated = update_details(client, intake, found, keep_details)
        outcome, enrolled = _run(client, intake, Journal(origin, client.url), jobs)
        report: dict[str, Any] = outcome_json(outcome, enrolled, updated)
        if not as_json:
            show_outcome(outcome, enrolled, updated)
        _list_remarks(skipped, outcome)
        try:
            if sync:
                report |= leavers_json(found)
                show_leavers(found, aside=as_json)
            if erase:
                erase_leavers(client, found, max_leavers, yes, report.setdefault("erased", []))
        finally:
            if as_json:
                show_json(report)
    has_only_details = found.known and not intake.people
    raise typer.Exit(0 if enrolled or has_only_details else 1)


def _read(
    stack: ExitStack, source: str, layout: Layout, root: Path | None, subfolders: Subfolders
) -> tuple[Intake, Path | str]:
    """Also where it is from. Photos are read as they are sent, so `stack` keeps it open."""
    if is_address(source):
        compreface = stack.enter_context(open_compreface(source))
        return compreface.read(), compreface.url
    path = Path(source)
    if not source or not os.access(path, os.R_OK):
        fault = f"'{source}' does not exist, or cannot be read. An address starts with http://."
        raise typer.BadParameter(fault, param_hint="SOURCE")

    def folder(path: Path) -> Place:
        return path if path.is_dir() else stack.enter_context(archive.opened(path))

    try:
        if path.is_dir() or archive.is_zip(path):
            return read_folder(folder(path), layout, subfolders), path
        if is_pack(path):
            return read_pack(path), path
        if path.suffix and is_photo(path):
            return Intake([Enrollee(id_in(path), {}, [Entry(source, (path,))])]), path
        return read_manifest(path, layout, [folder(root)] if root else ()), path
    except BadInput as error:
        raise with_advice(error) from None


def _columns(pairs: list[str]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        name, equals, title = pair.partition("=")
        if name not in TITLES or not equals:
            advice = f"expected FIELD=TITLE, where FIELD is one of {', '.join(TITLES)}"
            raise typer.BadParameter(advice, param_hint="--column")
        columns[name] = title
    return columns


def _compare_if_possible(intake: Intake, required: bool) -> Comparison | None:
    """A dry run needs no service, unless it is to list leavers."""
    try:
        with connected() as client:
            return compare(intake, list(client.identities.list()))
    except DprimeError as error:
        if required:
            raise
        note(f"Not compared with who is enrolled. {error.detail}", style="")
        return None


def _run(client: Client, intake: Intake, journal: Journal, jobs: int) -> tuple[Outcome, set[str]]:
    """Return what became of every sample, and who has at least one in the gallery."""
    if journal:
        note(f"Resuming: an earlier run finished {people(len(journal))}.", style="")
    whole, enrolled = Outcome(skipped=list(intake.skipped)), set()
    enroller = Enroller(client)

    def enrol(group: list[Enrollee]) -> list[Outcome]:
        marks = {person.identity: journal.mark(person) for person in group}
        outcomes, due = {}, []
        for person in group:
            if journal.is_done(client, person, marks[person.identity]):
                outcomes[person.identity] = Outcome(repeated=person.entries)
                advance(len(person.entries))
            else:
                due.append(person)
        for person, outcome in zip(due, enroller.send(due, advance), strict=True):
            journal.record(marks[person.identity], outcome)
            outcomes[person.identity] = outcome
        return [outcomes[person.identity] for person in group]

    threads = ThreadPoolExecutor(jobs)
    with progress("Importing", sum(len(person.entries) for person in intake.people)) as advance:
        try:
            outcomes = chain.from_iterable(threads.map(enrol, groups(intake.people)))
            for person, outcome in zip(intake.people, outcomes, strict=True):
                whole.add(outcome)
                if outcome.stored or outcome.repeated:
                    enrolled.add(person.identity)
        except (KeyboardInterrupt, Busy, Unreachable, Unavailable):
            note(f"Stopped after {people(len(enrolled))}. {RESUME}")
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    journal.delete()
    return whole, enrolled


def _list_remarks(path: Path, outcome: Outcome) -> None:
    if outcome.skipped or outcome.warnings:
        write_remarks(path, outcome.skipped, outcome.warnings)
        note(f"The whole list is in {path}.", style="")
    elif is_report(path):
        write_remarks(path, [], [])  # An earlier run's list is no longer true.
