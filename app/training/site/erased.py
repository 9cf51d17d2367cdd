"""A checkpoint cannot forget the people whom it learnt from. This tells when it should."""

from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from app.store import identities
from app.store.tables import events
from models.errors import SetupError
from models.pool_file import ChannelSpec
from models.stfer.weights import find_checkpoint, read_people
from models.weights import without_downloads


def learnt_from(spec: ChannelSpec, model_dir: Path | None) -> tuple[str, ...]:
    """Nobody, unless the channel has a site's own checkpoint. No model is loaded."""
    if spec.backbone != "stfer" or not spec.weights:
        return ()
    try:
        with without_downloads():
            return read_people(file) if (file := find_checkpoint(spec.weights, model_dir)) else ()
    except SetupError:  # Loading the channel reports it.
        return ()


def count_erased(connection: Connection, people: Sequence[str]) -> int:
    """Somebody who was merged into another is still here, as far as the events go back."""
    gone = set(people) - identities.labels(connection, people).keys()
    merges = select(events.c.details, events.c.identity_id).where(events.c.kind == "merge")
    into = {details["other_id"]: kept for details, kept in connection.execute(merges)}
    here = identities.labels(connection, {into[id] for id in gone if id in into})
    return sum(into.get(id) not in here for id in gone)
