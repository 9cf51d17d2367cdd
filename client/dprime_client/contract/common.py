"""The parts that many replies have."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


def _from_seconds(value: Any) -> Any:
    return datetime.fromtimestamp(value, UTC) if isinstance(value, float | int) else value


Time = Annotated[datetime, BeforeValidator(_from_seconds)]
Modality = Literal["rgb", "infrared"]
Decided = Literal["accept", "reject"]
Reason = Literal["match", "unknown_person", "unusable_sample", "empty_gallery", "gallery_too_small"]
Verdict = Literal["confirm", "reassign", "deny"]


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle in pixels of the upright image."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int


class Problem(BaseModel):
    """Some have further members, such as `skipped` and `boxes`."""

    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="The cause and the remedy, for people.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
