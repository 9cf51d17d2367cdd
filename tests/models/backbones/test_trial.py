"""Networks that run, but whose vectors would mislead."""

import numpy as np
import onnx
import onnx.parser
import pytest

from models.alignment import TEMPLATE
from models.errors import SetupError
from models.person import Face, Person
from models.pool_file import ChannelSpec
from models.sample import Box
from tests.shared import shared_data
from tests.workers.builders import photo
from workers.pipeline.loading import load_backbone

UNSCALED = {"mean": [0, 0, 0], "std": [1 / 255] * 3}
CELLS = "c = AveragePool<kernel_shape=[28, 28], strides=[28, 28]>(%s) v = Flatten(c) "
PLAIN = CELLS % "x"
BATCH_MEAN = PLAIN + "m = ReduceMean<axes=[0]>(v) "
MXNET = "a = Sub(x, half) b = Mul(a, small) " + CELLS % "b" + "y = Identity(v)"


def network(folder, body, batch="n"):
    constants = "float half = {127.5}, float small = {0.0078125}, float huge = {1e6}, "
    constants += "float zero = {0}, int64[2] one = {1, 48}"
    head = f"g (float[{batch}, 3, 112, 112] x) => (float[{batch}, 48] y) <{constants}>"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {head} {{ {body} }}')
    onnx.save(model, folder / "a.onnx")
    return folder / "a.onnx"


def load(backbone, weights, **options):
    spec = ChannelSpec(name="a", backbone=backbone, weights=str(weights), options=options)
    return load_backbone(spec, None, "cpu")


def vectors(backbone):
    images = [np.asarray(photo(person).resize((112, 112))) for person in range(1, 7)]
    people = [Person([Face(each, Box(0, 0, 112, 112), TEMPLATE, 1.0)], [each]) for each in images]
    return np.array([result.vector for result in backbone.embed(people)])


@pytest.mark.parametrize("backbone", ["arcface", "reid", "sface"])
@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (PLAIN + "y = Add(v, huge)", "cannot tell different people apart.*`mean` and `std`"),
        (PLAIN + "z = Mul(v, zero) y = Add(z, half)", "cannot tell different people apart"),
        (PLAIN + "y = Mul(v, zero)", "only zeros"),
        (PLAIN + "z = Mul(v, zero) y = Div(z, z)", "NaN"),
        (BATCH_MEAN + "z = Mul(v, zero) y = Add(z, m)", "batch"),
    ],
    ids=["alike", "constant", "zeros", "nan", "mixed"],
)
def test_a_misleading_network_is_refused(tmp_path, backbone, body, fault):
    with pytest.raises(SetupError, match=fault) as caught:
        load(backbone, network(tmp_path, body))
    assert caught.value.code == "bad_weights"


@pytest.mark.parametrize("backbone", ["arcface", "reid"])
def test_a_network_that_was_traced_for_one_picture_gets_one_at_a_time(tmp_path, backbone):
    traced = vectors(load(backbone, network(tmp_path, PLAIN + "y = Reshape(v, one)")))
    plain = vectors(load(backbone, network(tmp_path, PLAIN + "y = Identity(v)")))
    np.testing.assert_array_equal(traced, plain)


def test_mixing_shows_in_a_large_fixed_batch_too(tmp_path):
    with pytest.raises(SetupError, match=r"another in a batch.*evaluation mode"):
        load("arcface", network(tmp_path, BATCH_MEAN + "a = Add(m, m) y = Add(v, a)", batch=32))


@pytest.mark.parametrize("backbone", ["arcface", "reid"])
@pytest.mark.parametrize(
    "body",
    [
        MXNET,
        "i = Identity(x) k = Constant<value = float {255}>() b = Div(i, k) "
        + CELLS % "b"
        + "y = Identity(v)",
    ],
    ids=["mxnet", "divided"],
)
def test_a_network_that_scales_its_own_input_gets_it_unscaled(tmp_path, backbone, body):
    path = network(tmp_path, body)
    found, told = load(backbone, path), load(backbone, path, **UNSCALED)
    np.testing.assert_array_equal(vectors(found), vectors(told))
    assert found.channel.fingerprint == told.channel.fingerprint
    assert "dprime reembed" in found.channel.note and not told.channel.note
    with pytest.raises(SetupError, match=r"scales its own input.*Remove `mean` and `std`"):
        load(backbone, path, mean=[0.5] * 3, std=[0.5] * 3)


def test_a_real_mxnet_export_turns_strangers_away():
    backbone = load("arcface", shared_data("models/sface_dequantised.onnx"))
    found = vectors(backbone)
    assert np.median(found @ found.T) < backbone.channel.floor
    # What the release stored with this file must not be compared with these.
    assert backbone.channel.fingerprint != "bddbd205c8abcd96"


@pytest.mark.parametrize(
    ("name", "released"),
    [
        ("osnet_x0_25_msmt17", "8204462fb2e8d1e1"),
        # These scale their input, but then normalise each picture, so a second scaling is harmless.
        ("intel_reid_0287", "718db99083ddc318"),
        ("intel_reid_0288", "5e87d14f724329fd"),
    ],
)
def test_real_networks_pass_under_their_released_fingerprints(name, released):
    assert load("reid", shared_data(f"models/{name}.onnx")).channel.fingerprint == released
