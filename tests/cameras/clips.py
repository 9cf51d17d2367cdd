"""Clips as a camera would stream them."""

import itertools

import av
import numpy as np

from tests.shared import shared_data

ROOM = "video/one-by-one-person-detection.mp4"
PASSAGES = [(6, 20), (22, 45), (50, 70), (74, 87), (92, 120), (123, 136)]
"""The seconds within which each of its six people comes and goes."""


def room_frames(start=0, end=140):
    with av.open(str(shared_data(ROOM))) as container:
        for frame in itertools.islice(container.decode(video=0), int(10 * start), int(10 * end)):
            yield frame.to_ndarray(format="rgb24")


def save_stream(path, frames, size=None, rate=10, codec="libx264", bit_rate=None):
    """With a key frame each second and no B-frames."""
    frames = iter(frames)
    first = np.asarray(next(frames))
    options = {"preset": "veryfast", "g": str(rate), "bf": "0"}
    if bit_rate:
        options["b"] = str(bit_rate)
    if codec == "libx265":
        options["x265-params"] = f"log-level=none:bframes=0:keyint={rate}"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, options)
        stream.width, stream.height = size or first.shape[1::-1]
        for pixels in itertools.chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(pixels), "rgb24")))
        container.mux(stream.encode())
    return path
