"""The pool file: which channels a gallery has, and which backbone fills each, and the detectors."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from dprime_client.contract.threshold import Kind
from models.curve import Curve, find_curve
from models.errors import SetupError

BACKBONES = ("sface", "dlib", "arcface", "reid", "stfer", "gei", "gaitset", "sequence")
"""Each is a module of `models.backbones`, with a `load` function."""
FACE_BACKBONES = ("sface", "dlib", "arcface")
"""These need a face detector, and no body."""
EXTERNAL = "external"
CHANNEL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Table = TypeVar("Table", bound=BaseModel)


class ChannelSpec(BaseModel):
    """One `[channels.NAME]` table. What is left out takes the backbone's own default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    backbone: str
    fallbacks: tuple[str, ...] = ()
    """Backbones to try, in order, if the first does not load."""
    weights: str | None = None
    """A path, a name in the model folder, or a repository on the hub. Not used by fallbacks."""
    dim: Annotated[int, Field(strict=True, ge=2, le=65536)] | None = None
    model: str | None = None
    """For an external channel: a label for the model that computes its vectors."""
    kind: Kind | None = None
    curve: Curve | None = None
    """The file names a shipped curve, or gives a path from the pool file's folder."""
    floor: Annotated[Number, Field(ge=-1, le=1)] | None = None
    floor_rise: Annotated[Number, Field(ge=0, le=1)] | None = None
    supporting: bool | None = None
    max_age: Annotated[Number, Field(gt=0)] | None = None
    """Seconds."""
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def check(self) -> Self:
        if not CHANNEL_NAME.fullmatch(self.name):
            raise ValueError("a name is a letter and up to 31 more letters, digits, '_' or '-'")
        for backbone in self.choices:
            if backbone != EXTERNAL and backbone not in BACKBONES:
                known = ", ".join([*BACKBONES, EXTERNAL])
                raise ValueError(f"the backbone should be one of {known}, not '{backbone}'")
        if EXTERNAL in self.choices and self.fallbacks:
            raise ValueError("an external channel cannot have or be a fallback")
        if self.external and self.dim is None:
            raise ValueError("an external channel needs `dim`, the length of its vectors")
        if self.external and (self.weights or self.options):
            raise ValueError("an external channel loads nothing: remove `weights` and `options`")
        if self.model is not None and not self.external:
            raise ValueError("`model` labels an external channel: name a file with `weights`")
        return self

    @property
    def external(self) -> bool:
        return self.backbone == EXTERNAL

    @property
    def choices(self) -> tuple[str, ...]:
        return (self.backbone, *self.fallbacks)

    def using(self, backbone: str) -> "ChannelSpec":
        """The spec for one of the choices. Weights, floors and curves belong to the first alone."""
        if backbone == self.backbone:
            return self
        return ChannelSpec(
            name=self.name, backbone=backbone, supporting=self.supporting, max_age=self.max_age
        )

    def read_options(self, defaults: Table) -> Table:
        try:
            return defaults.model_validate(defaults.model_dump() | self.options)
        except ValidationError as error:
            problem, known = error.errors()[0], ", ".join(type(defaults).model_fields)
            why = f"{problem['msg']}. The backbone takes {known}"
            raise bad_option(problem["loc"][0], why) from error


class YoloxSpec(BaseModel):
    """The `[detectors.yolox]` table."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    weights: Annotated[str, Field(min_length=1)] | None = None
    """A path, or a name in the model folder. Without it, any YOLOX file will do."""
    order: Literal["rgb", "bgr"] | None = None
    """Of the colours that the network takes."""


ONE_OR_MORE = BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
PersonDetectorName = Literal["yolox", "detr"]


class DetectorSpec(BaseModel):
    """The `[detectors]` table. Of each list, the first that loads is used."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    faces: Annotated[tuple[Literal["yunet", "dlib"], ...], ONE_OR_MORE] = ("yunet", "dlib")
    people: Annotated[tuple[PersonDetectorName, ...], ONE_OR_MORE] | None = None
    yolox: YoloxSpec = YoloxSpec()

    @model_validator(mode="after")
    def check(self) -> Self:
        if not self.faces:
            raise ValueError("`faces` should name at least one of yunet, dlib")
        return self

    def people_for(self, backbones: Iterable[str]) -> tuple[PersonDetectorName, ...]:
        """Unless the file says otherwise, people are sought only if a backbone needs them."""
        if self.people is not None:
            return self.people
        return ("yolox", "detr") if set(backbones) - {EXTERNAL, *FACE_BACKBONES} else ()


