"""Samples in, sightings out. It blocks, so the service runs it in another process."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from models.backbones.base import Backbone
from models.errors import BadInput, DprimeError, SetupError
from models.person import Embedding, Missing, Person
from models.sample import Sample, Sighting
from workers.ingest import IngestConfig, embeddings_only
from workers.pipeline.kinds import is_clip
from workers.pipeline.loading import load_pool
from workers.pipeline.stills import read_stills
from workers.pipeline.thumbnails import make_bodies, make_crop

BATCH = 16
"""People given to a backbone at once."""


class Embedder:
    """Several threads may use one at the same time."""

    def __init__(self, config: IngestConfig, pinned: Mapping[str, str] | None = None) -> None:
        loaded, self.framer = load_pool(config, pinned or {})
        self.pool = loaded.pool
        self.backbones = loaded.backbones
        self._limits = config.limits

    def fetch_ahead(self) -> None:
        """Download what is loaded only on demand. A failure is reported when it is needed."""
        with contextlib.suppress(SetupError):
            self.framer.people.fetch()

    def embed(self, sample: Sample) -> list[Sighting]:
        """One sighting per person, largest first."""
        (result,) = self.embed_many([sample])
        if isinstance(result, DprimeError):
            raise result
        return result

    def embed_many(self, samples: Sequence[Sample]) -> list[list[Sighting] | DprimeError]:
        """One result per sample. A sample that cannot be read spoils only its own."""
        found: list[list[Sighting]] = [[] for _ in samples]
        errors: dict[int, DprimeError] = {}

        def everyone() -> Iterator[tuple[int, Person]]:
            for index, sample in enumerate(samples):
                try:
                    yield from ((index, person) for person in self._read(sample))
                except BadInput as error:
                    errors[index] = error

        # People are embedded as they come, so that a busy clip does not fill the memory.
        queue = everyone()
        while batch := list(itertools.islice(queue, BATCH)):
            embedded = self.embed_people([person for _, person in batch])
            for (index, person), sighting in zip(batch, embedded, strict=True):
                if samples[index].crops:
                    sighting = replace(sighting, crop=make_crop(person))
                if samples[index].bodies:
                    sighting = replace(sighting, bodies=make_bodies(person))
                found[index].append(sighting)
        return [
            errors.get(index) or sorted(sightings, key=lambda s: -s.box.area if s.box else 0)
            for index, sightings in enumerate(found)
        ]

    def embed_people(self, people: Sequence[Person]) -> list[Sighting]:
        return embed_people(self.backbones.values(), people)

    def _read(self, sample: Sample) -> Iterable[Person]:
        if not self.backbones:
            raise embeddings_only()
        if is_clip(sample) and not sample.silhouettes:
            # The decoder and the tracker take a second to import.
            from workers.pipeline.clips import read_clip

            return read_clip(sample, self.framer, self._limits)
        return read_stills(sample, self.framer, self._limits)


def embed_people(backbones: Iterable[Backbone], people: Sequence[Person]) -> list[Sighting]:
    sightings = [
        Sighting(
            {},
            modality=person.modality,
            box=person.box if person.box.area else None,
            thumbnail=person.thumbnail,
            seen=person.seen,
            face_box=person.face_box,
            bystander=person.bystander,
        )
        for person in people
    ]
    for backbone in backbones:
        for sighting, found in zip(sightings, backbone.embed(people), strict=True):
            for name, result in backbone.by_channel(found, sighting.modality).items():
                _note(sighting, name, result)
    return sightings


def _note(sighting: Sighting, channel: str, result: Embedding | Missing) -> None:
    if isinstance(result, Embedding):
        sighting.vectors[channel] = result.vector
        sighting.quality[channel] = round(float(result.quality), 3)
        if result.flaw:
            sighting.flaws[channel] = result.flaw
    else:
        sighting.missing[channel] = result
