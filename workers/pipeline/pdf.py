"""The first page of a PDF as a picture. Scanners and copiers save a badge or a form as one."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Lock

import numpy as np
import pypdfium2 as pdfium
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_PAGEOBJ_IMAGE

from models.errors import BadInput
from models.person import Image
from workers.ingest import Limits, too_many_pixels

PAGE_PIXELS = 9_000_000
"""An A4 or Letter page at 300 dots an inch fits."""

_turn = Lock()
"""PDFium may not be called from two threads at once, even for different documents."""


def page_size(data: bytes, limits: Limits) -> tuple[int, int]:
    with _first_page(data) as page:
        scale = _scale(page, limits)
        return math.ceil(page.get_width() * scale), math.ceil(page.get_height() * scale)


def draw_page(data: bytes, limits: Limits) -> Image:
    with (
        _first_page(data) as page,
        closing(page.render(_scale(page, limits), rev_byteorder=True)) as bitmap,
    ):
        return np.array(bitmap.to_numpy()[..., :3])


@contextmanager
def _first_page(data: bytes) -> Iterator[pdfium.PdfPage]:
    """All is closed within the turn: the garbage collector would do it from any thread."""
    try:
        with _turn, closing(pdfium.PdfDocument(data)) as document:
            yield document[0]
    except pdfium.PdfiumError as error:
        if error.err_code == FPDF_ERR_PASSWORD:
            advice = "The PDF has a password. Save it without one, or send the photo itself."
            raise BadInput("unsupported_image", advice) from error
        advice = "The PDF is truncated or damaged. Send the whole file."
        raise BadInput("damaged_image", advice) from error


def _scale(page: pdfium.PdfPage, limits: Limits) -> float:
    """Pixels for each point: as many as its finest picture has, so a small face stays small."""
    finest = 0.0
    for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
        width, height = picture.get_px_size()
        if width * height > limits.pixels:
            raise too_many_pixels(f"{width}×{height}", limits.pixels)
        placed, form = picture.get_matrix(), picture.container
        while form is not None:
            placed, form = placed.multiply(form.get_matrix()), form.container
        if area := abs(placed.a * placed.d - placed.b * placed.c):
            finest = max(finest, width * height / area)
    if not finest:
        advice = "The PDF's first page holds no scan or photo. Send the photo itself."
        raise BadInput("unsupported_image", advice)
    most = min(PAGE_PIXELS, limits.pixels) / (page.get_width() * page.get_height())
    return math.sqrt(min(finest, most))
