"""What the shapes and places of boxes say: a portrait or a crop, a bystander, whose face."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.detectors.turns import turns_to_upright
from models.geometry import centre, corners, expanded, intersection, share_inside
from models.person import Face
from models.sample import Box

BODY_FACES = 6.0
"""A body reaches this many face widths below the brow. Head and shoulders reach about three."""
BUST_FACES = 4.5
"""Face widths from the brow to the far corner of a box that holds only head and shoulders."""
UPRIGHT = 1.4
"""The least height over width of a body whose face is not seen. A 3:4 photo stays below it."""
SHORTEST_BODY = 24
"""Pixels. Anything less is a smudge, whatever its shape."""
CROP_SHAPE = 1.9
"""Height over width. A camera's picture, at 16:9 on end, is not this tall."""
CROP_WIDTH = 320
"""Pixels. A camera's picture is wider, even on end."""

PORTRAIT_FACE = 1 / 8
"""The least share of the longer side that a portrait's face takes."""
BACKGROUND_FACE = 0.6
"""Beside a portrait's face, one of less than this share of its width is a bystander's."""
SQUARISH, COMPOSED_FACE, CENTRED = 1.5, 1 / 3, 0.1
"""A picture cut around a face is squarer than 3:2, and the face is this wide and this central."""
VERTICAL = 0.5
"""Being too high or low counts for less than being to one side, since heads sit high."""

FACE_INSIDE = 0.6
"""The least share of a face within its person's box. A tight box cuts off the rest."""
USUAL_DROP, GREATEST_DROP = 0.3, 1.5
"""Face heights from the top of a box to the brow: room for hair, and for a raised arm."""
NARROWEST_FACE = 1 / 8
"""As a share of a person's box. A narrower face is that of someone behind them."""
NO_FIT = 100
"""Worse than any fit. The solver fails where infinities leave it no whole assignment."""
SAME_FACE = 0.5
"""A face with this share of it inside another is that face, found again at another scale."""


def is_upright(box: Box, ratio: float = UPRIGHT) -> bool:
    return box.height >= max(ratio * box.width, SHORTEST_BODY)


def is_person_crop(whole: Box) -> bool:
    return is_upright(whole, CROP_SHAPE) or (is_upright(whole) and whole.width <= CROP_WIDTH)


def shows_body(person: Box, face: Face | None) -> bool:
    if face is None:
        return is_upright(person)
    return person.y + person.height - face.box.y >= BODY_FACES * face.box.width


def detected_shows_body(person: Box, face: Face | None) -> bool:
    """For a box that the person detector drew. Any shape will do, since people sit and bend."""
    if face is None:
        return max(person.width, person.height) >= SHORTEST_BODY
    left, top, right, bottom = corners(person)
    x, y = centre(face.box)[0], face.box.y
    reach = np.hypot(max(x - left, right - x), max(y - top, bottom - y))
    return bool(reach > BUST_FACES * face.box.width)


def is_close_up(face: Face, whole: Box) -> bool:
    large = face.box.width >= PORTRAIT_FACE * max(whole.width, whole.height)
    return large and not shows_body(whole, face)


def is_composed(face: Face, whole: Box) -> bool:
    """Whether the picture was cut around this face, so that any other is there by chance."""
    short, long = sorted((whole.width, whole.height))
    large = face.box.width >= COMPOSED_FACE * long
    return long < SQUARISH * short and large and _off_centre(face, whole) < CENTRED


def most_prominent(faces: list[Face], region: Box) -> Face | None:
    return max(faces, key=lambda f: f.box.width * (1 - _off_centre(f, region)), default=None)


def foreground(faces: list[Face], whole: Box) -> list[Face]:
    """The faces that the picture is of, leaving out those of bystanders."""
    if (main := most_prominent(faces, whole)) is None:
        return []
    if is_composed(main, whole):
        return [main]
    return [face for face in faces if face.box.width >= BACKGROUND_FACE * main.box.width]


def is_new(face: Face, faces: list[Face]) -> bool:
    return all(
        max(share_inside(face.box, other.box), share_inside(other.box, face.box)) < SAME_FACE
        for other in faces
    )


def way_up(faces: list[Face], bodies: list[Box]) -> int:
    """The quarter turns that stand most people upright. One who lies among others is outvoted."""
    votes = np.zeros(4)
    for face in faces:
        votes[turns_to_upright(face)] += face.score
    # A body next to a face may be its own: shoulders on their side make an upright box.
    near = [expanded(face.box, 1) for face in faces]
    votes[0] += sum(
        is_upright(body) and not any(intersection(body, each).area for each in near)
        for body in bodies
    )
    return int(votes.argmax())


def tie(faces: list[Face], people: list[Box]) -> dict[int, Face]:
    """Faces by their person's index: each face goes to the box whose head it best fits."""
    if not faces or not people:
        return {}
    misfit = np.array([[_misfit(face.box, person) for face in faces] for person in people])
    pairs = zip(*linear_sum_assignment(misfit), strict=True)
    return {int(i): faces[j] for i, j in pairs if misfit[i, j] < NO_FIT}


def _misfit(face: Box, person: Box) -> float:
    """How far the face is from the top middle of the box."""
    drop = (face.y - person.y) / face.height
    narrow = face.width < NARROWEST_FACE * min(person.width, person.height)
    # Someone who bends has a wide box, and their back may be higher than their head.
    bent = not is_upright(person) and face.y < centre(person)[1]
    if share_inside(face, person) < FACE_INSIDE or (drop > GREATEST_DROP and not bent) or narrow:
        return NO_FIT
    aside = abs(centre(face)[0] - centre(person)[0]) / person.width
    return aside + VERTICAL * abs(drop - USUAL_DROP)


def _off_centre(face: Face, region: Box) -> float:
    dx, dy = np.subtract(centre(face.box), centre(region))
    return float(np.hypot(dx / region.width, VERTICAL * dy / region.height))
