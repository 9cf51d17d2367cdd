import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from models.backbones.stfer import OnnxEncoder, TorchEncoder, embed_bodies
from models.errors import SetupError
from models.heads import DEFAULT_HEAD, HEADS
from models.person import Person
from models.pool_file import ChannelSpec
from models.stfer import DEFAULT_START
from models.stfer.int8 import quantise
from models.stfer.weights import CHECKPOINT, read_checkpoint, read_pretrained
from models.weights import find_snapshot
from tests.models.stfer.builders import cosines, figure
from workers.pipeline.loading import load_backbone

VIEWS = [(figure(person), "") for person in range(3)]


def load(weights=None, device="cpu", **options):
    spec = ChannelSpec(
        name="look", backbone="stfer", weights=weights and str(weights), options=options
    )
    return load_backbone(spec, None, device)


@pytest.mark.parametrize("head", HEADS)
def test_the_graph_equals_the_network(run, head):
    weights = read_checkpoint(run / CHECKPOINT)
    expected = TorchEncoder(weights, head, "cpu")(VIEWS)
    np.testing.assert_allclose(OnnxEncoder(weights, head, int8=False)(VIEWS), expected, atol=1e-3)
    assert cosines(OnnxEncoder(weights, head, int8=True)(VIEWS), expected).min() > 0.99


def test_the_default_is_supporting_and_close_to_float32_in_any_batch():
    backbone = load()
    assert (backbone.channel.name, backbone.channel.dim) == ("look", 384)
    assert backbone.channel.supporting
    people = [Person(bodies=[image]) for image, _ in VIEWS]
    vectors = [result.vector for result in backbone.embed(people)]
    exact = TorchEncoder(read_pretrained(find_snapshot(DEFAULT_START, None)), DEFAULT_HEAD, "cpu")
    assert cosines(vectors, exact(VIEWS)).min() > 0.99
    assert cosines(vectors[0], backbone.embed(people[:1])[0].vector) > 0.99999


def test_only_an_untrained_model_leaves_views_of_a_track_out(run):
    clear = [figure(person) for person in range(3)]
    tiny = [figure(person)[::8, ::8] for person in range(3, 6)]
    track = [tiny[0], clear[0], clear[1], tiny[1], tiny[2], clear[2]]
    for weights, thins in ((run / "vit", True), (run, False)):
        whole, best = load(weights).embed([Person(bodies=track), Person(bodies=clear)])
        assert np.allclose(whole.vector, best.vector, atol=1e-6) == thins


def test_neighbouring_integer_weights_cannot_overflow_16_bits():
    weight = np.random.default_rng(0).uniform(-1, 1, (64, 256)).astype(np.float32)
    weight[0] = 0
    integers, steps = quantise(weight)
    assert np.abs(255 * integers.astype(int).reshape(64, -1, 2).sum(axis=2)).max() < 2**15
    np.testing.assert_allclose(integers * steps[:, None], weight, atol=1 / 127)


def test_the_cpu_path_does_not_import_torch(run):
    script = (
        "import sys; from models.backbones.stfer import ChannelSpec, load;"
        "load(ChannelSpec(name='a', backbone='stfer', weights=sys.argv[1]), None, 'cpu');"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, run], check=False).returncode == 0


def test_a_trained_model_identifies_and_pools_views(run):
    backbone = load(run)
    assert not backbone.channel.supporting
    first, second = figure(1), figure(2)
    people = [Person(bodies=bodies) for bodies in ([first], [], [first, second], [second])]
    one, nobody, both, other = backbone.embed(people)
    assert nobody == "no_body"
    assert cosines(both.vector, one.vector + other.vector) > 0.999


def test_the_fingerprint_covers_weights_and_head_but_not_the_runtime(run):
    usual = load(run).channel.fingerprint
    assert load(run / CHECKPOINT, precision="float32").channel.fingerprint == usual
    assert load(run, head="day-short").channel.fingerprint != usual
    assert load(run / "vit").channel.fingerprint != usual


def test_each_person_is_captioned_once_from_their_own_pixels(run):
    seen = []

    class Brightness:
        def describe(self, images):
            seen.extend(images)
            return [f"level {image.mean():.0f}" for image in images]

    encode = TorchEncoder(read_checkpoint(run / CHECKPOINT), DEFAULT_HEAD, "cpu")
    people = [Person(bodies=[figure(1), figure(1, 1)]), Person(), Person(bodies=[figure(2)])]
    vector = embed_bodies(encode, Brightness(), people)[2].vector
    assert len(seen) == 2
    assert cosines(vector, encode([(figure(2), f"level {figure(2).mean():.0f}")])) > 0.99999
    assert cosines(vector, encode([(figure(2), "")])) < 0.9999


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"head": "dusk"}, "all-day-long, not 'dusk'"),
        ({"heads": "day-long"}, "takes head, captions, precision"),
        ({"precision": 8}, "'int8' or 'float32'"),
        ({"captions": True}, "trained with text"),
    ],
)
def test_wrong_options_get_advice(run, options, advice):
    with pytest.raises(SetupError, match=advice):
        load(run / "vit", **options)


def test_wrong_weights_get_advice(run, tmp_path):
    weights = read_checkpoint(run / CHECKPOINT)
    (tmp_path / "cut.safetensors").write_bytes((run / CHECKPOINT).read_bytes()[:5000])
    save_file(
        {"norm.bias": weights.arrays["norm.bias"]}, tmp_path / "part.safetensors", weights.metadata
    )
    for path in (*tmp_path.iterdir(), run / "resume.safetensors", run / "people"):
        with pytest.raises(SetupError, match=path.name) as caught:
            load(path)
        assert caught.value.code == "bad_weights"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_is_an_error(run):
    with pytest.raises(SetupError, match="no GPU"):
        load(run, device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(run):
    people = [Person(bodies=[figure(1)])]
    on_gpu, on_cpu = (load(run, device).embed(people)[0].vector for device in ("auto", "cpu"))
    assert cosines(on_gpu, on_cpu) > 0.99
