"""One consistent set of gallery-wide statistics, profiles and thresholds, and its stored form.

An epoch names exemplars and identities only by hashes of their ids, and holds no one's vector.
"""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from app.fusion.registry import METHODS
from app.fusion.samples import Ints
from app.fusion.scorer import Profiles
from app.fusion.tails import TailPrior
from app.fusion.threshold import Thresholds
from app.gallery.traffic import Traffic
from app.gallery.types import MethodName, Policy
from models.pool import Channel

FORMAT = 2
"""Raise this whenever stored numbers change their meaning. An old epoch is then rebuilt."""


@dataclass(frozen=True)
class Epoch:
    recipe: str
    built_at: float
    keys: Ints
    """(N,) the identities, sorted, in the order of the profiles."""
    digests: Ints
    """(N,) which exemplars each had. A profile holds only while they are the same."""
    profiles: Profiles
    holders: Ints
    non_members: int
    """A digest of the non-members."""
    cohort: Ints
    """The marks of the exemplars that the statistics came from."""
    statistics: Any
    """Those of `method`."""
    prior: TailPrior
    traffic: Traffic
    """Handed on from one epoch to the next, since nothing else keeps it."""
    thresholds: Thresholds

    @property
    def method(self) -> MethodName:
        """The one that the recipe asks for, unless `default` had to stand in for it."""
        wanted = json.loads(self.recipe)[0]
        return wanted if isinstance(self.statistics, METHODS[wanted].stored[0]) else "default"

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        outline = json.dumps({"format": FORMAT, "epoch": _flatten(self, arrays)})
        file = io.BytesIO()
        np.savez(file, outline=np.frombuffer(outline.encode(), np.uint8), **arrays)
        return file.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Epoch":
        """Raises ValueError for anything but this format."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                outline = json.loads(arrays["outline"].tobytes())
                if outline["format"] != FORMAT:
                    raise ValueError(f"expected epoch format {FORMAT}, got {outline['format']}")
                return _rebuild(outline["epoch"], arrays)
        except (KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError("the stored epoch cannot be read") from error


def recipe(channels: Sequence[Channel], policy: Policy) -> str:
    """Everything besides the gallery that an epoch depends on."""
    kept = ("name", "dim", "fingerprint", "supporting", "floor", "floor_rise", "max_age", "shows")
    pool = [
        [*(getattr(channel, key) for key in kept), channel.curve and astuple(channel.curve)]
        # Left out when unset, so that a stored epoch of such a channel still fits.
        + ([] if channel.stranger_cosine is None else [channel.stranger_cosine])
        for channel in channels
    ]
    return json.dumps([policy.method, policy.target_fpir, pool], default=float)


_STATISTICS = [part for method in METHODS.values() for part in method.stored]
_PARTS = {k.__name__: k for k in (Epoch, Profiles, TailPrior, Traffic, Thresholds, *_STATISTICS)}


def _flatten(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON outline of a value, whose arrays are moved into `arrays`."""
    if isinstance(value, np.ndarray):
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [_flatten(each, arrays) for each in value]
    if is_dataclass(value):
        parts = {each.name: _flatten(getattr(value, each.name), arrays) for each in fields(value)}
        return {"type": type(value).__name__, "fields": parts}
    return value


def _rebuild(outline: Any, arrays: Any) -> Any:
    if isinstance(outline, list):
        return tuple(_rebuild(each, arrays) for each in outline)
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        return arrays[outline["array"]]
    part = _PARTS[outline["type"]]
    return part(**{name: _rebuild(each, arrays) for name, each in outline["fields"].items()})
