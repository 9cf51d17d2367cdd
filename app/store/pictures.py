"""Pixels that are kept beside exemplars: thumbnails, and source files where a site opts in."""

import io
from collections.abc import Collection, Sequence
from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, select, text

from app.store import rows
from app.store.log import Write
from app.store.tables import exemplars, sources, thumbnails
from models.sample import Box, Sample

_TRUSTED = exemplars.c.source != "admitted"
# As text, so that it is the partial index's own condition in both databases.
_CAN_EXPIRE = text("NOT is_reference")


def expired(now: float) -> ColumnElement[bool]:
    return and_(_CAN_EXPIRE, thumbnails.c.expires_at <= now)


def add_thumbnail(write: Write, exemplar_id: str, jpeg: bytes | None, expires_at: float) -> None:
    if jpeg is not None:
        row = {"exemplar_id": exemplar_id, "jpeg": jpeg, "expires_at": expires_at}
        write.connection.execute(thumbnails.insert(), row)
        owner = select(exemplars.c.identity_id).where(exemplars.c.id == exemplar_id, _TRUSTED)
        choose_references(write, write.connection.scalars(owner).all())


def choose_references(write: Write, identity_ids: Collection[str] | None = None) -> None:
    """One thumbnail of each of these people, or of everyone, lasts as long as its exemplar.

    It is the newest that was enrolled, or failing that confirmed. Reviews are compared with it.
    """
    if identity_ids is not None and not identity_ids:
        return
    whose = [] if identity_ids is None else [exemplars.c.identity_id.in_(identity_ids)]
    best_first = (exemplars.c.source == "enrolled").desc(), exemplars.c.created_at.desc()
    place = func.row_number().over(
        partition_by=exemplars.c.identity_id, order_by=(*best_first, exemplars.c.id)
    )
    ranked = select(exemplars.c.id, thumbnails.c.is_reference, place).join(thumbnails)
    changed = [
        {"exemplar": id, "is_reference": place == 1}
        for id, is_reference, place in write.connection.execute(ranked.where(_TRUSTED, *whose))
        if is_reference != (place == 1)
    ]
    if changed:
        which = thumbnails.c.exemplar_id == bindparam("exemplar")
        write.connection.execute(thumbnails.update().where(which), changed)


def thumbnail(connection: Connection, exemplar_id: str, now: float) -> bytes | None:
    live = thumbnails.c.exemplar_id == exemplar_id, ~expired(now)
    return connection.scalar(select(thumbnails.c.jpeg).where(*live))


def with_thumbnails(
    connection: Connection, identity_ids: Sequence[str], now: float
) -> dict[str, list[str]]:
    """Each identity's exemplars that have a thumbnail: the reference, then the oldest first."""
    query = (
        select(exemplars.c.identity_id, exemplars.c.id)
        .join(thumbnails)
        .where(exemplars.c.identity_id.in_(identity_ids), ~expired(now))
        .order_by(thumbnails.c.is_reference.desc(), exemplars.c.created_at)
    )
    found: dict[str, list[str]] = {id: [] for id in identity_ids}
    for identity_id, exemplar_id in connection.execute(query):
        found[identity_id].append(exemplar_id)
    return found


def add_source(write: Write, exemplar_id: str, sample: Sample) -> None:
    layout = {
        "frames": [len(file) for file in sample.frames],
        "silhouettes": [len(file) for file in sample.silhouettes],
        "framing": sample.framing,
        "modality": sample.modality,
        "box": sample.box and asdict(sample.box),
    }
    files = b"".join(sample.frames + sample.silhouettes)
    row = {"exemplar_id": exemplar_id, "layout": layout, "files": files}
    write.connection.execute(sources.insert(), row)


def has_source(connection: Connection, exemplar_id: str) -> bool:
    return rows.exists(connection, sources, sources.c.exemplar_id == exemplar_id)


def source(connection: Connection, exemplar_id: str) -> Sample | None:
    """The sample that an exemplar was embedded from."""
    query = select(sources.c.layout, sources.c.files).where(sources.c.exemplar_id == exemplar_id)
    row = connection.execute(query).first()
    if row is None:
        return None
    layout, files = row.layout, io.BytesIO(row.files)
    return Sample(
        frames=tuple(files.read(size) for size in layout["frames"]),
        silhouettes=tuple(files.read(size) for size in layout["silhouettes"]),
        framing=layout["framing"],
        modality=layout["modality"],
        box=Box(**layout["box"]) if layout["box"] else None,
    )
