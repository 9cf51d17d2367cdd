"""Telling images from clips. The API process asks too, so nothing here decodes a picture."""

import io
from contextlib import suppress

import pi_heif
import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile

from models.sample import Sample
from workers.video.demuxing import is_media

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
PIL.Image.init()

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF", "GIF", "PPM")
"""Pillow knows many more, and hands one of them to another program."""
PDF_START = b"%PDF-"
JPEG_START = b"\xff\xd8\xff"
JPEG_HEADER_BYTES = 128 * 1024
STREAM_FRAMES = 3
"""JPEGs of one size, end to end, that make a stream. A phone may append one to a photo."""
GLANCE_BYTES = 2**20
"""FFmpeg probes this much in about 60 ms."""


def is_clip(sample: Sample) -> bool:
    """Whether the sample is for the clip reader, which refuses it if it is no clip after all."""
    if is_plainly_stills(sample):
        return False
    (data,) = sample.frames
    if _starts_as_image(data):
        return _is_jpeg_stream(data)
    return len(data) > GLANCE_BYTES or is_media(data, GLANCE_BYTES)


def is_plainly_stills(sample: Sample) -> bool:
    """Settles nearly every photo, and quickly enough for an event loop."""
    if len(sample.frames) != 1:
        return True
    (data,) = sample.frames
    is_several = data.startswith(JPEG_START) and data.count(JPEG_START) >= STREAM_FRAMES
    return not is_several and _starts_as_image(data)


def is_image_or_media(data: bytes) -> bool:
    return _starts_as_image(data) or is_media(data, GLANCE_BYTES)


def _starts_as_image(data: bytes) -> bool:
    """Pillow has the first word: FFmpeg would take a HEIC, an AVIF or a GIF for a video."""
    tests = (PIL.Image.OPEN[name][1] for name in FORMATS)
    return data.startswith(PDF_START) or any(accepts(data[:16]) for accepts in tests if accepts)


def _is_jpeg_stream(data: bytes) -> bool:
    sizes: list[tuple[int, int]] = []
    start = 0
    with suppress(Exception):  # Pillow answers a damaged header with errors of every kind.
        while start >= 0 and len(sizes) < STREAM_FRAMES:
            header = io.BytesIO(data[start : start + JPEG_HEADER_BYTES])
            picture = JpegImageFile(header)
            if "mp" in picture.info:  # The pictures that follow are declared parts of this one.
                return False
            sizes.append(picture.size)
            # The header, and so any thumbnail in it, has been read past.
            start = data.find(JPEG_START, start + header.tell())
    return len(sizes) == STREAM_FRAMES and len(set(sizes)) == 1
