import hashlib
import math

import numpy as np
import pytest

from models.errors import BadInput
from models.pool import Channel, channel_named

CHANNELS = {"face": Channel("face", 3), "body": Channel("body", 64)}


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_a_vector_of_any_scale_becomes_a_unit_vector(scale):
    vector = CHANNELS["face"].unit([3 * scale, 0, -4 * scale])
    assert vector.tobytes() == np.array([0.6, 0, -0.8], np.float32).tobytes()


def test_the_bits_are_those_that_stored_digests_were_made_from():
    rows = [[(row * 37 + i * i) % 101 / 7 - 5 for i in range(64)] for row in range(100)]
    bits = b"".join(CHANNELS["body"].unit(row).tobytes() for row in rows)
    assert hashlib.sha256(bits).hexdigest()[:16] == "856a81289e3516be"


@pytest.mark.parametrize(
    ("vectors", "code", "words"),
    [
        ({"nose": [1, 2, 3]}, "unknown_channel", "no channel 'nose'. This gallery has: face, body"),
        ({"face": [1, 2]}, "wrong_dimension", "Channel 'face' expects 3 numbers, got 2."),
        ({"face": [0, 0, 0]}, "zero_vector", "is all zeros"),
        ({"face": [1, math.nan, 0]}, "non_finite_vector", "holds NaN"),
        ({"face": [1, math.inf, 0]}, "non_finite_vector", "holds NaN"),
    ],
)
def test_a_bad_vector_is_refused(vectors, code, words):
    [(name, numbers)] = vectors.items()
    with pytest.raises(BadInput) as refusal:
        channel_named(CHANNELS, name).unit(numbers)
    assert refusal.value.code == code
    assert words in refusal.value.detail
