"""Reading a clip's frames one at a time, within the limits."""

import errno
import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import av
from av.container import InputContainer
from av.stream import Disposition

from models.errors import BadInput, TooLarge
from workers.ingest import Limits, too_many_pixels
from workers.video.clock import Clock, usual_step
from workers.video.demuxing import Packet, damaged_clip, open_clip, read_packets
from workers.video.frame import Frame, pixel_aspect

WORKING_RATE = 16
"""Frames a second at most. Faster clips are thinned."""
SHORTEST_GAP = 0.9 / WORKING_RATE
"""Seconds. It is a little short, since stamps jitter."""
FASTEST_RATE = 120
FRAME_PIXELS = 4096 * 4096
SMALLEST_SIDE = 16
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
        most = math.ceil(self._seconds * FASTEST_RATE)
        with open_clip(data) as container:
            self._demuxer = container.format.name.partition(",")[0]
            stream = _video(container)
            if size := self._excess(stream):
                raise too_many_pixels(size, self._pixels)
            stamps, self._step = _timing(stream, islice(read_packets(container, stream), most + 1))
        self._check_length(max(map(Clock(self._step).tick, stamps), default=0))
        if len(stamps) > most:
            raise TooLarge(
                "too_many_frames",
                f"A clip may have {most:,} frames, and this one has more. Lower its rate.",
            )

    def frames(self) -> Iterator[Frame]:
        """Those that can be decoded. Their times start at 0, and rise whatever the stamps do."""
        clock, due = Clock(self._step), 0.0

        def is_needed(packet: Packet) -> bool:
            """In MJPEG and its like, a frame that would be dropped need not be decoded."""
            stamp = _seconds(stream, packet.pts, packet.dts)
            if not stream.codec_context.codec.intra_only or clock.peek(stamp) >= due:
                return True
            clock.tick(stamp)
            return False

        with open_clip(self._data, self._demuxer) as container:
            stream = _video(container)
            for source in self._decode(stream, filter(is_needed, read_packets(container, stream))):
                time = clock.tick(_seconds(stream, source.pts, source.dts))
                self._check_length(time)
                if time >= due:
                    due = time + SHORTEST_GAP
                    yield Frame(source, time, _aspect(stream))
        if not due:
            raise damaged_clip("no frame of it can be decoded")

    def _decode(self, stream: av.VideoStream, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
        decoder = stream.codec_context
        # The header's size is only a claim. The margin is for a decoder's own padding.
        decoder.options = {"max_pixels": str(2 * FRAME_PIXELS)}
        was_too_large = False
        for packet in chain(packets, [None]):  # None gives the frames that it still holds.
            try:
                sources, size = decoder.decode(packet), self._excess(stream)
            except av.FFmpegError as error:
                # Some decoders forget a size that they refuse.
                is_forgotten = error.errno == errno.EINVAL and not decoder.width
                sources, size = [], "far more" if is_forgotten else self._excess(stream)
            if size and was_too_large:  # Once, it may be a damaged header.
                raise too_many_pixels(size, self._pixels)
            was_too_large = size is not None
            if not was_too_large:
                yield from (s for s in sources if min(s.width, s.height) >= SMALLEST_SIDE)

    def _excess(self, stream: av.VideoStream) -> str | None:
        """The size, if it is past the limit: the header's, and then the last that was decoded."""
        width = round(stream.codec_context.width * max(_aspect(stream), 1))
        height = stream.codec_context.height
        return f"{width}×{height}" if width * height > self._pixels else None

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


def _timing(stream: av.VideoStream, packets: Iterable[Packet]) -> tuple[list[float | None], float]:
    """Each packet's stamp, and the usual seconds between frames."""
    stamps, duration = [], None
    for packet in packets:
        stamps.append(_seconds(stream, packet.dts, packet.pts))
        # The last is the surest: a stream that lacks its start tells its rate only later.
        duration = _seconds(stream, packet.duration, None)
    rates = (stream.codec_context.framerate, duration and 1 / duration, stream.guessed_rate)
    return stamps, usual_step(stamps, (float(rate) for rate in rates if rate))


def _seconds(stream: av.VideoStream, ticks: int | None, otherwise: int | None) -> float | None:
    ticks = otherwise if ticks is None else ticks
    return None if ticks is None or not stream.time_base else ticks * float(stream.time_base)


def _aspect(stream: av.VideoStream) -> float:
    """The container's word overrules the codec's, as it does in players."""
    return pixel_aspect(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio)
