"""Files as recorders write them, made on the spot and read back. Each frame shows its number."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import PIL.Image

from models.sample import Sample
from tests.workers.builders import encode
from workers.ingest import Limits
from workers.pipeline.kinds import is_clip
from workers.video.decoding import Clip

BITS = 8
PIXEL_FORMATS = {"mjpeg": "yuvj420p", "msvideo1": "rgb555le", "huffyuv": "yuv422p"}
QUICK = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime"},
}


def numbered(count, size=(128, 96), first=0):
    """Stripes that spell the number in binary, above grain that gives the packets some bulk."""
    width, height = size
    for number in range(first, first + count):
        stripes = 255 * (number >> np.arange(width) * BITS // width & 1)
        grey = np.tile(stripes.astype(np.uint8), (height, 1))
        grey[-32:] = np.random.default_rng(number).integers(0, 255, (32, width))
        yield np.repeat(grey[..., None], 3, axis=2)


def number_of(frame):
    row = frame.small[2, :, 1]
    return sum(int(row[(2 * bit + 1) * len(row) // (2 * BITS)] > 127) << bit for bit in range(BITS))


def record(pictures, kind, codec="libx264", rate=10, stamps=None, muxing=None, **settings):
    """`stamps` are milliseconds, one for each picture. `settings` are the encoder's."""
    pictures, file = list(pictures), io.BytesIO()
    with av.open(file, "w", format=kind, options=muxing) as container:
        stream = container.add_stream(codec, rate, options=QUICK.get(codec))
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        usual = {"pix_fmt": PIXEL_FORMATS.get(codec, "yuv420p"), "gop_size": 10}
        if stamps:
            usual["max_b_frames"] = 0
            stream.time_base = Fraction(1, 1000)
        for name, value in (usual | settings).items():
            setattr(context, name, value)
        frames = [av.VideoFrame.from_ndarray(picture, "rgb24") for picture in pictures]
        for index, packet in enumerate(p for f in [*frames, None] for p in stream.encode(f)):
            if stamps:
                packet.time_base = Fraction(1, 1000)
                packet.pts = packet.dts = stamps[index]
            container.mux(packet)
    return file.getvalue()


def packets_of(data):
    with av.open(io.BytesIO(data)) as container:
        return [(bytes(p), p.is_keyframe) for p in container.demux(video=0) if p.size]


def dav(pictures, stamps=None):
    """Dahua's container, which FFmpeg cannot write. Each frame has a header and a trailer."""
    file = b""
    for index, (payload, is_key) in enumerate(packets_of(record(pictures, "h264", max_b_frames=0))):
        milliseconds = stamps[index] if stamps else 100 * index
        # The year since 2000, month, day, hour, minute and second, in 6, 4, 5, 5, 6 and 6 bits.
        date = 26 << 26 | 6 << 22 | 1 << 17 | 12 << 12 | milliseconds // 1000
        h264_at_10_a_second = bytes([0x81, 0, 0x08, 10])
        length = 24 + len(h264_at_10_a_second) + len(payload) + 8
        head = (0xFD if is_key else 0xFC, index, length, date, milliseconds)
        file += struct.pack("<4sB3xIIIHBx", b"DHAV", *head, len(h264_at_10_a_second))
        file += h264_at_10_a_second + payload + b"dhav" + struct.pack("<I", length)
    return file


def jpegs(pictures, **options):
    return [encode(PIL.Image.fromarray(picture), "JPEG", **options) for picture in pictures]


def multipart_mjpeg(pictures):
    """What saving a camera's HTTP stream gives."""
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    return b"".join(head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs(pictures))


def sound(kind="mp4"):
    file = io.BytesIO()
    with av.open(file, "w", format=kind) as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*stream.encode(silence), *stream.encode()])
    return file.getvalue()


def read(data, **limits):
    assert is_clip(Sample((data,)))
    return list(Clip(data, Limits(**limits)).frames())


def numbers(data):
    return [number_of(frame) for frame in read(data)]


def times(data):
    return [round(frame.time, 2) for frame in read(data)]


def tenths(count):
    return [n / 10 for n in range(count)]
