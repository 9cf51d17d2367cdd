"""Whether a replica may serve."""

from dataclasses import dataclass

from app.replica.event_buffer import CAPACITY, EventBuffer
from app.replica.mirror import Mirror
from app.store.database import unavailable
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
        if self.events.pending >= CAPACITY:
            raise unavailable()

    def require_current(self) -> None:
        """A replica that is cut off would miss erasures and revoked keys, so it stops serving."""
        if self.mirror.behind > self.max_lag:
            fault = self.mirror.fault or unavailable()
            raise Unavailable(fault.code, fault.detail)
