"""What the gallery asks of a fusion method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from app.fusion.samples import Bools, Floats, Ints, People, Rows, Samples
from models.pool import Channel


@dataclass(frozen=True)
class Probes(Rows):
    """Queries, with everything that does not depend on the candidate worked out."""

    samples: Samples
    weights: Floats
    """(Q, K) the query's side of Eq. 8. A channel that is missing or not in use has 0."""
    search: tuple[Floats, ...]
    """K arrays of (Q, dim) to look up in an index of `Entries`."""
    directions: tuple[Floats, ...]
    """K arrays of (Q, dim) to multiply raw exemplars by."""
    offsets: Floats
    """(Q, K) to subtract from those products."""
    centre: Floats
    spread: Floats
    """(Q, K) of the scores that the query would get, were it a stranger."""


@dataclass(frozen=True)
class Prepared(Rows):
    """Exemplars as one epoch sees them."""

    factors: Floats
    """(R, K, 2) numbers that are kept per row, so that scoring needs only the raw vectors."""
    weighted: tuple[Floats, ...]
    """K arrays of (R, dim), which add up to an identity's template."""


@dataclass(frozen=True)
class Entries:
    """What stands for some people in one channel's index."""

    owners: Ints
    """(E,) each one's position among the people."""
    vectors: Floats
    """(E, dim) unit rows."""


@dataclass(frozen=True)
class Indexed:
    """All that a search needs of exemplars, besides their raw vectors and people's profiles."""

    factors: Floats
    """As in `Prepared`."""
    entries: tuple[Entries, ...]


class Method(Protocol):
    """Gallery-wide statistics, frozen for an epoch, and the scoring that uses them."""

    stored: ClassVar[tuple[type, ...]]
    """The dataclass of `statistics`, and then those inside it."""
    least_holders: ClassVar[int]
    """How many people must hold a channel before the gallery gives it a scale."""
    is_normal: ClassVar[bool]
    """Whether strangers' fused scores are standard normal, so that the usual tail is known."""
    tail_trust: ClassVar[tuple[float, float]]
    """How much an identity's own tail mean and deviation count in Eq. 6. The paper has 1 and 1."""
    tail_limit: ClassVar[float]
    """Fused scores count in a tail only up to here, since a duplicate identity's have no bound."""
    scale_worth: ClassVar[float]
    """How far final scores can be taken for a normal's, as the `worth` of a curve's prior."""
    shortlist: ClassVar[int]
    """Index entries to fetch per channel."""

    def __init__(self, statistics: Any, cohort: People) -> None: ...

    @classmethod
    def fit(cls, cohort: People, channels: Sequence[Channel], trusted: Bools) -> Self:
        """`trusted` marks the cohort's rows that an operator vouched for."""

    @property
    def cohort(self) -> People:
        """The exemplars that stand for the whole gallery."""

    @property
    def statistics(self) -> Any:
        """Arrays and numbers: `precedence`, (K,) `used`, `score_mean` and `score_std`, and more."""

    @property
    def lasting(self) -> Bools:
        """(K,) the channels in which a person is taken to look the same from day to day."""

    def prepare(self, people: People) -> Prepared: ...

    def index(self, people: People) -> Indexed: ...

    def weigh(self, people: People, prepared: Prepared) -> tuple[Floats, Floats]:
        """Each identity's d′ and weights, both (N, K)."""

    def query_weights(self, present: Bools, quality: Floats) -> Floats: ...

    def probe(self, samples: Samples, own: Ints | None = None) -> Probes:
        """`own` gives the identity keys of exemplars that pose as strangers."""

    def evidence(self, probes: Probes, people: People, factors: Floats) -> list[Floats]:
        """Standardised scores per channel, in whichever shape `fuse` wants them."""

    def paired_evidence(
        self, probes: Probes, products: list[Floats], people: People, factors: Floats, query: Ints
    ) -> list[Floats]:
        """`evidence` in one column, where each person meets only the query that (N,) names.

        `products` are K arrays of (R, 1): each exemplar times that query's direction.
        """

    def fuse(
        self, evidence: list[Floats], people: People, weights: Floats, query_weights: Floats
    ) -> Floats:
        """(N, Q) fused scores, before tail calibration."""

    def explain(self, people: People, cosines: Floats, weights: Floats) -> tuple[Ints, Floats]:
        """From one query's (R, K) raw cosines: each one's best row, and (N, K) cosines to show."""

    def contradicts(self, evidence: list[Floats], channel: int) -> bool:
        """Whether one channel says that a single query and identity are different people."""
