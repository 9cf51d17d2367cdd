import cv2
import numpy as np
import pytest

from models.detectors.dlib_hog import DlibHog
from models.detectors.faces import FaceFinder
from models.detectors.quality import body_quality, face_quality
from models.detectors.yunet import YuNet
from models.geometry import rescale
from tests.shared import shared_data
from tests.workers.builders import figure, photo, scene


@pytest.fixture(scope="module", params=["dlib", "yunet"])
def finder(request):
    return FaceFinder(DlibHog(None) if request.param == "dlib" else YuNet(shared_data("models")))


def face_in(finder, image):
    image = np.asarray(image)
    return (finder.find(image, share=0.2) or finder.find_close_up(image))[0]


@pytest.mark.parametrize("zoom", [1, 6])
def test_landmarks_are_in_the_pictures_own_pixels(finder, zoom):
    image = scene((300 * zoom, 200 * zoom), (photo(zoom=zoom), 150 * zoom, 40 * zoom))
    landmarks = face_in(finder, image).landmarks / zoom - (150, 40)
    expected = [(28, 52), (62, 52), (45, 70), (31, 89), (60, 89)]
    np.testing.assert_allclose(landmarks, expected, atol=6)


@pytest.mark.parametrize("tilt", [-35, 35])
def test_a_tilted_close_up_is_found(finder, tilt):
    turn = cv2.getRotationMatrix2D((46, 56), tilt, 1)
    nose = face_in(finder, photo().rotate(tilt)).landmarks[2]
    np.testing.assert_allclose(nose, turn @ (45, 70, 1), atol=8)


def test_noise_holds_no_face(finder):
    for seed in range(5):
        noise = np.random.default_rng(seed).integers(0, 256, (120, 100, 3), np.uint8)
        assert finder.find(noise) == finder.find_close_up(noise) == []


@pytest.mark.parametrize("person", [1, 2, 5, 10])
def test_quality_falls_with_size_and_blur(finder, person):
    image = np.asarray(photo(person))
    face = face_in(finder, image)
    assert face.quality > 0.7
    assert face_quality(rescale(image, 0.25), face.landmarks / 4) < 0.2
    assert face_quality(cv2.GaussianBlur(image, (0, 0), 3), face.landmarks) < 0.2
    assert face_quality(rescale(rescale(image, 0.2), 5), face.landmarks) < 0.35


def test_quality_falls_with_pose(finder):
    face = face_in(finder, photo())
    turned = face.landmarks.copy()
    turned[2, 0] += 28
    assert face_quality(face.image, turned) < 0.5 * face.quality


def test_a_bodys_quality_falls_with_size():
    doll = np.asarray(figure(1, (200, 30, 30)))
    assert body_quality(doll) > 0.7 and body_quality(rescale(doll, 0.05)) < 0.3