def bad_option(name: object, why: str) -> SetupError:
    return SetupError("bad_options", f"The option `{name}` is wrong: {why}.")


DEFAULT_POOL = (
    ChannelSpec(name="face", backbone="sface", fallbacks=("dlib",)),
    ChannelSpec(name="body", backbone="reid"),
    ChannelSpec(name="stfer", backbone="stfer"),
    ChannelSpec(name="gait", backbone="gei"),
)


def read_pool_file(path: Path | None, curves: bool = True) -> list[ChannelSpec]:
    """The channels in the file's order, or the default pool for None."""
    if path is None:
        return list(DEFAULT_POOL)
    document = read_toml(path)
    tables = document.pop("channels", None)
    _read_detectors(path, document.pop("detectors", {}))
    if document:
        advice = "put settings under [channels.NAME] or [detectors]"
        raise _refuse(path, f"'{min(document)}' is not known; {advice}")
    if not isinstance(tables, dict) or not tables:
        raise _refuse(path, "it needs at least one table such as [channels.face]")
    return [_read_channel(path, name, table, curves) for name, table in tables.items()]


def read_detectors(path: Path | None) -> DetectorSpec:
    if path is None:
        return DetectorSpec()
    return _read_detectors(path, read_toml(path).get("detectors", {}))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise _refuse(path, f"it cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise _refuse(path, "it is not UTF-8 text; save it again as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise _refuse(path, f"it is not valid TOML ({error})") from error


def _read_channel(path: Path, name: str, table: object, curves: bool) -> ChannelSpec:
    if not isinstance(table, dict) or "name" in table:
        raise _refuse(path, f"'{name}' should be a table that is named by its [channels.NAME] line")
    _prefer_weights_beside(path, table)
    if isinstance(curve := table.get("curve"), str):
        table["curve"] = find_curve(curve, path.parent) if curves else None
    elif curve is not None:
        raise _refuse(path, f"in [channels.{name}], `curve` should be a file's name in quotes")
    return _validated(ChannelSpec, {"name": name, **table}, path, f"channels.{name}")


def _read_detectors(path: Path, table: object) -> DetectorSpec:
    if not isinstance(table, dict) or not isinstance(yolox := table.get("yolox", {}), dict):
        raise _refuse(path, "[detectors] and [detectors.yolox] should be tables")
    _prefer_weights_beside(path, yolox)
    table["yolox"] = _validated(YoloxSpec, yolox, path, "detectors.yolox")
    return _validated(DetectorSpec, table, path, "detectors")


def _prefer_weights_beside(path: Path, table: dict[str, Any]) -> None:
    weights = table.get("weights")
    if isinstance(weights, str) and weights and (path.parent / weights).exists():
        table["weights"] = str((path.parent / weights).absolute())


def _validated(kind: type[Table], table: dict[str, Any], path: Path, heading: str) -> Table:
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        problems = "; ".join(_describe(kind, problem) for problem in error.errors())
        raise _refuse(path, f"in [{heading}], {problems}") from error


def _describe(kind: type[BaseModel], problem: Any) -> str:
    if not problem["loc"]:
        return str(problem["ctx"]["error"])
    key = problem["loc"][0]
    if problem["type"] == "missing":
        return f"`{key}` is missing"
    if problem["type"] == "extra_forbidden":
        known = ", ".join(field for field in kind.model_fields if field != "name")
        return f"`{key}` is not one of {known}"
    wanted = problem["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
    return f"`{key}` {wanted}, not {problem['input']!r}"


def _refuse(path: Path, problem: str) -> SetupError:
    return SetupError("bad_pool_file", f"The pool file {path} cannot be used: {problem}.")
