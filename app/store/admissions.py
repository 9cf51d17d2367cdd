"""The limits on what enrichment keeps. The service and the evaluation both admit through here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from app.store import exemplars, reviews
from app.store.ageing import aged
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
        exemplars.add(write, [aged(replace(exemplar, source="admitted"), self.channels)])
        for earlier in (
            exemplars.of_identity(write.connection, exemplar.identity_id) if outdated else ()
        ):
            kept = {k: v for k, v in earlier.vectors.items() if (earlier.id, k) not in outdated}
            if earlier.source == "admitted" and len(kept) < len(earlier.vectors):
                _save(write, aged(replace(earlier, vectors=kept), self.channels))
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
            _save(write, aged(exemplar, self.channels, now))
        return bool(due)


def _save(write: Write, left: ExemplarRecord) -> None:
    """A trusted exemplar stays even with no vector, since its source may be embedded again."""
    if left.vectors or left.source != "admitted":
        exemplars.set_vectors(write, left.id, left.vectors, left.quality, left.expires_at)
    else:
        exemplars.remove(write, [left.id])
