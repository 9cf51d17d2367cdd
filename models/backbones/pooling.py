"""One vector for a person from the vectors of their views."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from models.detectors.faces import cut_out
from models.detectors.quality import COVERED, face_width
from models.gait.silhouettes import Walk, prepare_walk, walk_quality
from models.person import Embedding, Face, Missing, Person, View
from models.sample import Vector, unit

POOREST_FACE = 0.01
"""Below this quality a face is a smudge, and smudges match each other."""
SMALL_FACE = 38
"""Pixels across. A narrower face has a quality under one half, however sharp it is."""


def embed_views(
    people: Sequence[Sequence[tuple[View, float]]],
    encode: Callable[[list[View]], NDArray[np.floating]],
    absent: Missing,
) -> list[Embedding | Missing]:
    """Encode all (view, quality) pairs in one batch, and average each person's by quality."""
    views = [view for person in people for view, _ in person]
    if not views:
        return [absent] * len(people)
    ends = np.cumsum([len(person) for person in people])
    groups = np.split(np.asarray(encode(views)), ends[:-1])
    return [
        _pool(vectors, [quality for _, quality in person]) if person else absent
        for vectors, person in zip(groups, people, strict=True)
    ]


def thinned(views: Sequence[tuple[View, float]], limit: int | None) -> list[tuple[View, float]]:
    """The best view of each of `limit` stretches of a track. Neighbours would repeat each other."""
    if limit is None or len(views) <= limit:
        return list(views)
    stretches = np.array_split(np.arange(len(views)), limit)
    return [max((views[i] for i in stretch), key=lambda view: view[1]) for stretch in stretches]


def embed_faces(
    encode: Callable[[list[Face]], NDArray[np.floating]], people: Sequence[Person]
) -> list[Embedding | Missing]:
    usable = [[face for face in p.faces if face.quality >= POOREST_FACE] for p in people]
    views = [[(cut_out(face), face.quality) for face in faces] for faces in usable]
    results = embed_views(views, encode, "no_face")
    return [
        _with_flaw(result, faces) if faces or not person.faces else "poor_face"
        for person, faces, result in zip(people, usable, results, strict=True)
    ]


def embed_walks(
    encode: Callable[[list[Walk]], Vector], people: Sequence[Person]
) -> list[Embedding | Missing]:
    prepared = [prepare_walk(person.silhouettes) for person in people]
    walks = [walk for walk in prepared if not isinstance(walk, str)]
    vectors = iter(encode(walks) if walks else ())

    def embedded(walk: Walk, vector: Vector) -> Embedding | Missing:
        return Embedding(vector, walk_quality(walk)) if _is_sound(vector) else "bad_model_output"

    return [walk if isinstance(walk, str) else embedded(walk, next(vectors)) for walk in prepared]


def _with_flaw(result: Embedding | Missing, faces: list[Face]) -> Embedding | Missing:
    if not isinstance(result, Embedding):
        return result
    # A cover that was missed in a few views of a track is still there.
    if 2 * sum(face.covered for face in faces) >= len(faces):
        return Embedding(result.vector, min(result.quality, COVERED), "covered_face")
    if all(face_width(face.landmarks) < SMALL_FACE for face in faces):
        return Embedding(result.vector, result.quality, "too_small")
    return result


def _is_sound(vectors: NDArray[np.floating]) -> bool:
    return bool(np.isfinite(vectors).all() and vectors.any())


def _pool(vectors: NDArray[np.floating], qualities: list[float]) -> Embedding | Missing:
    if not _is_sound(vectors):
        return "bad_model_output"
    weights = np.maximum(qualities, 1e-3)
    quality = float(np.average(qualities, weights=weights))
    return Embedding(unit(np.tensordot(weights, unit(vectors), 1)), round(quality, 3))
