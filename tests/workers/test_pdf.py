"""A scanned PDF as a photo."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2 as pdfium
import pytest

from models.errors import BadInput, TooLarge
from models.sample import Sample
from tests.shared import shared_data
from tests.workers.builders import encode, photo, scene
from workers.ingest import Limits
from workers.pipeline.images import decode_image
from workers.pipeline.kinds import is_clip

PAGE = scene((620, 877), (photo(zoom=2), 60, 70), colour=(250, 200, 150))


def scan(resolution=75):
    return encode(PAGE, "PDF", resolution=resolution, save_all=True, append_images=[photo(2)])


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("resolution", [10, 72, 150, 600])
def test_the_first_page_is_drawn_at_the_scans_own_size(resolution):
    assert not is_clip(Sample((scan(resolution),)))
    pixels = decode_image(scan(resolution), Limits()).pixels
    assert pixels.shape == pytest.approx((877, 620, 3), abs=1)
    assert np.abs(pixels[:877, :620] - np.array(PAGE, int)).mean() < 3


def test_a_scan_keeps_its_size_when_it_was_printed_to_another_pdf():
    outer = pdfium.PdfDocument.new()
    inner = pdfium.PdfDocument(scan(72)).page_as_xobject(0, outer).as_pageobject()
    inner.transform(pdfium.PdfMatrix().scale(0.5, 0.5))
    page = outer.new_page(310, 438.5)
    page.insert_obj(inner)
    page.gen_content()
    page.set_rotation(90)
    assert decode_image(saved(outer), Limits()).pixels.shape == pytest.approx((620, 877, 3), abs=1)


def test_neither_a_huge_page_nor_a_huge_picture_is_drawn_in_full():
    document = pdfium.PdfDocument(scan())
    document[0].set_mediabox(0, 0, 14_000, 14_000)
    assert decode_image(saved(document), Limits()).pixels.shape[0] == pytest.approx(3000, abs=1)
    with pytest.raises(TooLarge, match="620×877"):
        decode_image(scan(), Limits(pixels=500_000))


def test_a_pdf_that_is_cut_or_holds_no_picture_is_refused():
    with pytest.raises(BadInput, match="truncated"):
        decode_image(scan()[:2000], Limits())
    blank = pdfium.PdfDocument.new()
    blank.new_page(600, 800)
    with pytest.raises(BadInput, match="no scan or photo"):
        decode_image(saved(blank), Limits())


def test_many_threads_may_draw_at_once():
    data = scan()
    with ThreadPoolExecutor(8) as threads:
        drawn = set(threads.map(lambda _: decode_image(data, Limits()).pixels.tobytes(), range(48)))
    assert len(drawn) == 1


def test_a_badge_in_the_corner_of_a_page_gives_its_holders_face(embedder):
    files = (shared_data("hr/badge-scan.pdf").read_bytes(), encode(photo(5, 2)), encode(photo(6)))
    [badge], [holder], [other] = (embedder.embed(Sample((file,))) for file in files)
    assert badge.vectors["face"] @ holder.vectors["face"] > 0.93
    assert badge.vectors["face"] @ other.vectors["face"] < 0.93
