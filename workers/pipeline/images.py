"""Decoding image files, whatever their name, into upright RGB arrays."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from models.errors import BadInput, DprimeError
from models.geometry import shrink_to
from models.person import Image
from workers.ingest import Limits, too_many_pixels
from workers.pipeline.kinds import FORMATS, JPEG_START, PDF_START
from workers.pipeline.pdf import draw_page, page_size

WORKING_PIXELS = 9_000_000
"""Larger pictures are halved until they fit. A 4K frame fits as it is."""
BACKDROP = (128, 128, 128)
JPEG_SCAN, JPEG_END = b"\xff\xda", b"\xff\xd9"
JPEG_FILL = 128
"""The grey that libjpeg paints where the data has run out."""
LOST_ROWS = 0.05
"""The share of its rows that a JPEG may lack."""


@dataclass(frozen=True, slots=True)
class Picture:
    pixels: Image
    scale: int = 1
    """Pixels of the upright file for each of ours, along a side."""


def read_size(data: bytes, limits: Limits) -> tuple[int, int]:
    """Width and height from the header alone. Refuses a picture too large or small to use."""
    if data.startswith(PDF_START):
        width, height = page_size(data, limits)
    else:
        with _open(data, limits) as image:
            width, height = image.size
    if min(width, height) < 2:
        raise BadInput(
            "image_too_small",
            f"The image is {width}×{height} pixels, too small to show a person. Send a photo.",
        )
    return width, height


def decode_image(data: bytes, limits: Limits) -> Picture:
    if data.startswith(PDF_START):
        return Picture(draw_page(data, limits))
    try:
        return _decode(data, limits)
    except BadInput as error:
        # Cameras often leave off a JPEG's last bytes. With an end marker, libjpeg reads the rest.
        is_jpeg = error.code == "damaged_image" and data.startswith(JPEG_START)
        if is_jpeg and _is_nearly_whole(data + JPEG_END, limits):
            return _decode(data + JPEG_END, limits)
        raise


def decode_silhouette(data: bytes, limits: Limits) -> NDArray[np.uint8]:
    """255 where the picture is bright, whether it marks the person with 1 or with 255."""
    grey = shrink_to(decode_image(data, limits).pixels, 640).max(axis=2)
    return np.where(grey > grey.max() // 2, np.uint8(255), np.uint8(0))


def _is_nearly_whole(jpeg: bytes, limits: Limits) -> bool:
    with _open(jpeg, limits) as image:
        if image.info.get("progressive"):
            # Each scan refines the whole picture. A last one ends at coefficient 63, and bit 0.
            header = jpeg[jpeg.rfind(JPEG_SCAN) + len(JPEG_SCAN) :]
            header = header[: int.from_bytes(header[:2])]
            return len(header) > 2 and header[-2] == 63 and header[-1] & 0x0F == 0
        image.draft("L", (1, 1))
        rows = np.asarray(image, np.int16).reshape(image.height, -1)
    bottom = rows[-math.ceil(LOST_ROWS * len(rows)) - 1 :]
    return bool(np.abs(bottom - JPEG_FILL).max() > 1)


def _decode(data: bytes, limits: Limits) -> Picture:
    with _open(data, limits) as image:
        image.verify()  # Decoding skips a PNG's checksums.
    with _open(data, limits) as file:
        width, height = file.size
        scale = 2 ** max(math.ceil(math.log(width * height / WORKING_PIXELS, 4)), 0)
        if scale > 1:
            # A JPEG can be decoded straight to a fraction of its size, at a fraction of the cost.
            file.draft(None, (max(width // scale, 1), max(height // scale, 1)))
        rest = max(scale // round(max(width, height) / max(file.size)), 1)
        file.load()
        with suppress(Exception):  # Damaged metadata is common, and leaves the pixels usable.
            PIL.ImageOps.exif_transpose(file, in_place=True)
        image = _to_rgb(file)
        return Picture(np.array(image.reduce(rest) if rest > 1 else image), scale)


@contextmanager
def _open(data: bytes, limits: Limits) -> Iterator[PIL.Image.Image]:
    if not data:
        raise BadInput("empty_image", "The image is empty (0 bytes). Send the file's contents.")
    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > limits.pixels:
                raise too_many_pixels(f"{image.width}×{image.height}", limits.pixels)
            yield image
    except DprimeError:
        raise
    except PIL.Image.DecompressionBombError as error:
        raise too_many_pixels("far more", limits.pixels) from error
    except PIL.UnidentifiedImageError as error:
        raise BadInput(
            "unsupported_image",
            "The file is not an image that can be read, or its header is damaged or truncated. "
            "Send a JPEG, PNG, WebP, BMP, TIFF, HEIC, AVIF, GIF, PGM or PDF file.",
        ) from error
    except Exception as error:  # Decoders answer damaged files with errors of every kind.
        raise BadInput(
            "damaged_image",
            f"The image is truncated or damaged ({str(error).strip()}). Send the whole file.",
        ) from error


def _to_rgb(image: PIL.Image.Image) -> PIL.Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    least, most = np.asarray(alpha).min(), np.asarray(alpha).max()
    if least == most:
        return image.convert("RGB")
    # What a cut-out hides must stay hidden.
    flat = PIL.Image.new("RGB", image.size, BACKDROP)
    flat.paste(image, mask=alpha.point(lambda value: min(value * 255 // int(most), 255)))
    return flat


def _to_eight_bits(image: PIL.Image.Image) -> PIL.Image.Image:
    """Pillow would clip at 255. Sensors fill 10, 12 or 16 of the bits, so count those in use."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    peak = int(max(np.ceil(values.max()), 0))
    white = 1 if image.mode == "F" and peak <= 1 else 2 ** max(peak.bit_length(), 8) - 1
    values *= 255 / white
    return PIL.Image.fromarray(values.round(out=values).clip(0, 255, out=values).astype(np.uint8))
