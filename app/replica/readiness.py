"""Whether a replica may serve."""

from dataclasses import dataclass

from app.replica.event_buffer import CAPACITY, EventBuffer
from app.replica.mirror import Mirror
from app.store.database import CannotWrite, unavailable
from models.errors import Unavailable


@dataclass
class Readiness:
    mirror: Mirror
    events: EventBuffer
    max_lag: float

    def require_ready(self) -> None:
        """Raise `Unavailable` if a decision made now could be wrong, or go unrecorded."""
        if not (pool := self.mirror.pool).can_identify:
            advice = " ".join(pool.warnings) or "Add one that is not `supporting` to the pool."
            raise Unavailable("no_identifying_channel", f"No channel can identify people. {advice}")
        self.require_current()
        if self.events.is_refused:
            raise CannotWrite
        if self.events.delay > 2 * self.max_lag or self.events.pending >= CAPACITY:
            raise unavailable()

    def require_current(self) -> None:
        """A replica that is behind would miss erasures and revoked keys, so it stops serving."""
        mirror = self.mirror
        if mirror.is_broken:
            raise Unavailable(
                "replica_broken",
                "This replica failed to apply a change, and is loading the gallery afresh. "
                "If this lasts, read its log.",
            )
        if mirror.behind > self.max_lag:
            fault = mirror.fault or unavailable()
            raise Unavailable(fault.code, fault.detail)
