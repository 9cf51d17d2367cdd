"""Pictures, tracklets and embeddings as a program has them, and as the bodies of requests."""

import os
import sys
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import TextIOBase
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict, Unpack, runtime_checkable

from dprime_client.contract.common import Box, Modality
from dprime_client.session import Form
from dprime_client.writing import Moment, as_fields, given


@runtime_checkable
class OpenFile(Protocol):
    def read(self) -> bytes: ...


class Array(Protocol):
    """NumPy's, torch's or the standard library's."""

    def tolist(self) -> Any: ...


Picture = str | os.PathLike[str] | bytes | bytearray | memoryview | OpenFile
"""An image or a clip: its path, its bytes, or a file that is read from where it stands."""
Embeddings = Mapping[str, Sequence[float] | Array]
"""By channel. Leave out those that are missing."""
Content = Picture | Sequence[Picture] | Embeddings
"""Several pictures are the frames of one person's tracklet."""


class SampleOptions(TypedDict, total=False):
    """None stands for the service's default."""

    framing: Literal["auto", "crop", "full"] | None
    modality: Modality | None
    box: Box | Sequence[float] | None
    quality: Mapping[str, float] | None
    camera: str | None
    track_id: str | int | None
    captured_at: Moment | None
    bystanders: bool | None
    crops: bool | None


class QueryOptions(SampleOptions, total=False):
    top_k: int | None
    admit: bool | None
    target_fpir: float | None
    per_visit: bool | None
    trial: bool | None


class Facts(TypedDict, total=False):
    name: str | None
    metadata: Mapping[str, Any] | None
    consent: str | None
    expires_at: Moment | None


class EnrollOptions(Facts, SampleOptions, total=False):
    """What is known of the person, and what holds for each of their samples."""

    create_only: bool | None


class Sample:
    """Content with options of its own, which win over those of the call."""

    def __init__(
        self,
        content: Content,
        *,
        silhouettes: Sequence[Picture] = (),
        **options: Unpack[SampleOptions],
    ) -> None:
        self.content, self.silhouettes, self.options = content, silhouettes, given(options)


class Query(Sample):
    """A sample that also has its own options for identifying, as in a batch."""

    def __init__(
        self,
        content: Content,
        *,
        silhouettes: Sequence[Picture] = (),
        **options: Unpack[QueryOptions],
    ) -> None:
        super().__init__(content, silhouettes=silhouettes, **given(options))


Samples = Iterable[Content | Sample] | Picture | Embeddings | Sample
"""Any number of samples, or one by itself."""


class Applicant:
    """One person of `enroll_batch`, with the arguments of `enroll`."""

    def __init__(self, identity: str, samples: Samples, **options: Unpack[EnrollOptions]) -> None:
        self.identity, self.samples = identity, samples
        self.options = given(options)
        own = self.options.keys() & {*Facts.__annotations__, "create_only"}
        self.facts = {name: self.options.pop(name) for name in own}


Loaded = dict[str, Any]
"""A sample's fields as JSON has them, but with its files as bytes."""


def load(sample: Content | Sample, options: Mapping[str, Any]) -> Loaded:
    if not isinstance(sample, Sample):
        sample = Sample(sample)
    content, loaded = sample.content, given(options) | sample.options
    if isinstance(content, Mapping):
        loaded["embeddings"] = {name: _vector(vector) for name, vector in content.items()}
    elif _is_one(content) or not isinstance(content, Sequence):
        loaded["frames"] = [_file(content)]
    else:
        loaded["frames"] = list(map(_file, content))
    if sample.silhouettes:
        loaded["silhouettes"] = list(map(_file, sample.silhouettes))
    return loaded


def load_each(samples: Samples, options: Mapping[str, Any]) -> list[Loaded]:
    several: Any = [samples] if _is_one(samples) else samples
    return [load(sample, options) for sample in several]


def in_json(sample: Loaded) -> dict[str, Any]:
    files = {part: sample[part] for part in ("frames", "silhouettes") if part in sample}
    return sample | {part: list(map(_base64, each)) for part, each in files.items()}


def query_body(sample: Loaded) -> Form | dict[str, Any]:
    return Form(_options(sample), list(_parts(sample))) if sample.get("frames") else in_json(sample)


def samples_body(fields: dict[str, Any], samples: list[Loaded]) -> Form | dict[str, Any]:
    """A form where one can say it all, since base64 would take a third more of the size limit.

    A form has one set of options, and holds either one tracklet or single files.
    """
    if samples and all(sample.get("frames") for sample in samples):
        options, parts = _options(samples[0]), [part for each in samples for part in _parts(each)]
        if len(samples) == 1:
            return Form(fields | options | {"tracklet": len(parts) > 1}, parts)
        if len(parts) == len(samples) and all(_is_same(_options(s), options) for s in samples):
            return Form(fields | options, parts)
    return fields | {"samples": list(map(in_json, samples))}


def _options(sample: Loaded) -> dict[str, Any]:
    return {name: value for name, value in sample.items() if name not in ("frames", "silhouettes")}


def _is_same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """As they would be sent, since `==` on a box that is an array gives no plain answer."""
    return as_fields(one) == as_fields(other)


def _parts(sample: Loaded) -> Iterator[tuple[str, bytes]]:
    yield from (("file", file) for file in sample["frames"])
    yield from (("silhouettes", file) for file in sample.get("silhouettes", ()))


def _is_one(value: object) -> bool:
    """These can be iterated, and yet are no collection of samples."""
    return isinstance(
        value, str | bytes | bytearray | memoryview | OpenFile | Mapping
    ) or not isinstance(value, Iterable)


def _file(picture: object) -> bytes:
    if isinstance(picture, str | os.PathLike):
        return Path(picture).read_bytes()
    if isinstance(picture, TextIOBase):
        raise TypeError('Open a picture in binary mode, with "rb".')
    if isinstance(picture, OpenFile):
        picture = picture.read()
    if isinstance(picture, bytes | bytearray | memoryview):
        return bytes(picture)
    raise TypeError(
        f"Expected a path, a file's bytes or an open file, got {type(picture).__name__}. "
        'Encode pixels as JPEG or PNG, and give an embedding its channel: {"face": vector}.'
    )


def _vector(vector: Any) -> Any:
    """float32 goes as it lies in memory, which is many times quicker than writing numbers out."""
    with suppress(TypeError):
        view = memoryview(vector)
        if (view.format, view.ndim, sys.byteorder) == ("f", 1, "little"):
            return _base64(view.tobytes())
    return vector.tolist() if hasattr(vector, "tolist") else list(vector)


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
