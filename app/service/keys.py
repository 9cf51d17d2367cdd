"""Making, recognising and revoking API keys."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import replace

from pydantic import SecretStr

from app.replica.async_database import AsyncDatabase
from app.replica.mirror import Mirror
from app.replica.writer import Writer
from app.store import events, keys
from app.store.log import Write
from app.store.records import EventRecord, KeyRecord
from dprime_client.contract.common import Page
from dprime_client.contract.events import EventKind, KeyDetails
from dprime_client.contract.keys import Key, NewKey, Role
from models.errors import Conflict, NotFound


class Keys:
    def __init__(
        self,
        database: AsyncDatabase,
        mirror: Mirror,
        writer: Writer,
        environment: Mapping[Role, SecretStr | None],
    ) -> None:
        """The `environment`'s keys are never stored, so changing a variable revokes the old key."""
        self._database, self._mirror, self._writer = database, mirror, writer
        self._has_admin = environment["admin"] is not None
        given = [
            KeyRecord(
                id=f"environment-{role}",
                name=f"DPRIME_{role.upper()}_KEY",
                role=role,
                digest=digest_key(secret.get_secret_value()),
            )
            for role, secret in environment.items()
            if secret is not None
        ]
        self._unstored = {key.digest: key for key in given}

    def find(self, digest: str) -> KeyRecord | None:
        return self._unstored.get(digest) or self._mirror.keys.get(digest)

    def create_for_watcher(self) -> str:
        """The secret of a camera key that only this process knows, for the watcher that it runs."""
        key, secret = _mint("built-in watcher", "camera")
        self._unstored[key.digest] = replace(key, id="built-in-watcher")
        return secret

    async def page(self) -> Page[Key]:
        items = [Key(**vars(key)) for key in await self._database.read(keys.every)]
        return Page[Key](items=items, total=len(items))

    async def create(self, key_id: str, name: str, role: Role) -> NewKey:
        key, secret = _mint(name, role)
        await self._writer.change(keys.add, key)
        await self._writer.record(_event("create_key", key, key_id))
        return NewKey(**vars(key), key=secret)

    async def create_first(self) -> str | None:
        """Make an admin key if there is none, and return its secret."""
        key, secret = _mint("first admin key", "admin")

        def add(write: Write) -> bool:
            needed = not any(other.role == "admin" for other in keys.every(write.connection))
            if needed:
                keys.add(write, key)
            return needed

        if self._has_admin or not await self._writer.change(add):
            return None
        await self._writer.record(_event("create_key", key))
        return secret

    async def revoke(self, key_id: str, id: str) -> None:
        def remove(write: Write) -> KeyRecord:
            stored = {key.id: key for key in keys.every(write.connection)}
            if id not in stored:
                raise NotFound("key", "GET /keys lists those that can be revoked.")
            admins = [key.id for key in stored.values() if key.role == "admin"]
            if admins == [id] and not self._has_admin:
                advice = "This is the only admin key. Create another first."
                raise Conflict("last_admin_key", advice)
            keys.remove(write, id)
            return stored[id]

        await self._writer.record(_event("revoke_key", await self._writer.change(remove), key_id))


def recover(write: Write) -> NewKey:
    """A new admin key, for someone who has none but can open the database."""
    key, secret = _mint("recovered admin key", "admin")
    keys.add(write, key)
    events.append(write.connection, [_event("create_key", key, reason="recovered")])
    return NewKey(**vars(key), key=secret)


def digest_key(secret: str) -> str:
    """A generated key has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _mint(name: str, role: Role) -> tuple[KeyRecord, str]:
    """A record to store, and the secret, which is shown once."""
    secret = f"dp_{secrets.token_urlsafe(32)}"
    return KeyRecord(name=name, role=role, digest=digest_key(secret)), secret


def _event(
    kind: EventKind, key: KeyRecord, actor: str | None = None, reason: str | None = None
) -> EventRecord:
    details = KeyDetails(key_id=key.id, role=key.role)
    return EventRecord(kind=kind, key_id=actor, reason=reason, details=details)
