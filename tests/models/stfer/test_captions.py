import sys

import pytest

from models.backbones.stfer import load
from models.captions import CaptionCache, Captioner
from models.errors import SetupError
from models.person import Person
from models.pool_file import ChannelSpec
from tests.models.mock_hub import MockHub
from tests.models.stfer.builders import cosines, figure
from tests.models.stfer.tiny_qwen import write_tiny_qwen


class Counter:
    def __init__(self):
        self.count = 0

    def describe(self, images):
        self.count += len(images)
        return [str(image.sum()) for image in images]


def test_a_real_models_caption_reaches_the_encoder(run):
    def serve(**options):
        spec = ChannelSpec(name="stfer", backbone="stfer", weights=str(run), options=options)
        backbone = load(spec, None, "cpu")
        return backbone.channel.fingerprint, backbone.embed([Person(bodies=[figure(1)])])[0].vector

    bare, told = serve(precision="float32"), serve(captions="HuggingFaceTB/SmolVLM-256M-Instruct")
    assert bare[0] != told[0]
    assert cosines(bare[1], told[1]) < 0.9999


def test_a_picture_is_described_once_for_each_model(tmp_path):
    counter, path = Counter(), tmp_path / "new" / "captions.db"
    pictures = [figure(1), figure(2), figure(1)]
    expected = Counter().describe(pictures)
    for model, count in (("small", 2), ("small", 2), ("large", 4)):
        assert CaptionCache(path, counter, model).describe(pictures) == expected
        assert counter.count == count


def test_another_file_is_not_used_as_the_cache(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("Not a database. " * 20)
    with pytest.raises(SetupError, match="name another file"):
        CaptionCache(path, Counter(), "small").describe([figure(1)])
    assert path.read_text() == "Not a database. " * 20


def test_a_model_that_cannot_caption_is_refused(run):
    with pytest.raises(SetupError, match="vision-language"):
        Captioner(str(run / "vit"), None)


def test_the_default_models_kind_describes_pictures_without_torchvision(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchvision", None)
    captioner = Captioner(str(write_tiny_qwen(tmp_path)), None)
    pictures = [figure(1), 255 - figure(2)[:40]]
    together = captioner.describe(pictures)
    assert together == [captioner.describe([picture])[0] for picture in pictures]
    assert together[0] != together[1]


def test_a_model_that_cannot_caption_is_refused_before_its_weights_are_fetched(tmp_path, run):
    files = {path.name: path.read_bytes() for path in (run / "vit").iterdir()}
    script = """
from models.captions import Captioner, SetupError
try:
    Captioner("a/b", None)
except SetupError as error:
    print(error.code)
"""
    with MockHub(tmp_path, files) as hub:
        assert hub.run("-c", script).strip() == "bad_caption_model"
    assert "model.safetensors" in files
    assert any("config.json" in request for request in hub.requests)
    assert not any("safetensors" in request for request in hub.requests)
