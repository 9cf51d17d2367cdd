"""From a clip to one subject per track."""

from collections.abc import Callable, Iterator

from models.backbones.base import Face, Image
from models.geometry import bounds, expanded, intersection, iou, scaled, share_inside
from models.sample import Box, Sample
from workers.ingest import Limits
from workers.pipeline.framing import Framer
from workers.pipeline.subjects import Subject
from workers.video.decoding import Clip, Frame
from workers.video.following import Follower, Spot
from workers.video.linking import Linker
from workers.video.survey import Survey, survey_clip
from workers.video.track import FaceSearch, Track

DETECTOR_PAUSE = 1.0
FACE_DETECTOR_PAUSE = 0.3
"""The least seconds between two looks, of the person detector and of the face detector."""
CROWDED = 0.25
"""The share of a box that another person's may cover."""


def read_clip(sample: Sample, framer: Framer, limits: Limits) -> Iterator[Subject]:
    """Each track as soon as it ends. With a box, only the track that is shown there."""
    clip = Clip(sample.frames[0], limits)
    if detector := framer.people.get():
        survey = survey_clip(clip, _clipped(lambda f: detector.detect(f.small)), DETECTOR_PAUSE)
        find_face: FaceSearch = framer.face_of
    else:
        survey, find_face = _survey_faces(clip, framer)

    tracks = follow_tracks(clip, survey, lambda: Track(find_face, sample.thumbnail))
    subjects = filter(None, (track.subject(sample.modality) for track in tracks))
    if (chosen := sample.box) is None:
        yield from subjects
        return
    overlaps = ((iou(subject.box, chosen), subject) for subject in subjects if subject.box)
    overlap, subject = max(overlaps, key=lambda pair: pair[0], default=(0, None))
    if subject is not None and overlap > 0:
        yield subject


def follow_tracks(clip: Clip, survey: Survey, new_track: Callable[[], Track]) -> Iterator[Track]:
    follower, linker = Follower(survey.background), Linker(clip.rate)
    tracks: dict[int, Track] = {}
    for index, frame in enumerate(clip.frames()):
        if index in survey.cuts:
            yield from tracks.values()
            tracks, linker = {}, Linker(clip.rate)
            follower.forget()
        spots = follower.step(frame.small, survey.keyframes.get(index))
        crowded = [_is_crowded(spot, spots) for spot in spots]
        links = linker.link(frame.small, [spot.box for spot in spots], crowded)
        for number, track in list(tracks.items()):
            if number not in links or track.has_lapsed(frame.time):
                yield tracks.pop(number)
        for number, place in links.items():
            if number not in tracks:
                tracks[number] = new_track()
            if place is None:
                tracks[number].miss()
            else:
                tracks[number].add(frame, spots[place], crowded[place])
    yield from tracks.values()


def _survey_faces(clip: Clip, framer: Framer) -> tuple[Survey, FaceSearch]:
    """Without a person detector, the faces themselves are followed."""

    def find(image: Image, region: Box | None, share: float) -> list[Face]:
        return framer.faces.find(image, region, share) if framer.faces else []

    def detect(frame: Frame) -> list[Box]:
        return [scaled(face.box, 1 / frame.scale) for face in find(frame.full, None, 0.06)]

    def face_at(image: Image, box: Box) -> Face | None:
        faces = find(image, expanded(box, 0.4), 0.35)
        return next((face for face in faces if share_inside(face.box, box) >= 0.5), None)

    survey = survey_clip(clip, _clipped(detect), FACE_DETECTOR_PAUSE)
    survey.background = None  # The bodies under the faces have become part of it.
    return survey, face_at


def _clipped(detect: Callable[[Frame], list[Box]]) -> Callable[[Frame], list[Box]]:
    def within_frame(frame: Frame) -> list[Box]:
        boxes = (intersection(box, bounds(frame.small)) for box in detect(frame))
        return [box for box in boxes if min(box.width, box.height) >= 8]

    return within_frame


def _is_crowded(spot: Spot, spots: list[Spot]) -> bool:
    others = (other for other in spots if other is not spot and other.is_person)
    return any(share_inside(spot.box, other.box) > CROWDED for other in others)
