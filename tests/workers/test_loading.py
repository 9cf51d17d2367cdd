import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from app.cli.models import cli
from models.curve import shipped_curve
from models.errors import BadInput, SetupError
from models.sample import Sample
from tests.workers.builders import FACE_POOL, embedder_for, encode, photo, pool_config, save_network
from workers.pipeline.embedder import Embedder

CHOICE = '[channels.face]\nbackbone = "arcface"\nweights = "a.onnx"\nfallbacks = ["dlib"]\n'
EXTERNAL = '[channels.face]\nbackbone = "external"\n'


def test_a_channel_takes_its_first_backbone_that_loads_unless_one_is_pinned(tmp_path):
    config = pool_config(tmp_path, CHOICE + "floor = 0.5\n")
    pool = Embedder(config).pool
    (channel,), (warning,) = pool.channels, pool.warnings
    assert "keeps it once anyone is enrolled" in warning and "`dprime reembed`" in warning
    assert (channel.backbone, channel.floor) == ("dlib", 0.93)
    assert "arcface did not load: a.onnx was not found" in channel.note
    with pytest.raises(SetupError, match=r"holds 'face' vectors from arcface.*a\.onnx"):
        Embedder(config, {"face": "arcface"})

    save_network(tmp_path / "a.onnx", ("n", 3, 112, 112))
    (channel,) = Embedder(config).pool.channels
    assert (channel.backbone, channel.floor, channel.dim) == ("arcface", 0.5, 12)
    (channel,) = Embedder(config, {"face": "dlib"}).pool.channels
    assert channel.backbone == "dlib" and "stored vectors came from dlib" in channel.note
    assert "To move a gallery to arcface" in channel.note


def test_a_channel_that_cannot_load_is_left_out_with_advice(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "models.backbones.gaitset", raising=False)
    save_network(tmp_path / "body.onnx")
    pool = embedder_for(
        tmp_path,
        '[channels.body]\nbackbone = "reid"\nweights = "body.onnx"\ndim = 512\n'
        '[channels.walk]\nbackbone = "gaitset"\n[channels.gait]\nbackbone = "gei"\n'
        '[detectors]\npeople = ["detr"]\n',
    ).pool
    assert [channel.name for channel in pool.channels] == ["gait"] and not pool.can_identify
    body, walk, detector = pool.warnings
    assert (walk.code, walk.channel) == ("channel_left_out", "walk")
    assert detector.code == "no_person_detector"
    assert "`dim = 512`, but the model gives 12" in body
    assert "'walk' is left out" in walk
    assert "by their faces alone" in detector and 'pip install ".[torch]"' in detector


def test_an_external_fingerprint_covers_dim_and_label_only(tmp_path):
    def mark(settings):
        return embedder_for(tmp_path, EXTERNAL + settings).pool.channels[0].fingerprint

    marks = {mark("dim = 8"), mark("dim = 9"), mark('dim = 8\nmodel = "v2"')}
    assert len(marks) == 3
    assert mark("dim = 8\nfloor = 0.5\nsupporting = true") == mark("dim = 8")


def test_a_floor_of_ones_own_replaces_the_shipped_curve(tmp_path):
    def curve(settings):
        return embedder_for(tmp_path, FACE_POOL + settings).pool.channels[0].curve

    assert curve("") == curve('floor = 0.95\ncurve = "dlib"') == shipped_curve("dlib")
    assert curve("floor = 0.95") is None


def test_a_curve_for_another_network_is_refused(tmp_path):
    (channel,) = embedder_for(tmp_path, EXTERNAL + 'dim = 128\ncurve = "sface"').pool.channels
    assert channel.curve == shipped_curve("sface")
    with pytest.raises(SetupError, match="vectors of 128 numbers, but the channel's have 64"):
        embedder_for(tmp_path, EXTERNAL + 'dim = 64\ncurve = "sface"')
    other = replace(shipped_curve("dlib"), fingerprint="another")
    (tmp_path / "other.json").write_bytes(other.to_json())
    for name in ("sface", "other.json"):
        with pytest.raises(SetupError, match="'face' was made for another network"):
            embedder_for(tmp_path, FACE_POOL + f'curve = "{name}"')


def test_external_channels_take_no_images(tmp_path):
    with pytest.raises(BadInput, match="Send `embeddings`"):
        embedder_for(tmp_path, EXTERNAL + "dim = 8").embed(Sample((encode(photo()),)))


def test_the_command_lists_channels_and_reasons(tmp_path):
    pool = pool_config(tmp_path, CHOICE + '[channels.gait]\nbackbone = "gei"\n').pool_file
    result = CliRunner().invoke(cli, ["list", "--pool", str(pool)])
    rows = [line.split()[:7] for line in result.output.splitlines()]
    assert ["face", "dlib", "face", "128", "identifying", "0.93", "yes"] in rows
    assert ["gait", "gei", "gait", "704", "supporting", "none", "none"] in rows
    assert "arcface did not load" in result.output


def test_pull_fails_if_nothing_could_identify(tmp_path):
    pool = pool_config(tmp_path, EXTERNAL + "dim = 8\nsupporting = true").pool_file
    result = CliRunner().invoke(cli, ["pull", "--pool", str(pool)])
    assert result.exception.code == "no_identifying_channel"
