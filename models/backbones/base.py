"""What each backbone's module gives from its `load` function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from models.person import Embedding, Missing, Person
from models.pool import Channel

Embed = Callable[[Sequence[Person]], list[Embedding | Missing]]


@dataclass(frozen=True, slots=True)
class Backbone:
    channel: Channel
    """The backbone's dimension, fingerprint and defaults. The pool file may override some."""
    embed: Embed
    """One result for each person, pooled over their views."""
    trial: Embed | None = None
    """What is tried at load, where `embed` does slow work beside the network's."""
