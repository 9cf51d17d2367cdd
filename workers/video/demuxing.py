"""Opening a file of video. FFmpeg finds the container, among those that name no other file."""

import errno
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import TypeAlias

import av
from av.container import InputContainer

from models.errors import BadInput

Packet: TypeAlias = "av.Packet[av.VideoStream]"

DEMUXERS = (
    *("mov", "matroska", "avi", "asf", "flv", "live_flv", "ogg", "mxf", "ivf", "dv"),
    *("mpegts", "mpeg"),
    # Dahua's, and those of other recorders and cameras.
    *("dhav", "hxvs", "ifv", "luodat", "mxg", "nc"),
    # Streams with no container.
    *("h264", "hevc", "m4v", "mpegvideo", "obu", "mjpeg", "mpjpeg", "jpeg_pipe"),
)
"""Playlists, concat scripts, image sequences and SDP are left out: they open what they name."""
PROBE_BYTES = 8 * 2**20
"""A bare stream that lacks its start is known only at a key frame, which may be seconds away."""
DAV_SEAM = re.compile(rb"dhav.{4}(?=DHAV)", re.DOTALL)
"""The trailer of one frame of a DAV, up to the header of the next."""
READ_ATTEMPTS = 100
"""Failures in a row after which a demuxer is taken to be stuck."""


def is_media(data: bytes, probe_bytes: int = PROBE_BYTES) -> bool:
    """Whether FFmpeg knows the format. It only probes: no demuxer or decoder sees the file."""
    options = {"format_whitelist": "none", "formatprobesize": str(probe_bytes)}
    try:
        av.open(_file(data, probe_bytes), "r", options=options).close()
    except av.FFmpegError as error:
        return _is_unlisted(error)
    return True


def open_clip(data: bytes, demuxer: str | None = None) -> InputContainer:
    """`demuxer` spares the probing of a file that has been opened before."""
    options = {
        "format_whitelist": ",".join(DEMUXERS),
        "formatprobesize": str(PROBE_BYTES),
        "protocol_whitelist": "none",
        # FFmpeg would decode some frames to describe the streams, before any limit applies.
        "codec_whitelist": "none",
        # PyAV would have it hold packets back in order to invent their times.
        "fflags": "-genpts",
    }
    read = partial(av.open, mode="r", format=demuxer, container_options=options)
    try:
        try:
            return read(_file(data, PROBE_BYTES))
        except UnicodeDecodeError:
            # A title that is not UTF-8. PyAV 19 never minds one, and so has no such option.
            return read(_file(data, PROBE_BYTES), metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError) as error:
        if _is_unlisted(error) or not is_media(data):
            raise BadInput(
                "unsupported_image",
                "The file is not an image or a clip that can be read, or its start is missing. "
                "Send a photo, or a video such as an MP4, MKV, AVI, TS, DAV or H.264 file.",
            ) from error
        raise damaged_clip("its header or index cannot be read") from error


def read_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    """Those that hold data, on both sides of any damage."""
    failures = 0
    while failures < READ_ATTEMPTS:
        try:
            for packet in container.demux(stream):
                if packet.size:
                    failures = 0
                    yield packet
            return
        except IndexError:  # PyAV's, at the end of a file in which a new stream began.
            return
        except (av.FFmpegError, OSError, ValueError):
            failures += 1


def damaged_clip(why: str) -> BadInput:
    return BadInput(
        "damaged_clip", f"The clip is truncated or damaged ({why}). Send the whole file."
    )


def _file(data: bytes, probe_bytes: int) -> io.BytesIO:
    """FFmpeg finds its way into other streams that lack their start, but not into a DAV."""
    seam = None if data.startswith((b"DHAV", b"DAHUA")) else DAV_SEAM.search(data, 0, probe_bytes)
    return io.BytesIO(data[seam.end() :] if seam else data)


def _is_unlisted(error: Exception) -> bool:
    """FFmpeg's answer to a format that it knows but may not use. An unknown one is bad data."""
    return isinstance(error, av.FFmpegError) and error.errno == errno.EINVAL
