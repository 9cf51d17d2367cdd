"""The small picture by which an operator checks a sighting."""

import io

import PIL.Image

from models.geometry import bounds, crop, expanded, shrink_to
from models.person import Image, Person
from models.sample import Box

THUMBNAIL_SIDE = 160


def make_thumbnail(image: Image, box: Box) -> bytes:
    """A JPEG of the box and a little around it, with none of the file's metadata."""
    file = io.BytesIO()
    small = shrink_to(crop(image, expanded(box, 0.15)), THUMBNAIL_SIDE)
    PIL.Image.fromarray(small).save(file, "JPEG", quality=80)
    return file.getvalue()


def make_crop(person: Person) -> bytes | None:
    """Of the views that the backbones are given: the best face, or else a body."""
    if face := max(person.faces, key=lambda face: face.quality, default=None):
        return make_thumbnail(face.image, face.box)
    return make_thumbnail(person.bodies[0], bounds(person.bodies[0])) if person.bodies else None
