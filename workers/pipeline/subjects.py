"""From the files of an image or a tracklet to the people in it, ready for the backbones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.backbones.base import Image, Person
from models.detectors.faces import cut_out
from models.errors import BadInput, TooLarge
from models.geometry import bounds, intersection, scaled, shrink_to
from models.sample import Box, Sample
from workers.ingest import Limits
from workers.pipeline.framing import Figure, Framer
from workers.pipeline.images import (
    Picture,
    decode_image,
    decode_silhouette,
    make_thumbnail,
    read_size,
)
from workers.video.containers import clip_format

VIEWS = 8
"""The faces and bodies embedded for one person. Neighbouring frames add little."""
BODY_SIDE = 512
SAMPLE_IMAGES = 4
"""All the files of a sample may hold as many pixels as this many of the largest image."""


@dataclass(frozen=True, slots=True)
class Subject:
    """A person's views, and what their `Sighting` says beside the vectors."""

    person: Person
    box: Box | None = None
    thumbnail: bytes | None = None
    seen: tuple[float, float] | None = None


def read_subjects(sample: Sample, framer: Framer, limits: Limits) -> list[Subject]:
    _check_limits(sample, limits)
    if len(sample.frames) == 1 and not sample.silhouettes:
        picture = decode_image(sample.frames[0], limits)
        return [_subject(sample, picture, f) for f in _figures(sample, picture, framer)]
    return _read_tracklet(sample, framer, limits)


def keep_body(body: Image) -> Image:
    """A copy, so that its frame need not be kept."""
    return shrink_to(body, BODY_SIDE)


def _read_tracklet(sample: Sample, framer: Framer, limits: Limits) -> list[Subject]:
    person = Person(modality=sample.modality)
    person.silhouettes = [decode_silhouette(data, limits) for data in sample.silhouettes]
    chosen = set(np.linspace(0, len(sample.frames) - 1, VIEWS).round().astype(int))
    views = []
    for index, data in enumerate(sample.frames):
        picture = decode_image(data, limits)  # Even if it is not used, it must not be damaged.
        if index in chosen:
            views += [_subject(sample, picture, f) for f in _figures(sample, picture, framer)[:1]]
    if not views:
        return [Subject(person)] if person.silhouettes else []
    person.faces = [face for view in views for face in view.person.faces]
    person.bodies = [body for view in views for body in view.person.bodies]
    best = max(views, key=lambda view: sum(face.quality for face in view.person.faces))
    return [Subject(person, best.box, best.thumbnail)]


def _figures(sample: Sample, picture: Picture, framer: Framer) -> Sequence[Figure]:
    if sample.box is None:
        return framer.figures(picture.pixels, sample.framing)
    whole = bounds(picture.pixels)
    box = intersection(scaled(sample.box, 1 / picture.scale), whole)
    if not box.area:
        raise box_outside(sample.box, scaled(whole, picture.scale))
    return framer.figures(picture.pixels, sample.framing, box)


def box_outside(box: Box, whole: Box) -> BadInput:
    return BadInput(
        "bad_box",
        f"The box of {box.width}×{box.height} at ({box.x}, {box.y}) covers nothing of the "
        f"{whole.width}×{whole.height} picture. Give it in pixels of the upright image.",
    )


def _subject(sample: Sample, picture: Picture, figure: Figure) -> Subject:
    person = Person(
        faces=[] if figure.face is None else [cut_out(figure.face)],
        bodies=[] if figure.body is None else [keep_body(figure.body)],
        modality=sample.modality,
    )
    thumbnail = make_thumbnail(picture.pixels, figure.box) if sample.thumbnail else None
    return Subject(person, scaled(figure.box, picture.scale), thumbnail)


def _check_limits(sample: Sample, limits: Limits) -> None:
    files = (*sample.frames, *sample.silhouettes)
    if not files:
        raise BadInput("empty_sample", "The sample has no frames. Send at least one image.")
    if (count := max(len(sample.frames), len(sample.silhouettes))) > limits.frames:
        raise TooLarge(
            "too_many_frames",
            f"A tracklet may have {limits.frames} frames, and this one has {count}. Send fewer.",
        )
    if any(clip_format(data) for data in files):
        raise BadInput(
            "clip_in_tracklet",
            "A tracklet's frames should be images, but one is a video clip. Send the clip alone.",
        )
    pixels = sum(width * height for width, height in (read_size(data, limits) for data in files))
    if pixels > SAMPLE_IMAGES * limits.pixels:
        raise TooLarge(
            "too_many_pixels",
            f"A tracklet may have {SAMPLE_IMAGES * limits.pixels:,} pixels in all, and this one "
            f"has {pixels:,}. Crop its frames to the person, or send fewer.",
        )
