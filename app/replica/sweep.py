"""Removing whatever has outlived its time. Every replica may do this: the first one wins."""

import time

from sqlalchemy import Connection

from app.service.admission import next_expiry
from app.service.core import Service
from app.settings import DAY
from app.store import exemplars, expiry, identities, log
from app.store.log import Write
from app.store.records import EventRecord


async def sweep(service: Service) -> None:
    now = time.time()
    if await service.storage.read(_anything_due, service, now):
        erased, deleted = await service.change(_remove_due, service, now)
        for id in erased:
            service.audit.add(EventRecord(kind="erase", identity_id=id, reason="expired"))
        service.storage.needs_scrub |= deleted
    if service.storage.needs_scrub:
        await service.storage.scrub()


def _oldest_event(service: Service, now: float) -> float:
    return now - service.settings.event_days * DAY


def _anything_due(connection: Connection, service: Service, now: float) -> bool:
    """Asked first, so that an idle service neither locks nor writes."""
    return bool(
        identities.expired(connection, now)
        or exemplars.expiring(connection, now)
        or expiry.due(connection, now, _oldest_event(service, now))
        or log.length(connection) > 2 * service.settings.log_length
    )


def _remove_due(write: Write, service: Service, now: float) -> tuple[list[str], bool]:
    """Return who was erased, and whether any personal data went."""
    erased = identities.expired(write.connection, now)
    for id in erased:
        identities.erase(write, id)
    aged = _age_admissions(write, service, now)
    deleted = expiry.delete_due(write, now, _oldest_event(service, now))
    log.prune(write, keep=service.settings.log_length)
    return erased, bool(erased) or aged or deleted


def _age_admissions(write: Write, service: Service, now: float) -> bool:
    """Drop admitted vectors that are past their channel's `max_age`, such as yesterday's coat."""
    due = exemplars.expiring(write.connection, now)
    for exemplar in due:
        kept = {
            name: vector
            for name, vector in exemplar.vectors.items()
            if (end := next_expiry(service, [name], exemplar.created_at)) is None or end > now
        }
        if kept:
            expires_at = next_expiry(service, kept, exemplar.created_at)
            exemplars.set_vectors(write, exemplar.id, kept, exemplar.quality, expires_at)
        else:
            exemplars.remove(write, [exemplar.id])
    return bool(due)
