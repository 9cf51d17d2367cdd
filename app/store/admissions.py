"""The limits on what enrichment keeps. The service and the evaluation both admit through here."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from app.store import exemplars, reviews
from app.store.log import Write
from app.store.records import ExemplarRecord, OwnedRecord, digest_of
from models.pool import Channel


class Declined(Exception):
    """Rolls the transaction back, which spares the disk."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


def claim(write: Write, what: tuple[str | None, ...], now: float, seconds: float) -> None:
    """Let something be given once, and not again for `seconds`."""
    digest = digest_of(repr(what).encode())
    if reviews.is_claimed(write.connection, digest, now):
        raise Declined("same_track")
    reviews.add_claim(write, digest, now + seconds)


@dataclass(frozen=True)
class Admissions:
    channels: Mapping[str, Channel]
    max_admitted: int
    track_seconds: float

    def add(
        self, write: Write, exemplar: ExemplarRecord, outdated: Collection[tuple[str, str]] = ()
    ) -> None:
        """Admit a sighting as of its `created_at`. The person's oldest admission may make way.

        So do the admitted vectors that `outdated` names, by exemplar and channel.
        """
        self.claim_track(write, exemplar, "admitted")
        if exemplars.with_digest(write.connection, exemplar.identity_id, exemplar.digest):
            raise Declined("duplicate")
        expires_at = self._next_expiry(exemplar.vectors, exemplar.created_at)
        exemplars.add(write, [replace(exemplar, source="admitted", expires_at=expires_at)])
        for earlier in (
            exemplars.of_identity(write.connection, exemplar.identity_id) if outdated else ()
        ):
            kept = [name for name in earlier.vectors if (earlier.id, name) not in outdated]
            if earlier.source == "admitted" and len(kept) < len(earlier.vectors):
                self._keep_only(write, earlier, kept)
        exemplars.evict(write, exemplar.identity_id, keep=self.max_admitted)

    def claim_track(self, write: Write, seen: OwnedRecord, purpose: str) -> None:
        """Trackers number their tracks for each camera, and start again in time."""
        if seen.track_id is None:
            return
        claim(write, (purpose, seen.camera, seen.track_id), seen.created_at, self.track_seconds)

    def expire(self, write: Write, now: float) -> bool:
        """Drop vectors that are past their channel's `max_age`, such as yesterday's coat."""
        due = exemplars.expiring(write.connection, now)
        for exemplar in due:
            ends = {
                name: self._next_expiry([name], exemplar.created_at) for name in exemplar.vectors
            }
            self._keep_only(
                write, exemplar, [k for k, end in ends.items() if end is None or end > now]
            )
        return bool(due)

    def _keep_only(self, write: Write, exemplar: ExemplarRecord, names: list[str]) -> None:
        if names:
            kept = {name: exemplar.vectors[name] for name in names}
            expires_at = self._next_expiry(kept, exemplar.created_at)
            exemplars.set_vectors(write, exemplar.id, kept, exemplar.quality, expires_at)
        else:
            exemplars.remove(write, [exemplar.id])

    def _next_expiry(self, names: Iterable[str], created_at: float) -> float | None:
        ages = [self.channels[name].max_age for name in names if name in self.channels]
        return min((created_at + age for age in ages if age is not None), default=None)
