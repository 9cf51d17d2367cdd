"""Reading a clip's frames one at a time, within the limits."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from models.errors import BadInput, TooLarge
from models.person import Image
from workers.ingest import Limits, too_many_pixels
from workers.video.containers import clip_format

WORKING_SIDE = 640
WORKING_RATE = 16
"""Frames a second at most. Faster clips are thinned."""
FASTEST_RATE = 120
FRAME_PIXELS = 4096 * 2304
CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "libdav1d", "mpeg4", "mpeg2video", "mjpeg")


class Frame:
    def __init__(self, source: av.VideoFrame, time: float, size: tuple[int, int]) -> None:
        self.time = time
        """Seconds from the first frame."""
        self._source = source
        self._size = size
        self.scale = max(max(size) / WORKING_SIDE, 1.0)
        """Pixels of `full` for each of `small`, along a side."""

    @cached_property
    def small(self) -> Image:
        return self._upright(*(max(round(side / self.scale), 1) for side in self._size))

    @cached_property
    def full(self) -> Image:
        return self._upright(*self._size)

    def _upright(self, width: int, height: int) -> Image:
        pixels = self._source.to_ndarray(
            format="rgb24", width=width, height=height, interpolation="AREA"
        )
        # Phones store every clip as landscape, and note how to turn it.
        return cast(
            Image, np.ascontiguousarray(np.rot90(pixels, round(self._source.rotation / 90)))
        )


class Clip:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data = data
        self._seconds = limits.clip_seconds
        self._pixels = min(limits.pixels, FRAME_PIXELS)
        with self._open() as container:
            stream = self._video(container)
            self._size = (stream.codec_context.width, stream.codec_context.height)
            rate = float(stream.average_rate or stream.guessed_rate or 25)
            self.rate = rate / math.ceil(rate / WORKING_RATE)
            """About how many frames a second `frames` gives."""
            self._check(container, stream)

    def frames(self) -> Iterator[Frame]:
        """The same frames at each call."""
        with self._open() as container:
            stream = self._video(container)
            start, due = None, 0.0
            for index, source in enumerate(container.decode(stream)):
                stamp = index / self.rate if source.time is None else source.time
                start = stamp if start is None else start
                time = stamp - start
                if time > self._seconds + 1:
                    raise self._too_long(time)
                if time >= due:
                    due = time + 0.9 / self.rate
                    yield Frame(source, time, self._size)
            if start is None:
                raise _damaged("it has no frames")

    @contextmanager
    def _open(self) -> Iterator[InputContainer]:
        # With one demuxer and no protocol, nothing that a clip names can be opened.
        options = {
            "protocol_whitelist": "none",
            "codec_whitelist": ",".join(CODECS),
            "max_pixels": str(2 * FRAME_PIXELS),
        }
        read = partial(av.open, mode="r", format=clip_format(self._data) or "mov", options=options)
        try:
            try:
                container = read(io.BytesIO(self._data))
            except UnicodeDecodeError:
                # A title that is not UTF-8. PyAV 19 never minds one, and so has no such option.
                container = read(io.BytesIO(self._data), metadata_errors="ignore")
            with container:
                yield container
        except (av.FFmpegError, OSError) as error:
            raise _damaged(error.strerror or "it cannot be read") from error

    def _video(self, container: InputContainer) -> av.VideoStream:
        if not container.streams.video:
            raise _unsupported("none")
        stream = container.streams.video[0]
        if stream.codec_context is None or stream.codec_context.name not in CODECS:
            raise _unsupported(
                stream.codec_context.name if stream.codec_context else "an unknown codec"
            )
        # The header's size is only a claim. The margin is for a decoder's own padding.
        stream.codec_context.options = {"max_pixels": str(2 * FRAME_PIXELS)}
        return stream

    def _check(self, container: InputContainer, stream: av.VideoStream) -> None:
        """Walks the packets, which is quick, so that a bad clip is refused before any work."""
        width, height = self._size
        if width * height > self._pixels:
            raise too_many_pixels(f"{width}×{height}", self._pixels)
        if min(width, height) < 16:
            raise _damaged(f"its frames are {width}×{height} pixels")
        first, last, count = math.inf, -math.inf, 0
        for packet in container.demux(stream):
            count += packet.size > 0
            if packet.pts is not None:
                first, last = min(first, packet.pts), max(last, packet.pts)
        seconds = max(last - first, 0) * float(stream.time_base or 0)
        if seconds > self._seconds:
            raise self._too_long(seconds)
        if count > (most := math.ceil(self._seconds * FASTEST_RATE)):
            raise TooLarge(
                "too_many_frames",
                f"A clip may have {most:,} frames, and this one has {count:,}. Lower its rate.",
            )
        # Only MP4 counts reliably, and an edit list may hide a few of its frames.
        if clip_format(self._data) == "mov" and count < 0.9 * stream.frames:
            promised = float((stream.duration or 0) * (stream.time_base or 0))
            if seconds + 1 / self.rate < 0.9 * promised:
                raise _damaged(f"it holds {count} of its {stream.frames} frames")

    def _too_long(self, seconds: float) -> TooLarge:
        return TooLarge(
            "clip_too_long",
            f"A clip may last {self._seconds:g} s, and this one reaches {seconds:.1f} s. "
            "Send it in parts.",
        )


def _damaged(why: str) -> BadInput:
    return BadInput(
        "damaged_clip", f"The clip is truncated or damaged ({why}). Send the whole file."
    )


def _unsupported(actual: str) -> BadInput:
    return BadInput(
        "unsupported_clip",
        "A clip should hold H.264, H.265, VP8, VP9, AV1, MPEG-2, MPEG-4 or MJPEG video, "
        f"but this one has {actual}. Convert it.",
    )
