"""From the files of an image or a tracklet to the people in it, ready for the backbones."""

from dataclasses import replace

from models.detectors.faces import cut_out
from models.errors import BadInput, TooLarge
from models.geometry import bounds, intersection, scaled, shrink_to
from models.person import Person, spread
from models.sample import Sample
from workers.ingest import Limits
from workers.pipeline.framing import Framer
from workers.pipeline.images import (
    Picture,
    decode_image,
    decode_silhouette,
    read_size,
)
from workers.pipeline.kinds import is_clip
from workers.pipeline.thumbnails import make_thumbnail
from workers.video.demuxing import open_clip

BODY_SIDE = 512
SAMPLE_IMAGES = 4
"""All the files of a sample may hold as many pixels as this many of the largest image."""


def read_stills(sample: Sample, framer: Framer, limits: Limits) -> list[Person]:
    _check_limits(sample, limits)
    if len(sample.frames) == 1 and not sample.silhouettes:
        return _people_in(decode_image(sample.frames[0], limits), sample, framer)
    return _read_tracklet(sample, framer, limits)


def detach(person: Person, picture: Picture, sample: Sample) -> Person:
    """The same person on small pictures of their own, so that the frame need not be kept."""
    return Person(
        [cut_out(face) for face in person.faces],
        [shrink_to(body, BODY_SIDE) for body in person.bodies],
        modality=sample.modality,
        box=scaled(person.box, picture.scale),
        thumbnail=make_thumbnail(picture.pixels, person.box) if sample.thumbnail else None,
        face_box=person.face_box and scaled(person.face_box, picture.scale),
        bystander=person.bystander,
    )


def _read_tracklet(sample: Sample, framer: Framer, limits: Limits) -> list[Person]:
    silhouettes = [decode_silhouette(data, limits) for data in sample.silhouettes]
    chosen = spread(range(len(sample.frames)))
    sample = replace(sample, bystanders=False)
    views = []
    for index, data in enumerate(sample.frames):
        picture = decode_image(data, limits)  # Even if it is not used, it must not be damaged.
        if index in chosen:
            views += _people_in(picture, sample, framer)[:1]
    if not views:
        return [Person(silhouettes=silhouettes, modality=sample.modality)] if silhouettes else []
    faces = [face for view in views for face in view.faces]
    bodies = [body for view in views for body in view.bodies]
    best = max(views, key=lambda view: sum(face.quality for face in view.faces))
    return [replace(best, faces=faces, bodies=bodies, silhouettes=silhouettes)]


def _people_in(picture: Picture, sample: Sample, framer: Framer) -> list[Person]:
    box = None
    if given := sample.box:
        box = intersection(scaled(given, 1 / picture.scale), bounds(picture.pixels))
        if not box.area:
            whole = scaled(bounds(picture.pixels), picture.scale)
            raise BadInput(
                "bad_box",
                f"The box of {given.width}×{given.height} at ({given.x}, {given.y}) covers nothing "
                f"of the {whole.width}×{whole.height} picture. "
                "Give it in pixels of the upright image.",
            )
    people = framer.find(picture.pixels, sample.framing, box, sample.bystanders)
    return [detach(person, picture, sample) for person in people]


def _check_limits(sample: Sample, limits: Limits) -> None:
    files = (*sample.frames, *sample.silhouettes)
    if not files:
        raise BadInput("empty_sample", "The sample has no frames. Send at least one image.")
    limits.check_length(sample)
    if clip := next((data for data in files if is_clip(Sample((data,)))), None):
        open_clip(clip).close()  # It refuses what is neither image nor clip.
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
