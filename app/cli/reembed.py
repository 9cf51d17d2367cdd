"""`dprime reembed`: add a channel or change its model, keeping ids and names."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.display import AsJson, note, progress, say, show_json, show_table
from app.cli.options import Data, PoolFile
from app.words import count, people
from models.errors import BadInput, Unavailable
from models.heads import slot_of

if TYPE_CHECKING:
    from app.backup.reembed import Forecast, Gap, Move


def reembed(
    pool: PoolFile = None,
    data: Data = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL", help="Erase a stored channel that the pool lacks."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Do the embedding, report, and store nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Go on even if some vectors cannot be replaced.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Move the gallery to this pool's models, and list who must be enrolled again."""
    from app.backup.reembed import Move, Reembedding
    from app.settings import load_settings
    from app.store.location import existing_database
    from workers.pipeline.embedder import Embedder

    settings = load_settings(data=data, pool=pool)
    with existing_database(settings.database, settings.database_timeout) as database:
        note("Loading the models…", style="")
        embedder = Embedder(settings.ingest)
        for warning in embedder.pool.warnings:
            note(warning)
        with database.read() as connection:
            move = Move.plan(connection, embedder.pool, drop or ())
        job = Reembedding(database, move)
        if job.due:
            with progress("Embedding", len(job.due)) as advance:
                job.embed(embedder.embed_many, advance)
        forecast = job.forecast()
        if not as_json:
            _show(move, forecast)

        has_work = bool(move.added or move.obsolete or forecast.embedded)
        if applies := has_work and not dry_run:
            if (forecast.stripped or forecast.non_members) and not yes:
                _confirm(forecast, can_ask=sys.stdin.isatty() and not as_json)
            job.commit()
            try:
                database.scrub()
            except Unavailable as pending:
                note(pending.detail)

    if as_json:
        show_json(_report(move, forecast) | {"applied": applies})
    elif applies:
        say("Done. Restart the service, and any workers, with this pool.", "green")
    else:
        say("Nothing was changed." if has_work else "The gallery already fits this pool.")


def _confirm(forecast: "Forecast", can_ask: bool) -> None:
    loss = (
        f"{count(forecast.stripped, 'exemplar')} and "
        f"{count(forecast.non_members, 'non-member sample')} would lose vectors for good."
    )
    if not (can_ask and typer.confirm(f"{loss} Go on?")):
        raise BadInput(
            "not_confirmed",
            f"{loss} Nothing was changed. Keep a copy with `dprime export`, then pass --yes.",
        )


def _report(move: "Move", forecast: "Forecast") -> dict[str, Any]:
    counts = {name: value for name, value in vars(forecast).items() if name != "gaps"}
    again = [
        {"id": gap.person.id, "identity": gap.person.identity, "name": gap.person.name}
        | {"can_match": gap.can_match, "lacks": gap.lacks, "reason": gap.reason}
        for gap in forecast.gaps
    ]
    names = {"added": move.added, "changed": move.changed, "dropped": sorted(move.dropped)}
    return {**names, **counts, "enroll_again": again}


def _show(move: "Move", forecast: "Forecast") -> None:
    replaced = {slot_of(name): move.stored[name] for name in move.changed}
    for slot, channel in {slot_of(c.name): c for c in move.pool.channels}.items():
        if channel.name in move.added:
            say(f"{slot}: added, with {channel.backbone}.")
        elif slot in replaced:
            before = replaced[slot].backbone
            after = "another model" if channel.backbone == before else channel.backbone
            say(f"{slot}: from {before} to {after}. {channel.note}".strip())
    for name in move.unused:
        fate = "dropped" if name in move.dropped else "kept, but not searched (see --drop)"
        say(f"{name}: not in the pool; {fate}.")

    say(f"Exemplars embedded again from their sources or kept crops: {forecast.embedded:,}.")
    if forecast.stripped:
        say(f"Exemplars that lose a channel: {forecast.stripped:,} ({forecast.removed:,} removed).")
    if forecast.non_members:
        say(
            f"Non-member samples that lose a channel: {forecast.non_members:,}. "
            "Send them again with `dprime calibrate --clear`.",
            "yellow",
        )
    if forecast.gaps:
        say(f"{people(len(forecast.gaps))} must be enrolled again:", "yellow")
        show_table(("Identity", "Name", "Lacks", "Why", "Until then"), map(_row, forecast.gaps))


def _row(gap: "Gap") -> tuple[str | None, ...]:
    meanwhile = "still matches" if gap.can_match else "cannot match"
    return gap.person.identity, gap.person.name, ", ".join(gap.lacks), gap.reason, meanwhile
