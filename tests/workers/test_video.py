import itertools
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from models.errors import BadInput, TooLarge
from models.geometry import iou
from models.sample import Box, Sample
from tests.shared import shared_data
from tests.workers.builders import encode, encode_clip, photo, scene
from workers.ingest import Limits
from workers.pipeline.clips import read_clip
from workers.video.containers import clip_format
from workers.video.decoding import Clip

RED, GREEN = (220, 20, 20), (20, 200, 20)
NOISE = np.random.default_rng(0).integers(60, 230, (30, 120), np.uint8)
WALL = cv2.cvtColor(cv2.resize(NOISE, (960, 240)), cv2.COLOR_GRAY2RGB)
GRAIN = [np.random.default_rng(n).integers(0, 255, (64, 96, 3), np.uint8) for n in range(30)]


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
    """Puts a detector of red and green walkers in DETR's place, and lists its runs."""
    runs = []

    def detect(image):
        runs.append(image.shape)
        masks = (image[..., c].astype(int) - image[..., 2] > 90 for c in (0, 1))
        return [Box(*cv2.boundingRect(m.astype(np.uint8))) for m in masks if m.sum() > 800]

    monkeypatch.setattr(embedder.framer.people, "get", lambda: SimpleNamespace(detect=detect))
    return runs


def tracks(embedder, frames, **options):
    sample = Sample((encode_clip(frames),), **options)
    return sorted(read_clip(sample, embedder.framer, Limits()), key=lambda person: person.seen)


def shirts(person):
    return {int(body[30:70, 10:-10].mean(axis=(0, 1)).argmax()) for body in person.bodies}


@pytest.mark.parametrize(
    ("kind", "codec"),
    [
        ("mp4", "libx264"),
        ("mov", "mpeg4"),
        ("matroska", "libx264"),
        ("webm", "libvpx-vp9"),
        ("avi", "mjpeg"),
        ("mpegts", "libx264"),
    ],
)
def test_containers_are_known_by_content(kind, codec):
    frames = list(Clip(encode_clip(GRAIN[:10], 10, kind, codec), Limits()).frames())
    assert [round(frame.time, 1) for frame in frames] == [n / 10 for n in range(10)]
    assert frames[0].full.shape == (64, 96, 3)


@pytest.mark.parametrize("kind", ["mp4", "matroska", "avi"])
def test_a_title_that_is_not_utf8_does_not_matter(kind):
    data = encode_clip(GRAIN[:10], 10, kind, "mpeg4", title="Entree")
    assert b"Entree" in data
    clip = Clip(data.replace(b"Entree", "Entrée".encode("latin-1")), Limits())
    assert len(list(clip.frames())) == 10


def test_a_fast_clip_is_thinned():
    clip = Clip(encode_clip(GRAIN * 2, rate=60), Limits())
    assert len(list(clip.frames())) == clip.rate == 15


def test_a_phones_clip_is_turned_upright():
    upright = np.array(photo())
    data = encode_clip([np.rot90(upright).copy()], rotation=-90)
    assert np.abs(next(Clip(data, Limits()).frames()).full - upright.astype(int)).mean() < 5


def test_limits_apply_before_any_frame_is_read():
    data = encode_clip(GRAIN)
    with pytest.raises(TooLarge, match=r"may last 2 s, and this one reaches 2\.9 s"):
        Clip(data, Limits(clip_seconds=2))
    with pytest.raises(TooLarge, match="this one has 96×64"):
        Clip(data, Limits(pixels=5000))
    with pytest.raises(TooLarge, match="Lower its rate"):
        Clip(encode_clip(GRAIN, rate=1000), Limits(clip_seconds=0.1))


@pytest.mark.parametrize("index_first", [False, True])
def test_a_truncated_clip_is_refused(embedder, index_first):
    data = encode_clip(GRAIN, options={"movflags": "frag_keyframe"} if index_first else None)
    with pytest.raises(BadInput, match="truncated or damaged"):
        embedder.embed(Sample((data[: len(data) // 2],)))


def test_a_clip_cannot_name_other_files(embedder, tmp_path):
    other = tmp_path / "other.ts"
    other.write_bytes(encode_clip([photo()] * 5, kind="mpegts"))
    playlists = [
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{other}\n#EXT-X-ENDLIST\n".encode(),
        f"ffconcat version 1.0\nfile {other}\n".encode(),
    ]
    for playlist in playlists:
        with pytest.raises(BadInput, match="not an image"):
            embedder.embed(Sample((playlist,)))
        with pytest.raises(BadInput, match="damaged"):
            Clip(playlist, Limits())


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_images_in_a_video_container_are_not_clips(kind):
    assert clip_format(encode(photo(), kind)) is None


def test_each_passage_is_one_track_with_its_silhouettes(embedder, looks):
    passes = [[street((colour, 12 * n - 30, n)) for n in range(33)] for colour in (RED, GREEN)]
    empty = [street()] * 40
    first, second = tracks(embedder, [*empty[:5], *passes[0], *empty, *passes[1], *empty[:5]])
    assert (shirts(first), shirts(second)) == ({0}, {1})
    assert first.seen == pytest.approx((0.7, 3.5), abs=0.5)
    assert len(looks) <= 10

    def likeness(mask, step):
        truth = walker(160, step)
        x, y, width, height = cv2.boundingRect(truth)
        a, b = (cv2.resize(m, (32, 64)) > 127 for m in (mask, truth[y : y + height, x : x + width]))
        return (a & b).sum() / (a | b).sum()

    assert all(max(likeness(m, n) for n in range(33)) > 0.8 for m in first.silhouettes)
    assert "gait" in embedder.embed_people([first])[0].vectors


def test_standing_still_keeps_the_track_and_costs_no_looks(embedder, looks):
    (person,) = tracks(embedder, [street()] * 3 + [street((RED, 160, 1))] * 100)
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
    assert all(person.seen == (0, 3.5) for person in people)
    for person in people:
        (chosen,) = tracks(embedder, frames, box=person.box)
        assert shirts(chosen) == shirts(person)


def test_a_moving_camera_gives_a_track_but_no_silhouettes(embedder, looks):
    (person,) = tracks(embedder, [street((RED, 60 + 5 * n, n), pan=3 * n) for n in range(40)])
    assert person.bodies and not person.silhouettes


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
