import io

import numpy as np
import onnx
import onnx.parser
import pytest
import torch

from models.errors import SetupError
from models.gait.network import CHECKPOINT, SET_SIZE, load_network
from models.gait.silhouettes import prepare_walk
from models.person import Person
from models.pool_file import ChannelSpec
from models.sample import unit
from tests.models.gait.test_backbones import write_network
from tests.models.gait.walkers import walker
from workers.pipeline.loading import load_backbone

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 3), np.uint8)
SCALED = (COLOURS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
FRAMES = [np.full((90, 40, 3), colour) for colour in COLOURS]


def load(weights, backbone="sequence", kind=None, **options):
    spec = ChannelSpec(
        name="a", backbone=backbone, weights=str(weights), kind=kind, options=options
    )
    return load_backbone(spec, None, "cpu")


def network(folder, shape, averaged):
    """It gives its input's mean over some axes."""
    body = f"y = ReduceMean<axes={list(averaged)}, keepdims=0>(x)"
    rest = ", ".join("?" * (len(shape) - len(averaged)))
    head = f"g (float[{', '.join(map(str, shape))}] x) => (float[{rest}] y)"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {head} {{ {body} }}')
    onnx.save(model, folder / "a.onnx")
    return folder / "a.onnx"


class WholeWalk(torch.nn.Module):
    def __init__(self, gait):
        super().__init__()
        self.gait = gait

    def forward(self, walks):
        chosen = np.linspace(0, 29, SET_SIZE).round().astype(int).tolist()
        return self.gait(walks[:, chosen], walks.mean(dim=1))


def test_an_export_of_the_gait_network_gives_that_networks_vectors(tmp_path):
    whole = WholeWalk(load_network(write_network(tmp_path) / CHECKPOINT)).eval()
    torch.onnx.export(whole, (torch.rand(1, 30, 64, 44),), file := io.BytesIO(), dynamo=False)
    (tmp_path / "gait.onnx").write_bytes(file.getvalue())
    exported, original = load(tmp_path / "gait.onnx"), load(tmp_path, "gaitset")

    people = [Person(silhouettes=walker(person)) for person in range(3)]
    for mine, theirs in zip(exported.embed(people), original.embed(people), strict=True):
        assert mine.vector == pytest.approx(theirs.vector, abs=1e-4)
    others = [Person(bodies=FRAMES), Person(silhouettes=walker(1, 5))]
    assert exported.embed(others) == ["no_silhouettes", "track_too_short"]
    assert (exported.channel.kind, exported.channel.max_age) == ("gait", None)


@pytest.mark.parametrize(
    ("shape", "averaged"),
    [(("n", "t", 64, 64), [1]), ((2, "t", 1, 64, 64), [1, 2]), (("n", 1, "t", 64, 64), [1, 2])],
)
def test_silhouettes_are_padded_to_the_networks_width_and_not_stretched(tmp_path, shape, averaged):
    [found] = load(network(tmp_path, shape, averaged)).embed([Person(silhouettes=walker(1))])
    expected = np.pad(prepare_walk(walker(1)).mean(axis=0), ((0, 0), (10, 10)))
    assert found.vector == pytest.approx(unit(expected.ravel()), abs=1e-5)


@pytest.mark.parametrize(
    ("shape", "averaged", "options", "expected"),
    [
        (("n", 6, 3, 32, 16), [3, 4], {}, SCALED),
        ((1, 3, 6, "h", "w"), [3, 4], {}, SCALED.T),
        (("n", "t", 32, 16, 3), [2, 3], {"frames": 6}, SCALED),
        (("n", 8, 3, 32, 16), [3, 4], {}, SCALED[[0, 1, 2, 3, 4, 5, 0, 1]]),
        (("n", 4, 3, 32, 16), [3, 4], {}, unit([SCALED[:4].ravel(), SCALED[2:].ravel()]).sum(0)),
        (("n", "t", 3, 32, 16), [1, 3, 4], {}, SCALED.mean(axis=0)),
        (
            ("n", 3, 3, 32, 16),
            [2, 3, 4],
            {"layout": "NCTHW", "order": "bgr", "mean": [0.5] * 3, "std": [1] * 3},
            unit((COLOURS[:, ::-1] / 255 - 0.5).reshape(2, 3, 3).mean(axis=1)).sum(axis=0),
        ),
    ],
)
def test_frames_arrive_in_order_in_any_layout(tmp_path, shape, averaged, options, expected):
    backbone = load(network(tmp_path, shape, averaged), **options)
    nobody, found = backbone.embed([Person(), Person(bodies=FRAMES)])
    assert found.vector == pytest.approx(unit(expected.ravel()), abs=1e-4)
    assert (nobody, backbone.channel.kind, backbone.channel.max_age) == ("no_body", "body", 86_400)


def test_a_gait_from_frames_needs_several_and_outlasts_the_clothes(tmp_path):
    gait = load(network(tmp_path, ("n", "t", 3, 32, 16), [1, 3, 4]), kind="gait")
    still, walk = gait.embed([Person(bodies=FRAMES[:1]), Person(bodies=FRAMES)])
    assert (still, len(walk.vector), gait.channel.max_age) == ("track_too_short", 3, None)


def test_the_fingerprint_follows_how_the_network_is_fed(tmp_path):
    weights = network(tmp_path, ("n", "t", 3, "h", "w"), [1, 3, 4])
    ways = [{}, {"layout": "NTCHW"}, {"frames": 4}, {"size": [64, 32]}, {"order": "bgr"}]
    marks = [load(weights, **options).channel.fingerprint for options in ways]
    assert marks[0] == marks[1] and len(set(marks)) == 4


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (("n", 3, 256, 128), {}, "its backbone is `reid`"),
        (("n", 64, 44), {}, "3 axes"),
        (("n", 3, 3, 32, 16), {}, "give NTCHW or NCTHW"),
        (("n", 8, 3, 32, 16), {"layout": "NTHW"}, "give NTCHW"),
        (("n", 8, 2, 32, 16), {}, "1 or 3 colours"),
        (("n", 8, 3, 32, 16), {"frames": 0}, "`frames` is wrong"),
    ],
)
def test_a_network_that_cannot_be_fed_is_refused_with_advice(tmp_path, shape, options, message):
    with pytest.raises(SetupError, match=message):
        load(network(tmp_path, shape, [1]), **options)
