"""Loading the pool: for each channel and each kind of detector, the first choice that loads."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from models import devices
from models.advisory import Advisory
from models.backbones.base import Backbone
from models.curve import Curve, shipped_curve, shipped_names
from models.devices import Device, NoGpu, check_device
from models.errors import SetupError
from models.pool import Channel, Pool
from models.pool_file import (
    EXTERNAL,
    FACE_BACKBONES,
    ChannelSpec,
    DetectorSpec,
    PersonDetectorName,
    read_detectors,
    read_pool_file,
)
from models.weights import fingerprint
from workers.ingest import IngestConfig

# These bring in OpenCV and ONNX Runtime. The API's process uses this module, and needs neither.
if TYPE_CHECKING:
    from models.detectors.faces import FaceFinder
    from workers.pipeline.framing import Framer

EXTRAS = {"torch": "torch", "transformers": "torch", "dlib": "demo"}
"""The extra that brings each optional package."""


@dataclass
class LoadedPool:
    channels: list[Channel] = field(default_factory=list)
    backbones: dict[str, Backbone] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    faces: "FaceFinder | None" = None
    why_no_faces: str = ""
    detectors: tuple[str, ...] = ()

    @property
    def pool(self) -> Pool:
        return Pool(tuple(self.channels), tuple(self.warnings), self.detectors)


def load_pool(config: IngestConfig, pinned: Mapping[str, str]) -> tuple[LoadedPool, "Framer"]:
    specs = read_pool_file(config.pool_file, config.curves)
    detectors = read_detectors(config.pool_file)
    loaded = LoadedPool()
    if not all(spec.external for spec in specs):
        loaded.faces, loaded.why_no_faces = _load_faces(detectors, config)
    for spec in specs:
        if spec.external:
            loaded.channels.append(external_channel(spec))
        else:
            _fill(loaded, spec, config, pinned.get(spec.name))
    backbones = [channel.backbone for channel in loaded.channels]
    # With no backbone, no picture is ever looked at.
    people = detectors.people_for(backbones) if loaded.backbones else ()
    framer = _framer(loaded.faces, people, detectors, config)
    if framer.people.warning:
        loaded.warnings.append(Advisory(framer.people.warning, "no_person_detector"))
    loaded.warnings += [Advisory(retreat, "gpu_unused") for retreat in devices.retreats]
    loaded.detectors = describe_detectors(framer) if loaded.backbones else ()
    return loaded, framer


def load_framer(config: IngestConfig) -> "Framer":
    """The pool's detectors without its backbones, for a process that only finds people."""
    specs = read_pool_file(config.pool_file, curves=False)
    detectors = read_detectors(config.pool_file)
    faces, why_no_faces = _load_faces(detectors, config)
    people = detectors.people_for(name for spec in specs for name in spec.choices)
    framer = _framer(faces, people, detectors, config)
    if faces is None and not framer.people.note:
        raise SetupError("no_face_detector", f"{why_no_faces} {framer.people.warning}".strip())
    return framer


def describe_detectors(framer: "Framer") -> tuple[str, ...]:
    """For start-up. Where a person detector is wanted but lacking, `people.warning` says why."""
    faces = f"Faces are found by {framer.faces.detector.name}." if framer.faces else ""
    people = framer.people.note if framer.people.choices else "No person detector is run."
    return tuple(filter(None, (faces, people)))


def external_channel(spec: ChannelSpec) -> Channel:
    assert spec.dim is not None
    mark = fingerprint(EXTERNAL, str(spec.dim), spec.model or "")
    return overridden(Channel(spec.name, spec.dim, EXTERNAL, mark), spec)


