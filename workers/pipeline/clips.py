"""From a clip to one person per track."""

from collections.abc import Callable, Iterable

from models.geometry import bounds, crop, expanded, iou, scaled, share_inside
from models.person import Face, Image, Person
from models.sample import Box, Sample
from workers.ingest import Limits
from workers.pipeline.composition import shows_body
from workers.pipeline.framing import Framer
from workers.pipeline.images import Picture
from workers.pipeline.stills import detach
from workers.video.decoding import Clip, Frame
from workers.video.survey import Survey, survey_clip
from workers.video.track import follow_tracks

FaceSearch = Callable[[Image, Box], Face | None]

DETECTOR_PAUSE = 1.0
FACE_DETECTOR_PAUSE = 0.3
"""The least seconds between two looks, of the person detector and of the face detector."""


def read_clip(sample: Sample, framer: Framer, limits: Limits) -> Iterable[Person]:
    """Each track as soon as it ends. With a box, only the track that is shown there."""
    clip = Clip(sample.frames[0], limits)
    if detector := framer.people.get():
        survey = survey_clip(clip, lambda frame: detector.detect(frame.small), DETECTOR_PAUSE)
        find_face: FaceSearch = framer.face_of
    else:
        survey, find_face = _survey_faces(clip, framer)

    def view(image: Image, box: Box) -> Person:
        face = find_face(image, box)
        bodies = [crop(image, box)] if shows_body(box, face) else []
        return detach(Person([face] if face else [], bodies, box=box), Picture(image), sample)

    people = filter(None, (track.person() for track in follow_tracks(clip, survey, view)))
    if (chosen := sample.box) is None:
        return people
    best = max(people, key=lambda person: iou(person.box, chosen), default=None)
    return [best] if best and iou(best.box, chosen) > 0 else []


def _survey_faces(clip: Clip, framer: Framer) -> tuple[Survey, FaceSearch]:
    """Without a person detector, the faces themselves are followed."""

    def detect(frame: Frame) -> list[Box]:
        faces = framer.faces_in(frame.full, bounds(frame.full), 0.06)
        return [scaled(face.box, 1 / frame.scale) for face in faces]

    def face_at(image: Image, box: Box) -> Face | None:
        faces = framer.faces_in(image, expanded(box, 0.4), 0.35)
        return next((face for face in faces if share_inside(face.box, box) >= 0.5), None)

    survey = survey_clip(clip, detect, FACE_DETECTOR_PAUSE)
    survey.background = None  # The bodies under the faces have become part of it.
    return survey, face_at
