import itertools
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from benchmarks import tracking
from models.detectors.people import Detection
from models.geometry import iou
from models.sample import Box, Sample
from tests.shared import shared_data
from tests.workers.builders import encode, encode_clip, photo, scene
from workers.ingest import IngestConfig, Limits
from workers.pipeline.clips import read_clip
from workers.pipeline.embedder import Embedder
from workers.pipeline.eyes import DetectorEyes
from workers.video.frame import Frame
from workers.video.tracker import Tracker
from workers.video.zone import Zone

RED, GREEN = (220, 20, 20), (20, 200, 20)
NOISE = np.random.default_rng(0).integers(60, 230, (30, 120), np.uint8)
WALL = cv2.cvtColor(cv2.resize(NOISE, (960, 240)), cv2.COLOR_GRAY2RGB)


def walker(x, step):
    """The mask of someone 150 px tall, whose legs swing with `step`."""
    mask = np.zeros((240, 320), np.uint8)
    cv2.circle(mask, (x, 62), 12, 255, -1)
    cv2.rectangle(mask, (x - 18, 72), (x + 18, 135), 255, -1)
    for side in (-1, 1):
        cv2.line(mask, (x, 135), (x + round(side * 26 * np.sin(step * 0.7)), 194), 255, 12)
    return mask


def street(*people, pan=0):
    """A frame with a walker for each (colour, x, step)."""
    frame = WALL[:, pan : pan + 320].copy()
    for colour, x, step in people:
        mask = walker(x, step) > 0
        pattern = np.roll(WALL[:, :320], x, axis=1) / 700 + 0.67
        frame[mask] = (pattern * colour)[mask]
    return frame


@pytest.fixture
def looks(embedder, monkeypatch):
    """Puts a detector of red and green walkers in the pool's place, and lists its runs."""
    runs = []

    def scan(image):
        runs.append(image.shape)
        masks = (image[..., c].astype(int) - image[..., 2] > 90 for c in (0, 1))
        boxes = [Box(*cv2.boundingRect(m.astype(np.uint8))) for m in masks if m.sum() > 800]
        return [Detection(box, detector.score, True) for box in boxes]

    detector = SimpleNamespace(scan=scan, pause=0.0, score=0.9)
    monkeypatch.setattr(embedder.framer.people, "get", lambda: detector)
    return runs


def frame_at(time, pixels):
    return Frame(av.VideoFrame.from_ndarray(np.asarray(pixels), "rgb24"), time)


def follow(embedder, frames, zone=None):
    tracker = Tracker(DetectorEyes(embedder.framer), zone)
    ended = [t for n, each in enumerate(frames) for t in tracker.step(frame_at(n / 10, each))]
    return ended + tracker.finish()


def tracks(embedder, frames, **options):
    sample = Sample((encode_clip(frames),), **options)
    return sorted(read_clip(sample, embedder.framer, Limits()), key=lambda person: person.seen)


def shirts(person):
    return {int(body[30:70, 10:-10].mean(axis=(0, 1)).argmax()) for body in person.bodies}


def test_each_passage_is_one_track_with_its_silhouettes(embedder, looks):
    passes = [[street((colour, 12 * n - 30, n)) for n in range(33)] for colour in (RED, GREEN)]
    empty = [street()] * 40
    first, second = tracks(embedder, [*empty[:5], *passes[0], *empty, *passes[1], *empty[:5]])
    assert (shirts(first), shirts(second)) == ({0}, {1})
    assert first.seen == pytest.approx((0.7, 3.5), abs=0.5)
    assert len(looks) <= 38, "the empty street costs no look"

    def likeness(mask, step):
        truth = walker(160, step)
        x, y, width, height = cv2.boundingRect(truth)
        a, b = (cv2.resize(m, (32, 64)) > 127 for m in (mask, truth[y : y + height, x : x + width]))
        return (a & b).sum() / (a | b).sum()

    assert all(max(likeness(m, n) for n in range(33)) > 0.8 for m in first.silhouettes)
    assert "gait" in embedder.embed_people([first])[0].vectors


def test_standing_still_keeps_the_track_and_costs_no_looks(embedder, looks):
    (person,) = tracks(embedder, [street()] * 4 + [street((RED, 160, 1))] * 100)
    assert person.seen[1] > 10 and len(looks) == 2
    assert embedder.embed_people([person])[0].missing["gait"] == "not_walking"


def crossing(start):
    return [street((RED, 40 + 6 * n, n), (GREEN, 280 - 6 * n, n + 1)) for n in range(start, 41)]


def test_someone_hidden_while_the_detector_looks_is_not_mixed_with_another(embedder, looks):
    seen = [shirts(person) for person in tracks(embedder, crossing(0))]
    assert {0} in seen and {1} in seen and {0, 1} not in seen


def test_people_who_cross_keep_their_tracks_and_a_box_chooses_one(embedder, looks):
    frames = crossing(5)
    people = tracks(embedder, frames)
    assert sorted(map(shirts, people), key=min) == [{0}, {1}]
    assert all(person.seen == (0, 3.4) for person in people)
    for person in people:
        (chosen,) = tracks(embedder, frames, box=person.box)
        assert shirts(chosen) == shirts(person)


def test_a_moving_camera_gives_a_track_but_no_silhouettes(embedder, looks):
    (person,) = tracks(embedder, [street((RED, 60 + 5 * n, n), pan=3 * n) for n in range(40)])
    assert person.bodies and not person.silhouettes


def test_a_slow_detector_still_gives_one_track_with_a_gait(embedder, looks):
    embedder.framer.people.get().pause = 1.0
    (person,) = tracks(embedder, [street((RED, 6 * n - 30, n)) for n in range(60)])
    assert len(looks) <= 7 and "gait" in embedder.embed_people([person])[0].vectors