def load_backbone(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    """Its module is imported only now, since some need optional packages."""
    from models.backbones.trial import check_backbone

    try:
        module = importlib.import_module(f"models.backbones.{spec.backbone}")
        backbone = module.load(spec, model_dir, device)
    except ImportError as error:
        extra = EXTRAS.get((error.name or "").partition(".")[0])
        advice = f'Run: pip install ".[{extra}]"' if extra else "Install dprime again."
        raise SetupError("missing_package", f"{error}. {advice}") from error
    if spec.dim not in (None, backbone.channel.dim):
        raise SetupError(
            "bad_pool_file",
            f"The pool file says `dim = {spec.dim}`, but the model gives "
            f"{backbone.channel.dim} numbers. Remove `dim`.",
        )
    check_backbone(backbone.trial or backbone.embed)
    return backbone


def _load_faces(detectors: DetectorSpec, config: IngestConfig) -> tuple["FaceFinder | None", str]:
    """The finder, or None and why."""
    from models.detectors.face_choice import choose_face_finder

    check_device(config.device, "onnxruntime", "torch")
    try:
        return choose_face_finder(detectors.faces, config.model_dir, config.device), ""
    except NoGpu:
        raise
    except SetupError as error:
        return None, error.detail


def _framer(
    faces: "FaceFinder | None",
    choices: Sequence[PersonDetectorName],
    detectors: DetectorSpec,
    config: IngestConfig,
) -> "Framer":
    from models.detectors.lazy import LazyPersonDetector
    from workers.pipeline.framing import Framer

    people = LazyPersonDetector(choices, detectors.yolox, config.model_dir, config.device)
    return Framer(faces, people, bool(choices))


def _fill(loaded: LoadedPool, spec: ChannelSpec, config: IngestConfig, pin: str | None) -> None:
    is_pinned = pin in spec.choices
    notes = []
    if is_pinned and pin != spec.backbone:
        notes.append(f"The stored vectors came from {pin}. {_way_back(spec)}")
    for name in [pin] if pin and is_pinned else spec.choices:
        try:
            if name in FACE_BACKBONES and loaded.faces is None:
                raise SetupError("no_face_detector", loaded.why_no_faces)
            backbone = load_backbone(spec.using(name), config.model_dir, config.device)
        except NoGpu:
            raise
        except SetupError as error:
            notes.append(f"{name} did not load: {error.detail}")
            continue
        if name != spec.backbone and not is_pinned:
            # The cause may pass, as an outage of the hub does, but the gallery would keep this.
            detail = (
                f"Channel '{spec.name}' fell back to {name}, and keeps it once anyone is enrolled. "
                f"Until then, a restart tries {spec.backbone} again. {_way_back(spec)}"
            )
            loaded.warnings.append(Advisory(detail, "channel_fell_back", spec.name))
        if backbone.channel.note:
            notes.append(backbone.channel.note)
        if name in FACE_BACKBONES and loaded.faces and loaded.faces.note:
            notes.append(loaded.faces.note)
        loaded.channels += [
            replace(overridden(channel, spec.using(name)), note=" ".join(notes))
            for channel in backbone.channels
        ]
        loaded.backbones[spec.name] = backbone
        return
    if is_pinned:
        raise SetupError(
            "backbone_missing",
            f"The gallery holds '{spec.name}' vectors from {pin}, but {notes[-1]}",
        )
    detail = f"Channel '{spec.name}' is left out. {' '.join(notes)}"
    loaded.warnings.append(Advisory(detail, "channel_left_out", spec.name))


def _way_back(spec: ChannelSpec) -> str:
    return (
        f"To move a gallery to {spec.backbone}, run `dprime models pull`, then `dprime reembed`. "
        "People whose files were not kept must then be enrolled again."
    )


def overridden(channel: Channel, spec: ChannelSpec) -> Channel:
    """The channel with what the pool file says in place of the backbone's defaults."""
    keys = ["kind", "floor", "floor_rise", "supporting"]
    if channel.term != "long":
        keys.append("max_age")
    given = {key: value for key in keys if (value := getattr(spec, key)) is not None}
    # An operator's own floor is their word on the curve, in place of the backbone's.
    curve = spec.curve or (channel.curve if spec.floor in (None, channel.floor) else None)
    if spec.curve and (fault := _misfit(spec.curve, channel)):
        raise SetupError(
            "bad_curve",
            f"The curve of channel '{spec.name}' was made for {fault}. "
            "Make one for this network with `dprime curve`.",
        )
    return replace(channel, curve=curve, **given)


def _misfit(curve: Curve, channel: Channel) -> str | None:
    if curve.dim != channel.dim:
        return f"vectors of {curve.dim} numbers, but the channel's have {channel.dim}"
    if channel.backbone != EXTERNAL and curve.fingerprint not in (None, channel.fingerprint):
        return "another network, or with other options"
    # Shipped curves carry no fingerprint, and those of SFace and dlib have the same length.
    if channel.curve not in (None, curve) and curve in map(shipped_curve, shipped_names()):
        return "another network"
    return None
