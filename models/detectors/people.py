"""What every person detector gives."""

from dataclasses import dataclass
from typing import Protocol

from models.person import Image
from models.sample import Box


@dataclass(frozen=True, slots=True)
class Detection:
    box: Box
    score: float
    """From 0 to 1, on the detector's own scale."""
    sure: bool
    """Enough to say that someone is there. A doubtful box may only continue a track."""


class PersonDetector(Protocol):
    name: str
    pause: float
    """The least seconds between two looks at video that its cost allows."""

    def scan(self, image: Image) -> list[Detection]:
        """Sure and doubtful boxes, within the picture, best first."""

    def detect(self, image: Image) -> list[Box]:
        """The sure boxes, best first."""
        return [found.box for found in self.scan(image) if found.sure]
