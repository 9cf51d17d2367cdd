"""STFER's six scenarios, and which of them a comparison takes.

Served at any time, each head is a channel, such as `stfer.day-short`. A sighting has the heads of
its own modality and the all-day ones, and short-term vectors expire. So the first head of
`PREFERRED` that two sides share is the one for their modalities and the time between them.
"""

from dprime_client.contract.common import Modality

TIMES = ("day", "night", "all-day")
TERMS = ("short", "long")
HEADS = tuple(f"{time}-{term}" for time in TIMES for term in TERMS)
"""In the order of their tokens."""
PREFERRED = tuple(f"{time}-{term}" for term in TERMS for time in TIMES)
DEFAULT_HEAD = "all-day-long"
ANY_TIME = "any-time"
"""In place of one head: each comparison takes the one that suits it."""


def suits(head: str, modality: Modality) -> bool:
    return not head.startswith("day-" if modality == "infrared" else "night-")


def slot_of(channel: str) -> str:
    """The `[channels.NAME]` of the pool file that a channel comes from. No NAME has a dot."""
    return channel.partition(".")[0]
