import numpy as np
import onnx
import pytest
from onnx import TensorProto

from models.errors import SetupError
from models.person import Person
from models.pool_file import ChannelSpec
from models.sample import unit
from tests.shared import shared_data
from tests.workers.builders import figure, save_network
from workers.pipeline.loading import load_backbone

COLOURS = np.random.default_rng(0).integers(0, 256, (19, 3), np.uint8)


def load(weights, **options):
    spec = ChannelSpec(name="body", backbone="reid", weights=str(weights), options=options)
    return load_backbone(spec, None, "cpu")


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        (("n", 3, 256, 128), TensorProto.FLOAT),
        ((1, 3, 384, 192), TensorProto.FLOAT),
        ((16, 3, 256, 128), TensorProto.FLOAT16),
        ((4, 128, 64, 3), TensorProto.FLOAT),
    ],
)
def test_any_batch_size_and_layout_gets_imagenet_input(tmp_path, shape, kind):
    backbone = load(save_network(tmp_path / "a.onnx", shape, grid=1, kind=kind))
    people = [Person(bodies=[np.full((90, 40, 3), colour)]) for colour in COLOURS]
    nobody, *results = backbone.embed([Person(), *people])
    expected = unit((COLOURS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    np.testing.assert_allclose([result.vector for result in results], expected, atol=3e-3)
    assert nobody == "no_body"
    assert backbone.channel.max_age == 24 * 3600


def test_preprocessing_is_part_of_the_fingerprint(tmp_path):
    path = save_network(tmp_path / "a.onnx")
    assert load(path).channel.fingerprint == load(path, order="rgb").channel.fingerprint
    assert load(path).channel.fingerprint != load(path, order="bgr").channel.fingerprint
    with pytest.raises(SetupError, match="`colour` is wrong"):
        load(path, colour="bgr")


def test_weights_in_a_second_file_are_part_of_the_fingerprint(tmp_path):
    def mark(gain):
        model = onnx.load(save_network(tmp_path / "a.onnx", grid=4))
        model.graph.node[-1].output[0] = "plain"
        model.graph.node.append(onnx.helper.make_node("Mul", ["plain", "gain"], ["out"]))
        gains = np.full(48, gain, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(gains, "gain"))
        (folder := tmp_path / str(gain)).mkdir()
        onnx.save(
            model,
            folder / "a.onnx",
            save_as_external_data=True,
            location="a.data",
            size_threshold=64,
        )
        return (folder / "a.onnx").read_bytes(), load(folder / "a.onnx").channel.fingerprint

    (graph, first), (same_graph, second) = mark(1), mark(2)
    assert graph == same_graph and first != second


def test_osnet_tells_shirts_apart():
    weights = shared_data("models/osnet_x0_25_msmt17.onnx")
    dolls = [figure(1, (200, 30, 30)), figure(2, (190, 40, 30)), figure(1, (30, 30, 200))]
    results = load(weights).embed([Person(bodies=[np.array(d)]) for d in dolls])
    red, also_red, blue = (result.vector for result in results)
    assert red @ also_red > red @ blue + 0.1
