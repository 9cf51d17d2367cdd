"""What each backbone's module gives from its `load` function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from models.person import Embedding, Missing, Person
from models.pool import Channel


@dataclass(frozen=True, slots=True)
class Backbone:
    channel: Channel
    """The backbone's dimension, fingerprint and defaults. The pool file may override some."""
    embed: Callable[[Sequence[Person]], list[Embedding | Missing]]
    """One result for each person, pooled over their views."""
