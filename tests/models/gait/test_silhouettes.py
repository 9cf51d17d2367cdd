import cv2
import numpy as np
import pytest

from models.gait.silhouettes import normalise, prepare_walk
from tests.models.gait.walkers import walker


@pytest.mark.parametrize("scale", [0.25, 0.4, 1, 3])
def test_a_person_fills_the_height_and_stands_in_the_middle(scale):
    frame = normalise(walker(1, scale=scale)[5])
    assert frame.shape == (64, 44)
    assert frame[0].any()
    assert frame[-1].any()
    assert np.average(np.arange(44), weights=frame.sum(axis=0)) == pytest.approx(22, abs=1.2)


def test_the_place_in_the_picture_does_not_matter():
    mask = walker(1)[5]
    moved = np.pad(mask, ((90, 3), (11, 200)))
    assert np.array_equal(normalise(mask), normalise(moved))


@pytest.mark.parametrize("shape", [(400, 1), (16, 900), (64, 44)])
def test_a_blob_of_any_shape_fits(shape):
    assert normalise(np.full(shape, 255, dtype=np.uint8)).shape == (64, 44)


@pytest.mark.parametrize("period", [8, 11, 26, 60])
def test_a_walk_is_seen_at_any_frame_rate(period):
    assert prepare_walk(walker(1, frames=60, period=period)).shape == (60, 64, 44)


def ragged(masks):
    rng = np.random.default_rng(0)
    for mask in masks:
        soft = cv2.GaussianBlur(mask, (0, 0), 1.5)
        yield ((soft > rng.uniform(30, 225, mask.shape)) * 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("masks", "reason"),
    [
        ([], "no_silhouettes"),
        ([np.zeros((80, 40), dtype=np.uint8)] * 30, "no_silhouettes"),
        (walker(1, scale=0.05), "no_silhouettes"),
        (walker(1, frames=11), "track_too_short"),
        ([walker(1)[6]] * 40, "not_walking"),
        (walker(1, swing=0), "not_walking"),
        (list(ragged([walker(1)[6]] * 40)), "not_walking"),
    ],
)
def test_what_is_not_a_walk_says_why(masks, reason):
    assert prepare_walk(masks) == reason


def test_empty_frames_are_passed_over():
    masks = walker(1)
    assert np.array_equal(prepare_walk([masks[0] * 0, *masks]), prepare_walk(masks))
