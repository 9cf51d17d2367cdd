"""A sample as a client sent it, and the way from there to sightings."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from app.metrics import Metrics
from app.settings import Settings
from app.store.records import ExemplarRecord, digest_of, digest_of_vectors
from models.errors import BadInput
from models.pool import Channel, channel_named
from models.sample import Modality, Sample, Sighting
from workers.ingest import Ingest

T = TypeVar("T")
R = TypeVar("R")

AT_ONCE = 8
"""Samples of one request in the ingest queue together, so that one request cannot fill it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    """Either pixels or embeddings, with what the client said about them."""

    sample: Sample | None = None
    embeddings: Mapping[str, Sequence[float]] = field(default_factory=dict)
    quality: Mapping[str, float] = field(default_factory=dict)
    modality: Modality = "rgb"
    camera: str | None = None
    track_id: str | None = None
    captured_at: float | None = None
    faces_only: bool = False
    """Only people who show a usable face, the largest first. It is an error if there is none."""
    # Only identification reads the rest.
    most_people: int | None = None
    top_k: int = 3
    admit: bool = True
    target_fpir: float | None = None
    per_visit: bool = False
    trial: bool = False

    def digest(self, sighting: Sighting) -> str:
        """Pixels are known by their bytes, since a model's last digits vary with its batch."""
        if self.sample is None:
            return digest_of_vectors(sighting.vectors)
        place = repr((sighting.box, sighting.seen)).encode()
        return digest_of(place, *self.sample.frames, *self.sample.silhouettes)

    def record(self, sighting: Sighting, identity_id: str, event_id: str) -> ExemplarRecord:
        return ExemplarRecord(
            identity_id=identity_id,
            event_id=event_id,
            vectors=sighting.vectors,
            digest=self.digest(sighting),
            quality=sighting.quality,
            modality=sighting.modality,
            camera=self.camera,
            track_id=self.track_id,
            captured_at=self.captured_at,
        )


class SampleReader:
    def __init__(
        self, ingest: Ingest, channels: Mapping[str, Channel], metrics: Metrics, settings: Settings
    ) -> None:
        self.channels = channels
        self.at_once = max(1, min(AT_ONCE, settings.queue_size // 4))
        self._ingest, self._metrics = ingest, metrics
        self._limits, self._thumbnails = settings.ingest.limits, settings.thumbnails
        self._crops = settings.keep_crops and settings.crop_days > 0

    async def read(
        self, submission: Submission, thumbnail: bool = False, bodies: bool = False
    ) -> list[Sighting]:
        """Everyone in a submission, largest first."""
        for name in submission.quality:
            channel_named(self.channels, name)
        if submission.sample is None:
            given = submission.embeddings.items()
            vectors = {name: channel_named(self.channels, name).unit(each) for name, each in given}
            found = [Sighting(vectors, modality=submission.modality)]
        else:
            self._limits.check_length(submission.sample)
            sample = replace(
                submission.sample,
                thumbnail=thumbnail and self._thumbnails,
                bodies=bodies and self._crops,
            )
            started = time.perf_counter()
            found = await self._ingest.embed(sample)
            self._metrics.stage_seconds.labels("ingest").observe(time.perf_counter() - started)
        if submission.faces_only:
            found = self._by_face(found)
        return [_with_quality(sighting, submission.quality) for sighting in found]

    async def read_each(
        self, submissions: Sequence[Submission], thumbnail: bool = False
    ) -> list[list[Sighting] | BadInput]:
        """A bad picture only skips its sample. Bad vectors mean a faulty client, and fail all."""

        async def read(submission: Submission) -> list[Sighting] | BadInput:
            try:
                found = await self.read(submission, thumbnail)
            except BadInput as error:
                if submission.sample is None:
                    raise
                return error
            return found or BadInput("no_person", "Nobody was found in the sample. Send another.")

        return await each(submissions, read, self.at_once)

    def can_identify(self, sighting: Sighting) -> bool:
        return any(not self.channels[name].supporting for name in sighting.vectors)

    def shows_face(self, sighting: Sighting) -> bool:
        return any(self.channels[name].shows == "face" for name in sighting.vectors)

    def _by_face(self, found: list[Sighting]) -> list[Sighting]:
        if not (found := list(filter(self.shows_face, found))):
            raise BadInput("no_face", "The picture shows no usable face. Send a clearer one.")
        return sorted(found, key=lambda each: -each.face_box.area if each.face_box else 0)

    def unusable(self, sighting: Sighting) -> BadInput:
        """Why a sighting has nothing that identifies."""
        identifying = [name for name, channel in self.channels.items() if not channel.supporting]
        reasons = [sighting.missing[name] for name in identifying if name in sighting.missing]
        return BadInput(
            reasons[0] if reasons else "unusable_sample",
            f"Nothing in the sample can identify a person: it needs {' or '.join(identifying)}. "
            "Send a sample that shows the person clearly.",
        )


async def each(items: Sequence[T], work: Callable[[T], Awaitable[R]], at_once: int) -> list[R]:
    """Await `work` on every item, a few at a time. The first error ends them all."""
    if len(items) == 1:
        return [await work(items[0])]
    results: dict[int, R] = {}
    remaining = enumerate(items)

    async def take_turns() -> None:
        for index, item in remaining:
            results[index] = await work(item)
            await asyncio.sleep(0)  # Work that never waits would keep other requests out.

    tasks = [asyncio.create_task(take_turns()) for _ in range(min(at_once, len(items)))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
    return [results[index] for index in range(len(items))]


def _with_quality(sighting: Sighting, stated: Mapping[str, float]) -> Sighting:
    """The client's word on quality replaces the backbone's."""
    if not stated:
        return sighting
    known = {name: value for name, value in stated.items() if name in sighting.vectors}
    return replace(sighting, quality=sighting.quality | known)