def test_whoever_comes_in_where_someone_left_is_another_track(embedder, looks):
    leaving = [street((RED, 200 + 10 * n, n)) for n in range(22)]
    assert len(follow(embedder, leaving + leaving[::-1])) == 2


def test_a_doubtful_thing_is_nobody_until_it_moves(embedder, looks):
    embedder.framer.people.get().score = 0.5
    passer_by = [street((RED, 40, 1), (GREEN, 150 + 6 * n, n)) for n in range(20)]
    assert [shirts(track.person()) for track in follow(embedder, passer_by)] == [{1}]


def test_changes_of_light_do_not_make_it_somebody(embedder, looks):
    embedder.framer.people.get().score = 0.5
    lit = street((RED, 160, 1))
    dim = (lit * 0.75).astype(np.uint8)
    assert follow(embedder, ([lit] * 10 + [dim] * 10) * 3) == [] and len(looks) > 3


def test_only_the_zone_is_watched(embedder, looks):
    right = Zone([(0.6, 0), (1, 0), (1, 1), (0.6, 1)])
    outside = [street((RED, 40 + 3 * n, n)) for n in range(20)]
    assert follow(embedder, outside, right) == [] and len(looks) == 1
    both = [street((RED, 40 + 3 * n, n), (GREEN, 220 + 3 * n, n)) for n in range(20)]
    assert [shirts(track.person()) for track in follow(embedder, both, right)] == [{1}]


def test_a_printed_clock_is_not_motion(embedder, looks):
    frames = [cv2.resize(street(), (1280, 720)) for _ in range(10)]
    for second, frame in enumerate(frames):
        cv2.putText(
            frame, f"12:00:0{second}", (20, 40), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2
        )
    follow(embedder, [frame for frame in frames for _ in range(3)])
    assert len(looks) == 1


def test_a_change_of_size_starts_afresh(embedder, looks):
    frames = [street((RED, 60 + 4 * n, n)) for n in range(30)]
    frames[15:] = [cv2.resize(frame, (480, 400)) for frame in frames[15:]]
    assert len(follow(embedder, frames)) == 2


def test_what_the_detector_does_not_confirm_is_nobody(embedder, looks):
    assert tracks(embedder, [street(((20, 20, 220), 12 * n - 30, n)) for n in range(33)]) == []


def test_without_a_person_detector_faces_are_followed(embedder):
    frames = [
        scene((480, 240), (photo(1), 20 + 3 * n, 30), (photo(2), 360 - 2 * n, 100))
        for n in range(20)
    ]
    sightings = embedder.embed(Sample((encode_clip(frames),), thumbnail=True))
    known = [embedder.embed(Sample((encode(photo(n, 2)),)))[0].vectors["face"] for n in (1, 2)]
    sightings.sort(key=lambda sighting: sighting.box.x)
    for sighting, vector in zip(sightings, known, strict=True):
        assert sighting.vectors["face"] @ vector > 0.93 and sighting.thumbnail


def test_a_cut_ends_the_tracks(embedder):
    shots = [
        scene((320, 240), (photo(person), 110, 60), colour=colour)
        for person, colour in ((1, (0, 0, 0)), (2, (255, 255, 255)))
    ]
    first, second = embedder.embed(Sample((encode_clip([shots[0]] * 10 + [shots[1]] * 10),)))
    assert first.vectors["face"] @ second.vectors["face"] < 0.93


@pytest.fixture(scope="module")
def real_frames():
    """The second passage's arrival, from an empty room to standing at the table."""
    with av.open(str(shared_data("video/one-by-one-person-detection.mp4"))) as container:
        return [f.to_image() for f in itertools.islice(container.decode(video=0), 220, 260)]


def test_detr_finds_someone_from_behind(whole_person, real_frames):
    (sighting,) = whole_person.embed(Sample((encode(real_frames[-1], "JPEG"),)))
    assert iou(sighting.box, Box(385, 5, 160, 380)) > 0.7
    assert set(sighting.vectors) == {"body"}
    assert whole_person.embed(Sample((encode(real_frames[0], "JPEG"),), framing="full")) == []


def test_a_real_arrival_is_one_track(whole_person, real_frames):
    (sighting,) = whole_person.embed(Sample((encode_clip(real_frames),)))
    assert "body" in sighting.vectors and sighting.seen == pytest.approx((0.8, 3.9), abs=0.4)


@pytest.fixture(scope="module")
def test_pool():
    return Embedder(IngestConfig(shared_data("models/pool.toml"), shared_data("models")))


def test_a_clear_face_starts_a_track_though_no_body_is_found(test_pool):
    frames = [scene((640, 360), (photo(5), 200 + 4 * n, 100)) for n in range(10)]
    (sighting,) = test_pool.embed(Sample((encode_clip(frames),)))
    assert set(sighting.vectors) == {"face"}


def test_each_passage_of_the_real_clip_is_one_track_with_a_body(test_pool):
    clip = shared_data("video/one-by-one-person-detection.mp4").read_bytes()
    sightings = test_pool.embed(Sample((clip,)))
    assert len(sightings) == 6 and all("body" in each.vectors for each in sightings)


def test_a_crowd_is_followed_without_mixing_people(test_pool):
    paths = tracking.follow(shared_data("pets/s2l1.avi"), test_pool.framer)
    found = tracking.score(paths, tracking.read_truth(shared_data("pets/gt.txt")))
    assert found.tracks <= 26 and found.idf1 >= 0.8 and found.purity >= 0.95
