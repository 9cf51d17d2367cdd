"""What the pool's body model makes of the training pictures."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.store.rows import chunks
from models.backbones.base import Backbone
from models.errors import SetupError
from models.person import Embedding, Image, Person
from models.pool_file import read_pool_file
from models.sample import unit
from workers.ingest import IngestConfig
from workers.pipeline.embedder import BATCH
from workers.pipeline.loading import load_backbone


@dataclass(frozen=True)
class Teaching:
    fingerprint: str
    vectors: NDArray[np.float32]
    """(samples, dim), centred and of unit length."""


def load_teacher(channel: str, config: IngestConfig) -> Backbone:
    specs = {spec.name: spec for spec in read_pool_file(config.pool_file) if not spec.external}
    if channel not in specs:
        known = ", ".join(specs) or "none"
        raise SetupError(
            "no_teacher", f"The pool has no channel '{channel}' with a model. It has: {known}."
        )
    teacher = load_backbone(specs[channel], config.model_dir, config.device)
    if teacher.channel.shows != "body":
        raise SetupError(
            "no_teacher", f"A teacher must look at the whole body, and '{channel}' does not."
        )
    return teacher


def ask(teacher: Backbone, pictures: Iterable[Image]) -> Teaching:
    people = (Person(bodies=[picture]) for picture in pictures)
    vectors = []
    for batch in chunks(people, BATCH):
        for result in teacher.embed(batch):
            if not isinstance(result, Embedding):
                raise SetupError("no_teacher", f"The teacher gave no vector for a crop ({result}).")
            vectors.append(result.vector)
    # What all of a site's pictures share says nothing about who is in them.
    return Teaching(teacher.channel.fingerprint, unit(vectors - np.mean(vectors, axis=0)))
