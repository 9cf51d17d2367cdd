"""Reading a clip's frames one at a time, within the limits."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from models.errors import BadInput, TooLarge
from workers.ingest import Limits, too_many_pixels
from workers.video.clock import Clock, usual_step
from workers.video.demuxing import damaged_clip, open_clip, read_packets
from workers.video.frame import Frame

WORKING_RATE = 16
"""Frames a second at most. Faster clips are thinned."""
FASTEST_RATE = 120
FRAME_PIXELS = 4096 * 4096
SMALLEST_SIDE = 16
WIDEST_PIXEL = 4
"""A pixel that is said to be this many times as wide as high, or the reverse, is a mistake."""
OVERRUN = 1.01
"""A recorder's five minutes are often a few frames more."""
CODECS = (
    *("h264", "hevc", "vp8", "vp9", "av1", "libdav1d", "mjpeg", "mxpeg", "mpeg4"),
    *("mpeg1video", "mpeg2video", "h263", "flv", "vp6f", "theora", "dvvideo"),
    *("msmpeg4v1", "msmpeg4v2", "msmpeg4", "wmv1", "wmv2", "wmv3", "vc1"),
    *("cinepak", "msvideo1", "indeo3", "indeo4", "indeo5"),
    *("prores", "ffv1", "huffyuv", "rawvideo"),
)
"""FFmpeg's names for the decoders that may run."""


class Clip:
    def __init__(self, data: bytes, limits: Limits) -> None:
        """Walks the packets, which is quick, so that a long clip is refused before any work."""
        self._data = data
        self._seconds = limits.clip_seconds
        self._pixels = min(limits.pixels, FRAME_PIXELS)
        with open_clip(data) as container:
            self._demuxer = container.format.name.partition(",")[0]
            stream = _video(container)
            self._check_size(stream)
            stamps = self._stamps(container, stream)
            rates = (stream.codec_context.framerate, stream.guessed_rate, stream.average_rate)
            self._step = usual_step(stamps, (float(rate) for rate in rates if rate))
        self._check_length(max(map(Clock(self._step).tick, stamps), default=0))
        self.rate = 1 / self._step / math.ceil(0.9 / WORKING_RATE / self._step)
        """About how many frames a second `frames` gives."""

    def frames(self) -> Iterator[Frame]:
        """Those that can be decoded. Their times start at 0, and rise whatever the stamps do."""
        clock, due = Clock(self._step), 0.0
        with open_clip(self._data, self._demuxer) as container:
            stream = _video(container)
            # The header's size is only a claim. The margin is for a decoder's own padding.
            stream.codec_context.options = {"max_pixels": str(2 * FRAME_PIXELS)}
            independent = stream.codec_context.codec.intra_only
            for packet in itertools.chain(read_packets(container, stream), [None]):
                if independent and packet is not None:
                    stamp = _seconds(stream, packet.pts, packet.dts)
                    if clock.peek(stamp) < due:  # It would be dropped, and no other needs it.
                        clock.tick(stamp)
                        continue
                for source in self._decode(stream, packet):
                    time = clock.tick(_seconds(stream, source.pts, source.dts))
                    self._check_length(time)
                    if time >= due:
                        due = time + 0.9 / WORKING_RATE
                        yield Frame(source, time, _aspect(stream))
        if not due:
            raise damaged_clip("no frame of it can be decoded")

    def _stamps(self, container: InputContainer, stream: av.VideoStream) -> list[float | None]:
        """One for each packet."""
        most = math.ceil(self._seconds * FASTEST_RATE)
        packets = itertools.islice(read_packets(container, stream), most + 1)
        stamps = [_seconds(stream, packet.dts, packet.pts) for packet in packets]
        if len(stamps) > most:
            self._check_length(max(map(Clock(usual_step(stamps, ())).tick, stamps)))
            raise TooLarge(
                "too_many_frames",
                f"A clip may have {most:,} frames, and this one has more. Lower its rate.",
            )
        return stamps

    def _decode(
        self, stream: av.VideoStream, packet: "av.Packet[Any] | None"
    ) -> list[av.VideoFrame]:
        """None gives the frames that the decoder still holds."""
        try:
            sources = stream.codec_context.decode(packet)
        except av.FFmpegError:
            sources = []
        self._check_size(stream)
        return [source for source in sources if min(source.width, source.height) >= SMALLEST_SIDE]

    def _check_size(self, stream: av.VideoStream) -> None:
        """As the header has it, and later as the decoder last saw it. It is 0 while unknown."""
        width, height = stream.codec_context.width, stream.codec_context.height
        width = round(width * max(_aspect(stream), 1))
        if width * height > self._pixels:
            raise too_many_pixels(f"{width}×{height}", self._pixels)

    def _check_length(self, seconds: float) -> None:
        if seconds > self._seconds * OVERRUN:
            raise TooLarge(
                "clip_too_long",
                f"A clip may last {self._seconds:g} s, and this one reaches {seconds:.1f} s. "
                "Send it in parts.",
            )


def _video(container: InputContainer) -> av.VideoStream:
    moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    names = [s.codec_context.name if s.codec_context else "an unknown codec" for s in moving]
    for stream, name in zip(moving, names, strict=True):
        if name in CODECS:
            return stream
    raise BadInput(
        "unsupported_clip",
        "A clip should hold video such as H.264, H.265, VP9, AV1, MPEG-4 or MJPEG, "
        f"but this one has {names[0] if names else 'none'}. Convert it.",
    )


def _seconds(stream: av.VideoStream, ticks: int | None, otherwise: int | None) -> float | None:
    ticks = otherwise if ticks is None else ticks
    return None if ticks is None or not stream.time_base else ticks * float(stream.time_base)


def _aspect(stream: av.VideoStream) -> float:
    """The container's word overrules the codec's, as it does in players."""
    aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
    return aspect if 1 / WIDEST_PIXEL < aspect < WIDEST_PIXEL else 1.0
