"""The small pictures of a sighting: for an operator to check it by, and to train on."""

import io

import PIL.Image

from models.backbones.pooling import thinned
from models.detectors.quality import body_quality
from models.geometry import bounds, crop, expanded, shrink_to
from models.person import Image, Person
from models.sample import Box

THUMBNAIL_SIDE = 160
BODY_SIDE, BODIES = 256, 4
"""The height that body models take, and how many views of one sighting are worth keeping."""


def make_thumbnail(image: Image, box: Box) -> bytes:
    """A JPEG of the box and a little around it, with none of the file's metadata."""
    return _jpeg(shrink_to(crop(image, expanded(box, 0.15)), THUMBNAIL_SIDE), quality=80)


def make_crop(person: Person) -> bytes | None:
    """Of the views that the backbones are given: the best face, or else a body."""
    if face := max(person.faces, key=lambda face: face.quality, default=None):
        return make_thumbnail(face.image, face.box)
    return make_thumbnail(person.bodies[0], bounds(person.bodies[0])) if person.bodies else None


def make_bodies(person: Person) -> tuple[bytes, ...]:
    best = thinned([(body, body_quality(body)) for body in person.bodies], BODIES)
    return tuple(_jpeg(shrink_to(body, BODY_SIDE), quality=92) for body, _ in best)


def _jpeg(image: Image, quality: int) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=quality)
    return file.getvalue()
