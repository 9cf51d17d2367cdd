"""From a clip to one person per track."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from models.geometry import bounds, iou
from models.person import Person
from models.sample import Sample
from workers.ingest import Limits
from workers.pipeline.eyes import DetectorEyes
from workers.pipeline.framing import Framer
from workers.pipeline.thumbnails import make_thumbnail
from workers.video.decoding import Clip
from workers.video.track import Track
from workers.video.tracker import Tracker


def read_clip(sample: Sample, framer: Framer, limits: Limits) -> Iterable[Person]:
    """Each track as soon as it ends. With a box, only the track that is shown there."""
    tracks = _follow(Clip(sample.frames[0], limits), Tracker(DetectorEyes(framer)))
    people = filter(None, (_person(track, sample) for track in tracks))
    if (chosen := sample.box) is None:
        return people
    best = max(people, key=lambda person: iou(person.box, chosen), default=None)
    return [best] if best and iou(best.box, chosen) > 0 else []


def _follow(clip: Clip, tracker: Tracker) -> Iterator[Track]:
    for frame in clip.frames():
        yield from tracker.step(frame)
    yield from tracker.finish()


def _person(track: Track, sample: Sample) -> Person | None:
    if track.box is None or (portrait := track.portrait) is None:
        return None
    thumbnail = make_thumbnail(portrait, bounds(portrait)) if sample.thumbnail else None
    return replace(track.person(), modality=sample.modality, box=track.box, thumbnail=thumbnail)
