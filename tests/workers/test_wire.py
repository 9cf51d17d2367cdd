import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest

from models.advisory import Advisory
from models.curve import shipped_curve
from models.errors import BadInput, DprimeError, SetupError, TooLarge, Unavailable
from models.pool import Channel, Pool
from models.sample import Box, Sample, Sighting, unit
from workers.ingest import IngestConfig, Limits
from workers.transport import wire

SAMPLE = Sample((b"\0\xff", b""), (b"mask",), "crop", "infrared", Box(1, 2, 3, 4), True)


@pytest.mark.parametrize(
    "value",
    [
        SAMPLE,
        IngestConfig(Path("é/pool.toml"), None, "cpu", Limits(frames=3), timeout=0.5),
        Pool((Channel("face", 128, floor=0.93, note="é"),), ("a warning",)),
        Channel("face", 128, kind="face", curve=shipped_curve("dlib")),
        ("lane", [SAMPLE, None, {"bytes": ["vector", 0]}]),
    ],
)
def test_values_come_back_equal(value):
    assert wire.loads(wire.dumps(value)) == value


def test_a_warning_keeps_its_code():
    sent = Pool((), (Advisory("It is left out.", "channel_left_out", "body"),))
    (back,) = wire.loads(wire.dumps(sent)).warnings
    assert (back, back.code, back.channel) == ("It is left out.", "channel_left_out", "body")


def test_a_sighting_keeps_every_bit():
    vector = unit(np.random.default_rng(0).normal(size=128))
    sent = Sighting({"face": vector}, {"face": np.float32(0.5)}, seen=(1.0, 2.5), thumbnail=b"j")
    back = wire.loads(wire.dumps(sent))
    assert np.array_equal(back.vectors["face"], vector) and back.vectors["face"].flags.writeable
    assert dataclasses.replace(back, vectors={}) == dataclasses.replace(sent, vectors={})


@pytest.mark.parametrize("kind", [DprimeError, BadInput, TooLarge, Unavailable, SetupError])
def test_an_error_keeps_its_kind(kind):
    back = wire.loads(wire.dumps(kind("code", "Detail.", boxes=[{"x": 1}])))
    assert (type(back), back.code, back.detail) == (kind, "code", "Detail.")
    assert back.extra == {"boxes": [{"x": 1}]}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        pickle.dumps(SAMPLE),
        wire.dumps(SAMPLE)[:-1],
        wire.dumps(SAMPLE).replace(b"Sample", b"Popen_"),
    ],
    ids=["empty", "pickle", "truncated", "unknown type"],
)
def test_other_bytes_are_refused(data):
    with pytest.raises(ValueError, match="not an ingest message"):
        wire.loads(data)
