import itertools

import av
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from models.detectors.lazy import LazyPersonDetector
from models.detectors.yolox import Yolox
from models.errors import SetupError
from models.geometry import bounds, box_between, intersection, iou, rescale, scaled
from models.pool_file import YoloxSpec
from tests.shared import shared_data
from tests.workers.builders import save_network

NANO = shared_data("models/yolox_nano.onnx")
PETS = shared_data("pets")


@pytest.fixture(scope="module")
def crowds():
    """Frames of PETS, each with its true boxes."""
    truth = np.loadtxt(PETS / "gt.txt", delimiter=",")
    with av.open(str(PETS / "s2l1.avi")) as clip:
        chosen = itertools.islice(enumerate(clip.decode(video=0), 1), 0, 400, 40)
        frames = {number: frame.to_ndarray(format="rgb24") for number, frame in chosen}
    return [
        (image, [box_between(*row[2:4], *row[2:4] + row[4:6]) for row in truth if row[0] == number])
        for number, image in frames.items()
    ]


@pytest.fixture(scope="module")
def nano():
    return Yolox(NANO, "cpu")


def recall(detector, crowds, zoom=1):
    hits = []
    for image, people in crowds:
        boxes = detector.detect(rescale(image, zoom))
        hits += [any(iou(box, scaled(true, zoom)) >= 0.5 for box in boxes) for true in people]
    return np.mean(hits)


def altered(folder, change):
    model = onnx.load(NANO)
    change(model.graph)
    onnx.save(model, folder / "altered.onnx")
    return folder / "altered.onnx"


@pytest.mark.parametrize("zoom", [0.5, 1, 2.5])
def test_yolox_finds_a_crowd_at_any_size(nano, crowds, zoom):
    assert recall(nano, crowds, zoom) > 0.8


@pytest.mark.parametrize("name", ["yolox", "detr"])
def test_a_scan_adds_doubtful_boxes_to_the_sure_ones(name, crowds):
    detector = LazyPersonDetector([name], YoloxSpec(), NANO.parent, "cpu").get()
    image = rescale(crowds[3][0], 0.5)
    found = detector.scan(image)
    assert detector.name == name
    assert {each.sure for each in found} == {True, False}
    assert found == sorted(found, key=lambda each: (not each.sure, -each.score))
    assert all(intersection(each.box, bounds(image)) == each.box for each in found)
    assert detector.detect(image) == [each.box for each in found if each.sure]


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (1080, 1920)])
def test_yolox_finds_nobody_in_a_plain_picture_of_any_shape(nano, shape):
    assert nano.detect(np.full((*shape, 3), 90, np.uint8)) == []


def test_the_colour_order_goes_by_the_files_make_unless_it_is_given(nano, crowds, tmp_path):
    image = crowds[0][0]
    (opencvs := tmp_path / "object_detection_yolox_2022nov_int8.onnx").symlink_to(NANO)
    swapped = nano.scan(image[..., ::-1])
    assert swapped != nano.scan(image)
    assert Yolox(opencvs, "cpu").scan(image) == Yolox(NANO, "cpu", "rgb").scan(image) == swapped
    assert Yolox(opencvs, "cpu", "bgr").scan(image) == nano.scan(image)


def test_an_export_that_is_tied_to_its_square_is_padded_to_it(crowds, tmp_path):
    def tie(graph):
        graph.initializer.append(numpy_helper.from_array(np.array([1, 3549, 85]), "all"))
        graph.node.append(helper.make_node("Reshape", ["output", "all"], ["tied"]))
        graph.output[0].name = "tied"

    assert recall(Yolox(altered(tmp_path, tie), "cpu"), crowds) > 0.8


def test_other_networks_are_refused(tmp_path):
    def decode(graph):
        centres = np.zeros((3549, 85), np.float32)
        centres[:, 0] = np.concatenate([np.arange(n * n) % n * 416 / n for n in (52, 26, 13)])
        graph.initializer.append(numpy_helper.from_array(centres, "centres"))
        graph.node.append(helper.make_node("Add", ["output", "centres"], ["decoded"]))
        graph.output[0].name = "decoded"

    with pytest.raises(SetupError, match="without --decode_in_inference"):
        Yolox(altered(tmp_path, decode), "cpu")
    with pytest.raises(SetupError, match=r"body\.onnx should be a YOLOX network"):
        Yolox(save_network(tmp_path / "body.onnx"), "cpu")
