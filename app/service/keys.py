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
from dprime_client.contract.events import EventKind, NamedKeyDetails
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

    def require(self, digest: str) -> KeyRecord:
        if (key := self.find(digest)) is None:
            raise keys.InvalidKey
        return key

    def create_for_watcher(self) -> str:
        """The secret of a device key that only this process knows, for the watcher that it runs."""
        key, secret = _mint("built-in watcher", "device")
        self._unstored[key.digest] = replace(key, id="built-in-watcher")
        return secret

    async def page(self) -> Page[Key]:
        items = [Key(**vars(key)) for key in await self._database.read(keys.every)]
        return Page[Key](items=items, total=len(items))

    async def create(self, key_id: str, name: str, role: Role, camera: str | None) -> NewKey:
        key, secret = _mint(name, role, camera)
        await self._writer.change(_add, key, key_id)
        return NewKey(**vars(key), key=secret)

    async def create_first(self) -> str | None:
        """Make an admin key if there is none, and return its secret."""
        key, secret = _mint("first admin key", "admin")

        def add(write: Write) -> bool:
            needed = not any(other.role == "admin" for other in keys.every(write.connection))
            if needed:
                _add(write, key)
            return needed

        return secret if not self._has_admin and await self._writer.change(add) else None

    async def revoke(self, key_id: str, id: str) -> None:
        def remove(write: Write) -> None:
            stored = {key.id: key for key in keys.every(write.connection)}
            if id not in stored:
                raise NotFound("key", "GET /keys lists those that can be revoked.")
            admins = [key.id for key in stored.values() if key.role == "admin"]
            if admins == [id] and not self._has_admin:
                advice = "This is the only admin key. Create another first."
                raise Conflict("last_admin_key", advice)
            # First, since a key may revoke itself.
            events.record(write, _event("revoke_key", stored[id], key_id))
            keys.revoke(write, stored[id])

        await self._writer.change(remove)


def recover(write: Write) -> NewKey:
    """A new admin key, for someone who has none but can open the database."""
    key, secret = _mint("recovered admin key", "admin")
    _add(write, key, reason="recovered")
    return NewKey(**vars(key), key=secret)


def digest_key(secret: str) -> str:
    """A generated key has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _mint(name: str, role: Role, camera: str | None = None) -> tuple[KeyRecord, str]:
    """A record to store, and the secret, which is shown once."""
    secret = f"dp_{secrets.token_urlsafe(32)}"
    return KeyRecord(name=name, role=role, digest=digest_key(secret), camera=camera), secret


def _add(write: Write, key: KeyRecord, actor: str | None = None, reason: str | None = None) -> None:
    keys.add(write, key)
    events.record(write, _event("create_key", key, actor, reason))


def _event(
    kind: EventKind, key: KeyRecord, actor: str | None = None, reason: str | None = None
) -> EventRecord:
    details = NamedKeyDetails(key_id=key.id, role=key.role, name=key.name)
    return EventRecord(kind=kind, key_id=actor, reason=reason, details=details)
