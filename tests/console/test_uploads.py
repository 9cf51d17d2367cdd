"""An upload goes on when its page is left, and its report waits."""

import pytest
from playwright.sync_api import expect

from tests.servers import eventually
from tests.service.site import Site, StagedIngest

FILES = [(f"{n}.jpg", b"%d" % n) for n in range(34)]
"""Two requests' worth. The first cannot be read, and the last is of somebody who is enrolled."""
PAGES = pytest.mark.parametrize(
    ("title", "button", "warning"),
    [("Enrol", "Enrol", "Looks like"), ("Calibration", "Calibrate", "It matches")],
)


@pytest.fixture
def staged(tmp_path, crowd):
    ingest = StagedIngest()
    ingest.scenes = {content: [crowd.sighting(100)] for _, content in FILES[1:-1]}
    ingest.scenes[FILES[-1][1]] = [crowd.sighting(1)]
    with crowd.enrol_in(Site(tmp_path, ingest=ingest)) as site:
        site.client.patch("/identities/id-1", json={"name": "Night porter"})
        yield site


def begin(visitor, title, button):
    visitor.open(title)
    if title == "Enrol":
        visitor.field("ID").fill("new")
    visitor.drop(*FILES)
    visitor.press(button)


def would_ask_before_closing(visitor):
    return visitor.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")


@PAGES
def test_refusals_and_warnings_are_there_on_return(staged, visit, title, button, warning):
    visitor = visit(staged)
    with visitor.slow("/(enroll|calibration)$", method="POST") as upload:
        begin(visitor, title, button)
        upload.wait()
        visitor.open("People")
        assert would_ask_before_closing(visitor)
    expect(visitor.toast).to_contain_text(f"Its report is under {title}")
    visitor.open(title)
    visitor.sees_heading("Stored 33 of 34 files")
    visitor.sees("This is not a picture")
    visitor.sees(f"{warning} Night porter (badge-1)")
    assert not would_ask_before_closing(visitor)


@PAGES
def test_signing_out_stops_an_upload_and_clears_its_report(staged, visit, title, button, warning):
    visitor = visit(staged)
    with visitor.slow("/(enroll|calibration)$", method="POST") as upload:
        begin(visitor, title, button)
        upload.wait()
        visitor.page.get_by_role("button", name="Sign out").click()
        visitor.sign_in(visitor.key)
        visitor.sees_heading(title, level=1)
    eventually(lambda: not would_ask_before_closing(visitor))
    assert len(staged.service.ingest.samples) == 32
    expect(visitor.main).not_to_contain_text("of 34")


def test_after_a_failure_the_rest_is_sent_to_the_same_person(staged, visit):
    visitor = visit(staged, refusals=[502])
    with visitor.failing("/exemplars$"):
        begin(visitor, "Enrol", "Enrol")
        visitor.sees("The service did not answer")
    visitor.sees_heading("Stored 31 of 34 files")
    visitor.press("Try again")
    visitor.sees_heading("Stored 33 of 34 files")
    assert staged.get("/identities", identity="new")["items"][0]["counts"]["enrolled"] == 33
