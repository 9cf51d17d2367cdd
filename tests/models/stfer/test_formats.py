"""Checkpoints go on giving the same vectors under the same fingerprint.

`formats` holds toys of eight dimensions, trained on drawn figures. `one-head` and its vector were
made by release ca5d9fa. Never change those files.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from models.backbones.stfer import load
from models.heads import HEADS
from models.person import Person
from models.pool_file import ChannelSpec
from models.stfer.weights import read_people
from tests.models.stfer.builders import figure

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize(
    ("name", "channels", "people"),
    [
        ("one-head", ["look"], ()),
        ("any-time", [f"look.{head}" for head in HEADS], ("id-1", "id-2")),
    ],
)
def test_a_frozen_checkpoint_serves_as_it_did(name, channels, people):
    file, expected = FORMATS / f"{name}.safetensors", (FORMATS / f"{name}.json").read_text()
    options = {"precision": "float32"}
    spec = ChannelSpec(name="look", backbone="stfer", weights=str(file), options=options)
    backbone, expected = load(spec, None, "cpu"), json.loads(expected)
    assert [channel.name for channel in backbone.channels] == channels
    assert backbone.channel.fingerprint == expected["fingerprint"]
    [result] = backbone.embed([Person(bodies=[figure(1), figure(1, 1)])])
    np.testing.assert_allclose(result.vector, expected["vector"], atol=1e-3)
    assert read_people(file) == people
