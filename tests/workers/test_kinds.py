"""What must not be taken for a clip."""

import numpy as np
import pytest

from models.sample import Sample
from tests.workers.builders import encode, encode_clip, photo
from workers.ingest import Limits
from workers.pipeline.images import decode_image
from workers.pipeline.kinds import is_clip


def animation(kind, count=4):
    first, *others = (photo(number=n + 1) for n in range(count))
    return encode(first, kind, save_all=True, append_images=others)


def with_thumbnails():
    small = encode(photo(), "JPEG")
    return encode(photo(), "JPEG", comment=small + small)


IMAGES = {
    **{kind: lambda kind=kind: encode(photo(), kind) for kind in ("JPEG", "HEIF", "AVIF", "BMP")},
    **{
        f"several in a {k}": lambda k=k: animation(k) for k in ("MPO", "GIF", "PNG", "WEBP", "AVIF")
    },
    "trailing bytes": lambda: encode(photo(), "JPEG") + b"\xff\xd8\xff junk" * 9,
    "motion photo": lambda: encode(photo(), "JPEG") + encode_clip([photo(2)] * 5),
    "depth maps": lambda: encode(photo(), "JPEG") + 3 * encode(photo(zoom=0.5), "JPEG"),
    "original appended": lambda: encode(photo(), "JPEG") + encode(photo(2), "JPEG"),
    "thumbnails": with_thumbnails,
}


@pytest.mark.parametrize("name", IMAGES)
def test_images_stay_images(name):
    data = IMAGES[name]()
    assert not is_clip(Sample((data,)))
    assert np.abs(decode_image(data, Limits()).pixels - np.array(photo(), int)).mean() < 5


@pytest.mark.parametrize("data", [b"", b"<html>Not found</html>", bytes(5000)], ids=len)
def test_what_is_nothing_does_not_queue_with_the_clips(data):
    assert not is_clip(Sample((data,)))
