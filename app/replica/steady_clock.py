"""The time by which records are deleted. A wrong clock passes, but a deletion does not."""

import time
from collections import deque


class SteadyClock:
    """It follows the system's clock back at once, but forward only when a jump has lasted."""

    def __init__(self, patience: float, last_believed: float) -> None:
        """The time since `last_believed` counts as a jump, since nobody saw it pass."""
        self.patience = patience
        ticks = time.monotonic()
        self._offsets = deque([(ticks, last_believed - ticks)])
        """When each was seen, and how far the clock was from the ticks. The lowest comes first."""

    def now(self) -> float:
        ticks, offsets = time.monotonic(), self._offsets
        offset = time.time() - ticks
        while offsets and offsets[-1][1] >= offset:
            offsets.pop()
        offsets.append((ticks, offset))
        # One counts until the next has lasted, so a jump gains nothing from a gap in the readings.
        while len(offsets) > 1 and offsets[1][0] <= ticks - self.patience:
            offsets.popleft()
        return ticks + offsets[0][1]
