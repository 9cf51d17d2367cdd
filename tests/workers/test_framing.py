import io
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from models.errors import BadInput, TooLarge
from models.sample import Box, Sample, unit
from tests.models.gait.walkers import walker
from tests.workers.builders import encode, encode_clip, figure, photo, scene

RED, BLUE = (200, 30, 30), (30, 30, 200)


def embed(embedder, image, **options):
    return embedder.embed(Sample((encode(image),), **options))


def who(embedder, sighting):
    """Which of the first three ORL people the face is most like."""
    known = [embed(embedder, photo(person, 2))[0].vectors["face"] for person in (1, 2, 3)]
    return 1 + int(np.argmax(np.array(known) @ sighting.vectors["face"]))


def detect(embedder, monkeypatch, boxes):
    detector = SimpleNamespace(detect=lambda image: boxes)
    monkeypatch.setattr(embedder.framer.people, "get", lambda: detector)


@pytest.mark.parametrize("size", [(92, 112), (300, 300), (480, 270), (150, 320)])
def test_a_portrait_has_no_body_and_costs_no_person_detection(embedder, monkeypatch, size):
    monkeypatch.setattr(embedder.framer.people, "get", lambda: pytest.fail("it was asked for"))
    (sighting,) = embed(embedder, scene(size, (photo(), (size[0] - 92) // 2, 0)))
    assert set(sighting.vectors) == {"face"}
    assert sighting.missing == {"body": "no_body", "gait": "no_silhouettes"}


def test_a_tall_crop_is_a_body_with_or_without_its_face(embedder):
    doll = figure(1, RED)
    assert set(embed(embedder, doll)[0].vectors) == {"face", "body"}
    doll.paste((60, 40, 20), (34, 0, 126, 112))
    (sighting,) = embed(embedder, doll)
    assert (set(sighting.vectors), sighting.box) == ({"body"}, Box(0, 0, 160, 720))


def test_a_face_low_in_a_crop_is_someone_elses(embedder):
    doll = figure(1, RED)
    doll.paste((60, 40, 20), (34, 0, 126, 112))
    doll.paste(photo(2), (60, 330))
    assert set(embed(embedder, doll, framing="crop")[0].vectors) == {"body"}


@pytest.mark.parametrize("size", [(2, 2), (64, 128), (320, 240), (2, 3000), (3000, 2)])
def test_a_blank_picture_is_unusable_or_holds_nobody(embedder, size):
    for framing in ("auto", "crop"):
        (sighting,) = embed(embedder, scene(size), framing=framing)
        assert sighting.vectors == {} and sighting.missing["face"] == "no_face"
    assert embed(embedder, scene(size), framing="full") == []


def test_a_bystander_does_not_make_a_portrait_a_group(embedder):
    image = scene((420, 300), (photo(1, zoom=2.2), 20, 20), (photo(2), 310, 10))
    assert [who(embedder, s) for s in embed(embedder, image)] == [1]
    assert [who(embedder, s) for s in embed(embedder, image, framing="full")] == [1, 2]


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize(
    ("size", "main"), [((520, 300), (20, 20)), ((400, 400), (60, 50))], ids=["aside", "composed"]
)
def test_bystanders_are_given_on_request_and_change_nothing_else(embedder, size, main, turn):
    zoom = 2.2 if size[0] > size[1] else 3
    others = [(photo(n, zoom=0.7), size[0] - 70, y) for n, y in ((2, 10), (3, 200))]
    image = scene(size, (photo(1, zoom=zoom), *main), *others).rotate(turn, expand=True)
    (alone,) = embed(embedder, image)
    first, *rest = embed(embedder, image, bystanders=True)
    assert (first.box, first.bystander) == (alone.box, False)
    assert first.vectors["face"] @ alone.vectors["face"] > 0.99999
    assert sorted((who(embedder, s), s.bystander) for s in rest) == [(2, True), (3, True)]
    for sighting in rest:
        (chosen,) = embed(embedder, image, box=sighting.box, bystanders=True)
        assert who(embedder, chosen) == who(embedder, sighting)


def test_a_crop_shows_the_face_that_was_embedded_or_else_the_body(embedder):
    doll = figure(2, RED)
    assert embed(embedder, doll)[0].crop is None
    (sighting,) = embed(embedder, doll, crops=True)
    assert who(embedder, embedder.embed(Sample((sighting.crop,)))[0]) == 2
    doll.paste((60, 40, 20), (34, 0, 126, 112))
    assert PIL.Image.open(io.BytesIO(embed(embedder, doll, crops=True)[0].crop)).size == (36, 160)


@pytest.mark.parametrize(
    ("size", "places"),
    [
        ((184, 112), [(0, 0), (92, 0)]),
        ((276, 112), [(0, 0), (92, 0), (184, 0)]),
        ((92, 224), [(0, 0), (0, 112)]),
        ((240, 520), [(10, 60), (130, 80)]),
        ((1280, 720), [(100, 100), (600, 300), (1000, 500)]),
    ],
)
def test_a_group_gives_everyone_and_a_box_chooses_one(embedder, size, places):
    image = scene(size, *((photo(n), x, y) for n, (x, y) in enumerate(places, 1)))
    sightings = embed(embedder, image)
    assert sorted(who(embedder, s) for s in sightings) == list(range(1, len(places) + 1))
    assert [s.box.area for s in sightings] == sorted((s.box.area for s in sightings), reverse=True)
    for sighting in sightings:
        (chosen,) = embed(embedder, image, box=sighting.box)
        assert chosen.vectors["face"] @ sighting.vectors["face"] > 0.98
    assert len(embed(embedder, image, framing="crop")) == 1


def test_each_face_is_tied_to_its_own_body(embedder, monkeypatch):
    image = scene((900, 800), (figure(1, RED), 100, 20), (figure(2, BLUE), 250, 70))
    image.paste(photo(3), (700, 100))
    # The first box holds both faces, and the third none.
    boxes = [Box(90, 20, 290, 720), Box(250, 70, 160, 720), Box(380, 200, 200, 500)]
    detect(embedder, monkeypatch, boxes)
    first, second, faceless, bodiless = embed(embedder, image, framing="full")
    assert [first.box, second.box, faceless.box] == boxes
    assert [who(embedder, s) for s in (first, second, bodiless)] == [1, 2, 3]
    assert set(first.vectors) == set(second.vectors) == {"face", "body"}
    assert (set(faceless.vectors), set(bodiless.vectors)) == ({"body"}, {"face"})


@pytest.mark.parametrize(
    ("box", "channels"),
    [
        (Box(150, 130, 260, 250), {"face"}),
        (Box(100, 130, 380, 420), {"face", "body"}),
        (Box(220, 0, 620, 500), {"face", "body"}),
    ],
    ids=["head and shoulders", "sitting", "bending"],
)
def test_a_detected_person_is_a_body_in_any_pose(embedder, monkeypatch, box, channels):
    detect(embedder, monkeypatch, [box])
    image = scene((900, 800), (figure(1, RED), 200, 130))
    (sighting,) = embed(embedder, image, framing="full")
    assert (sighting.box, set(sighting.vectors)) == (box, channels)
    image.paste((60, 40, 20), (234, 130, 326, 242))
    assert set(embed(embedder, image, framing="full")[0].vectors) == {"body"}


def test_one_who_lies_among_others_does_not_turn_the_picture(embedder, monkeypatch):
    image = scene((900, 800), (figure(1, RED), 100, 20), (photo(2, zoom=1.5).rotate(180), 600, 300))
    image.paste((60, 40, 20), (134, 20, 226, 132))
    detect(embedder, monkeypatch, [Box(100, 20, 160, 720)])
    assert embed(embedder, image, framing="full")[0].box == Box(100, 20, 160, 720)


def test_a_box_beside_the_picture_is_refused(embedder):
    with pytest.raises(BadInput, match="covers nothing of the 92×112 picture"):
        embed(embedder, photo(), box=Box(100, 0, 50, 50))


def test_a_tracklet_is_the_mean_of_its_frames(embedder):
    frames = tuple(encode(photo(1, number)) for number in (1, 2, 3))
    singles = [embedder.embed(Sample((frame,)))[0] for frame in frames]
    (pooled,) = embedder.embed(Sample((*frames, encode(scene((92, 112)))), modality="infrared"))
    expected = unit(sum(s.quality["face"] * s.vectors["face"] for s in singles))
    np.testing.assert_allclose(pooled.vectors["face"], expected, atol=1e-5)
    assert pooled.modality == "infrared"


def test_supplied_silhouettes_give_gait(embedder):
    masks = tuple(encode(PIL.Image.fromarray(mask)) for mask in walker(0))
    (both,) = embedder.embed(Sample((encode(figure(1, RED)),), masks))
    (alone,) = embedder.embed(Sample((), masks))
    assert (set(both.vectors), set(alone.vectors)) == ({"face", "body", "gait"}, {"gait"})


def test_a_tracklet_is_checked_as_a_whole(embedder):
    frame = encode(photo())
    with pytest.raises(TooLarge, match="256 frames, and this one has 257"):
        embedder.embed(Sample((b"never decoded",) * 257))
    with pytest.raises(TooLarge, match="pixels in all"):
        embedder.embed(Sample((b"P5 7000 7000 255 ",) * 6))
    with pytest.raises(BadInput, match="truncated"):
        embedder.embed(Sample((frame, frame[:900], *[frame] * 30)))
    with pytest.raises(BadInput, match="Send the clip alone"):
        embedder.embed(Sample((frame, encode_clip([photo()]))))
    with pytest.raises(BadInput, match="no frames"):
        embedder.embed(Sample(()))


def test_a_batch_gives_what_single_samples_give(embedder):
    samples = [Sample((encode(photo(person)),)) for person in range(1, 20)]
    first, error, *rest = embedder.embed_many([samples[0], Sample((b"",)), *samples[1:]])
    assert error.code == "empty_image"
    for sample, (batched,) in zip(samples, [first, *rest], strict=True):
        assert batched.vectors["face"] @ embedder.embed(sample)[0].vectors["face"] > 0.99999
