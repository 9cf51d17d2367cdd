"""API keys. Only their digests are stored."""

import time

from sqlalchemy import Connection

from app.store import rows
from app.store.log import Write
from app.store.records import KeyRecord
from app.store.tables import keys, revoked_keys
from models.errors import DprimeError


class InvalidKey(DprimeError):
    status = 401

    def __init__(self) -> None:
        super().__init__("invalid_key", "This key is unknown or revoked. Ask an admin for one.")


def every(connection: Connection) -> list[KeyRecord]:
    return rows.records(connection, KeyRecord, keys.select().order_by(keys.c.created_at))


def add(write: Write, key: KeyRecord) -> None:
    write.connection.execute(keys.insert(), vars(key))
    write.log("keys")


def revoke(write: Write, key: KeyRecord) -> None:
    """Its name stays, for its events."""
    write.connection.execute(keys.delete().where(keys.c.id == key.id))
    row = {"id": key.id, "name": key.name, "revoked_at": time.time()}
    write.connection.execute(revoked_keys.insert(), row)
    write.log("keys")


def refuse_revoked(write: Write, ids: set[str]) -> None:
    """The write lock orders this with a revocation on any replica."""
    if ids and rows.exists(write.connection, revoked_keys, revoked_keys.c.id.in_(ids)):
        raise InvalidKey
