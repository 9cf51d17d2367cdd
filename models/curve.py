"""A reference curve: how strangers score under one network. It holds no one's vector."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError

from models.errors import SetupError, expect

SHIPPED = Path(__file__).with_name("curves")


@dataclass(frozen=True, slots=True)
class Curve:
    __pydantic_config__ = ConfigDict(extra="forbid")

    dim: int
    people: int
    """How many it was measured on."""
    rates: tuple[float, ...]
    """Shares of all pairs of different people, falling."""
    qualities: tuple[float, ...]
    """Of the sighting, rising."""
    cosines: tuple[tuple[float, ...], ...]
    """For each quality, the cosine that each share of the pairs exceeds."""
    fingerprint: str | None = None
    """The network's, if it is known."""
    source: str = ""
    format: Literal[1] = 1

    def __post_init__(self) -> None:
        rates, qualities, rows = self.rates, self.qualities, self.cosines
        expect(self.people > 1, "people", "2 or more", self.people)
        expect(len(rates) > 2 and _rises(0, *rates[::-1], 1), "rates", "3 or more, falling", rates)
        in_order = (
            bool(qualities) and _rises(*qualities) and 0 <= qualities[0] <= qualities[-1] <= 1
        )
        expect(in_order, "qualities", "rising, from 0 to 1", qualities)
        expect(len(rows) == len(qualities), "cosines", "a row for each quality", len(rows))
        for row in rows:
            whole = len(row) == len(rates) and _rises(-1, *row, 1)
            expect(whole, "cosines", "one for each rate, rising between -1 and 1", row)

    def to_json(self) -> bytes:
        return TypeAdapter(Curve).dump_json(self, indent=1) + b"\n"


def _rises(*values: float) -> bool:
    return all(low < high for low, high in pairwise(values))


def shipped_curve(name: str) -> Curve:
    return read_curve(SHIPPED / f"{name}.json")


def shipped_names() -> list[str]:
    return [each.stem for each in SHIPPED.glob("*.json")]


def find_curve(name: str, folder: Path) -> Curve:
    """A shipped curve by its name, or a file by its path from this folder."""
    return shipped_curve(name) if name in shipped_names() else read_curve(folder / name)


def read_curve(path: Path) -> Curve:
    try:
        return TypeAdapter(Curve).validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        problem = f"it cannot be read ({error.strerror})"
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text"
    except ValidationError as error:
        first = error.errors()[0]
        fault = first["msg"].removeprefix("Value error, ").removesuffix(".")
        problem = ": ".join([*map(str, first["loc"][:1]), fault])
    advice = "Make it again with `dprime curve`."
    raise SetupError("bad_curve", f"The curve {path} cannot be used: {problem}. {advice}")
