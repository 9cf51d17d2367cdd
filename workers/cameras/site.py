"""The site file: the cameras that a site's owner wants watched.

No message from here repeats a URL, since any part of one may be a password.
"""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)

from dprime_client.contract.cameras import MAX_CAMERAS
from dprime_client.contract.checked import Name
from dprime_client.contract.common import Modality
from models.errors import SetupError

SCHEMES = ("rtsp", "rtsps", "http", "https")
VARIABLE = re.compile(r"\$\{(\w+)\}")

Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Corners = list[tuple[Share, Share]]


def _has_area(corners: Corners) -> Corners:
    pairs = zip(corners, [*corners[1:], *corners[:1]], strict=True)
    if abs(sum(x * next_y - next_x * y for (x, y), (next_x, next_y) in pairs)) < 1e-6:
        raise ValueError("should be three or more corners, in their order around an area")
    return corners


class CameraSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: SecretStr
    target_fpir: float | None = Field(None, gt=0, lt=1)
    zone: Annotated[Corners, AfterValidator(_has_area)] | None = None
    modality: Modality | None = None
    """None leaves it to the picture."""
    poll_seconds: float = Field(0.4, ge=0.05, le=4)
    """For a URL that gives one JPEG."""
    verify_tls: bool = True

    @field_validator("url")
    @classmethod
    def _is_a_cameras(cls, given: SecretStr) -> SecretStr:
        url = _filled(given.get_secret_value().strip())
        try:
            parts = urlsplit(url)
            # With a bare / ? or # in the password, the user would be taken for the host.
            is_split = "@" not in parts.netloc and "@" in parts.path + parts.query
            is_sound = parts.hostname and parts.port != 0 and not (parts.fragment or is_split)
        except ValueError:
            is_sound = False
        if not (is_sound and url.isprintable()):
            raise ValueError(
                "should look like rtsp://USER:${PASSWORD}@HOST:554/PATH. A password with # / or ? "
                "in it must come from a variable, like that, and an @ after the host must be %40"
            )
        if parts.scheme not in SCHEMES:
            raise ValueError(f"should start with one of {', '.join(s + '://' for s in SCHEMES)}")
        return SecretStr(parts.scheme + url[len(parts.scheme) :])


class Site(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    cameras: dict[Name, CameraSpec] = Field(default_factory=dict, max_length=MAX_CAMERAS)

    @field_validator("cameras", mode="wrap")
    @classmethod
    def _loses_none(cls, given: Any, check: Any) -> Any:
        if len(cameras := check(given)) < len(given):
            raise ValueError("has two names that differ only in spaces or in how accents are typed")
        return cameras


def read_site(path: Path) -> Site:
    try:
        return Site.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        problem = f"it cannot be read ({error.strerror})"
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it again as UTF-8"
    except tomllib.TOMLDecodeError as error:
        problem = f"it is not valid TOML ({error})"
    except ValidationError as error:
        problem = _describe(error)
    raise SetupError("bad_site_file", f"The site file {path} cannot be used: {problem}.")


def one_camera(name: str, url: str) -> Site:
    try:
        return Site.model_validate({"cameras": {name: {"url": url}}})
    except ValidationError as error:
        problem = _describe(error)
    raise SetupError("bad_camera", f"The camera cannot be watched: {problem}.")


def _filled(url: str) -> str:
    """A value that stands in the user, the password or the query is escaped, so any will do."""

    def value(found: re.Match[str]) -> str:
        if not (text := os.environ.get(found[1])):
            raise ValueError(f"needs the environment variable {found[1]}, which is not set")
        before, after = url[: found.start()], url[found.end() :]
        is_login = "://" in before and "@" in after.partition("/")[0]
        return quote(text, safe="") if is_login or "?" in before else text

    return VARIABLE.sub(value, url)


def _describe(error: ValidationError) -> str:
    problems = []
    for fault in error.errors():
        place = [str(part) for part in fault["loc"][:3] if part != "[key]"]
        if fault["type"] == "extra_forbidden":
            known = (CameraSpec if len(place) == 3 else Site).model_fields
            wanted = f"is not one of {', '.join(known)}"
        elif fault["type"] in ("model_type", "dict_type"):
            wanted = "should be a table, as in [cameras.NAME] with a `url` line below it"
        elif fault["type"] == "missing" and place[-1] == "url":
            wanted = "is missing"
        elif place[-1] == "zone" and fault["type"] != "value_error":
            wanted = "should be a list of [x, y] corners, each a share of the picture from 0 to 1"
        else:
            wanted = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        problems.append(f"`{'.'.join(place)}` {wanted}")
    return "; ".join(dict.fromkeys(problems))
