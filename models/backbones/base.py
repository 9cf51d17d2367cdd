"""What each backbone's module gives from its `load` function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from models.heads import suits
from models.person import Embedding, Missing, Person
from models.pool import Channel
from models.sample import Modality

Embed = Callable[[Sequence[Person]], list[Embedding | Missing]]
Results = dict[str, Embedding | Missing]


@dataclass(frozen=True, slots=True)
class Backbone:
    channel: Channel
    """The backbone's dimension, fingerprint and defaults. The pool file may override some."""
    embed: Embed
    """One result for each person, pooled over their views."""
    trial: Embed | None = None
    """What is tried at load, where `embed` does slow work beside the network's."""
    heads: tuple[str, ...] = ()
    """STFER's, where each is a channel of its own."""

    @property
    def channels(self) -> list[Channel]:
        one = self.channel
        heads = [replace(one, name=f"{one.name}.{head}") for head in self.heads]
        return [replace(c, max_age=None) if c.term == "long" else c for c in heads] or [one]

    def by_channel(self, result: Embedding | Missing, modality: Modality) -> Results:
        """What `embed` gave for one person, under the names of the channels that they have."""
        name = self.channel.name
        if not self.heads:
            return {name: result}
        return {
            f"{name}.{head}": (
                replace(result, vector=result.vector[row])
                if isinstance(result, Embedding)
                else result
            )
            for row, head in enumerate(self.heads)
            if suits(head, modality)
        }
