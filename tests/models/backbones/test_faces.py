import cv2
import dlib
import numpy as np
import pytest

from models.alignment import TEMPLATE, align, fit_similarity, transform
from models.backbones.dlib import PREPROCESSING
from models.backbones.dlib_graph import build_graph
from models.backbones.onnx_model import OnnxModel
from models.detectors.dlib_hog import DlibHog
from models.detectors.faces import FaceFinder
from models.dlib_files import LANDMARKS, RESNET, find_dlib_file
from models.errors import SetupError
from models.person import Face, Person
from models.pool_file import ChannelSpec
from models.sample import Box, unit
from tests.shared import shared_data
from tests.workers.builders import photo, save_network, scene
from workers.pipeline.loading import load_backbone

TURN = np.array([[1.2, -0.4, 60.0], [0.4, 1.2, 10.0]])
COLOURS = cv2.resize(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8), (260, 260))
FACE = Face(COLOURS, Box(50, 60, 130, 150), transform(TEMPLATE, TURN), 0.9)


def load(backbone, folder=None, **settings):
    return load_backbone(ChannelSpec(name="face", backbone=backbone, **settings), folder, "cpu")


@pytest.fixture(scope="module")
def resnet():
    return load("dlib")


@pytest.fixture(scope="module")
def converted():
    return OnnxModel(build_graph(find_dlib_file(RESNET, None).read_bytes()), PREPROCESSING, "cpu")


def test_a_similarity_is_recovered():
    np.testing.assert_allclose(fit_similarity(TEMPLATE, FACE.landmarks), TURN, atol=1e-4)


def test_a_large_face_is_aligned_like_a_small_one():
    large = cv2.resize(COLOURS, None, fx=8, fy=8)
    difference = align(large, FACE.landmarks * 8 + 3.5) - align(COLOURS, FACE.landmarks).astype(int)
    assert np.abs(difference).mean() < 1


@pytest.mark.parametrize("person", [1, 2, 3])
def test_our_resnet_gives_dlibs_own_vectors(resnet, converted, person):
    image = np.asarray(scene((200, 200), (photo(person), 50, 40))) * [1, 0.8, 0.7]
    image = image.astype(np.uint8)
    (found,) = dlib.get_frontal_face_detector()(image, 1)
    shape = dlib.shape_predictor(str(find_dlib_file(LANDMARKS, None)))(image, found)
    chip = dlib.get_face_chip(image, shape)
    network = dlib.face_recognition_model_v1(str(find_dlib_file(RESNET, None)))
    theirs = np.array(network.compute_face_descriptor(chip))
    np.testing.assert_allclose(converted.encode([chip])[0], theirs, atol=1e-4)
    (ours,) = resnet.embed([Person(FaceFinder(DlibHog(None)).find(image, share=0.3))])
    assert ours.vector @ unit(theirs) > 0.99


def test_no_face_and_a_smudge_are_told_apart(resnet):
    smudge = Face(FACE.image, FACE.box, FACE.landmarks, 0.0)
    none, poor, _ = resnet.embed([Person(), Person([smudge]), Person([FACE])])
    assert (none, poor) == ("no_face", "poor_face")


def test_sface_aligns_and_orders_colours_as_opencv_does(tmp_path):
    path = save_network(tmp_path / "sface.onnx", (1, 3, 112, 112), grid=8)
    opencv = cv2.FaceRecognizerSF.create(str(path), "")
    row = np.array([0, 0, 1, 1, *FACE.landmarks.ravel(), 1], np.float32)
    theirs = opencv.feature(opencv.alignCrop(COLOURS[..., ::-1].copy(), row)).ravel()
    backbone = load("sface", tmp_path, weights="sface.onnx")
    np.testing.assert_allclose(backbone.embed([Person([FACE])])[0].vector, unit(theirs), atol=1e-3)
    assert backbone.channel.floor == 0.363


def test_a_batch_through_sface_gives_opencvs_vectors_under_the_released_fingerprint():
    path = shared_data("models/sface_dequantised.onnx")
    opencv = cv2.FaceRecognizerSF.create(str(path), "")
    tinted = [(np.asarray(photo(n).resize((112, 112))) * [1, 0.8, 0.6]) for n in range(1, 19)]
    faces = [Face(image.astype(np.uint8), Box(0, 0, 112, 112), TEMPLATE, 1.0) for image in tinted]
    theirs = [unit(opencv.feature(face.image[..., ::-1].copy()).ravel()) for face in faces]
    backbone = load("sface", weights=str(path))
    ours = [result.vector for result in backbone.embed([Person([face]) for face in faces])]
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert backbone.channel.fingerprint == "b08ab9ba92aaec09"


@pytest.mark.parametrize("order", ["rgb", "bgr"])
def test_arcface_gets_an_aligned_face_from_minus_one_to_one(tmp_path, order):
    save_network(tmp_path / "a.onnx", ("n", 3, 112, 112), grid=4)
    backbone = load("arcface", tmp_path, weights="a.onnx", options={"order": order})
    aligned = cv2.warpAffine(COLOURS, TURN, (112, 112), flags=cv2.WARP_INVERSE_MAP + 1)
    cells = (aligned / 127.5 - 1).reshape(4, 28, 4, 28, 3).mean(axis=(1, 3)).transpose(2, 0, 1)
    expected = unit((cells if order == "rgb" else cells[::-1]).ravel())
    assert backbone.embed([Person([FACE])])[0].vector @ expected > 0.999


@pytest.mark.parametrize("backbone", ["sface", "arcface", "reid"])
def test_a_file_that_is_no_network_is_named(tmp_path, backbone):
    (tmp_path / "a.onnx").write_text("version https://git-lfs")
    with pytest.raises(SetupError, match=r"a\.onnx"):
        load(backbone, tmp_path, weights="a.onnx")
