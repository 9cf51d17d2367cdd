"""Real photos, through the real face model."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from app.evaluation.orl import orl_photo
from tests.console import photos
from tests.console.visitor import MARKUP
from tests.service.site import ok


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with photos.face_server(tmp_path_factory.mktemp("faces"), max_body_mb=0.5) as server:
        yield server


@pytest.fixture
def server(running):
    return photos.emptied(running)


def people(server):
    return {p["identity"]: p for p in ok(server.client.get("/identities"))["items"]}


def outcome(visitor, filename):
    return visitor.main.locator(".outcomes > li", has_text=filename)


def test_from_an_empty_gallery_through_enrol_identify_review_and_erase(server, visit):
    visitor = visit(server)
    visitor.sees("Start by enrolling someone")
    visitor.open("Try a photo")
    visitor.drop(orl_photo(1, 5))
    visitor.sees_heading("Nobody is enrolled")

    visitor.open("Enrol")
    visitor.field("ID").fill("badge-1")
    visitor.field("Name").fill(MARKUP)
    visitor.field("Consent note").fill("Signed form 12")
    faces = [orl_photo(1, photo) for photo in (1, 2, 3)]
    visitor.drop(*faces, ("wall.png", photos.blank()), ("notes.jpg", b"text"), (".DS_Store", b"x"))
    visitor.sees("5 files chosen")
    visitor.press("Enrol")
    visitor.sees_heading(f"Stored 3 of 5 files for {MARKUP} (badge-1)")
    expect(outcome(visitor, "wall.png")).to_contain_text("No face was found")
    expect(outcome(visitor, "notes.jpg")).to_contain_text("not a picture")
    expect(visitor.field("ID")).to_have_value("")

    visitor.open("Try a photo")
    visitor.drop(orl_photo(1, 7))
    visitor.sees_heading(f"Recognised as {MARKUP}")
    expect(visitor.main.locator(".stage canvas ~ .box.good")).to_be_visible()
    visitor.main.locator("input[type=file]").set_input_files(orl_photo(2, 5))
    visitor.sees_heading("Not recognised")

    for person in range(2, 14):
        photos.enrol(server, person)
    doubted = photos.pass_camera_until_doubted(server, range(2, 14))["candidates"][0]
    visitor.open("Review")
    visitor.sees_heading(f"Is this {doubted['identity']}?")
    expect(visitor.main.get_by_role("img", name="The sighting")).to_be_visible()
    expect(visitor.main.get_by_role("img", name="A trusted sample")).to_have_count(3)
    expect(visitor.main.get_by_role("button", name="Yes, it is them")).to_be_enabled()
    visitor.page.keyboard.press("y")
    visitor.sees_heading("Nothing to review")
    assert people(server)[doubted["identity"]]["counts"]["confirmed"] == 1

    visitor.open("People")
    visitor.follow(MARKUP)
    visitor.sees_heading(MARKUP, level=1)
    visitor.sees("Signed form 12")
    expect(visitor.main.get_by_role("row", name="Face")).to_contain_text(re.compile(r"\d.*100%"))
    expect(visitor.main.get_by_role("img", name="thumbnail")).to_have_count(3)
    visitor.press("Erase")
    expect(visitor.dialog).to_contain_text(MARKUP)
    visitor.answer("Erase for good")
    visitor.sees("12 people")
    assert "badge-1" not in people(server)

    visitor.open("Try a photo")
    visitor.drop(orl_photo(1, 7))
    visitor.sees_heading("Not recognised")
    visitor.open("Events")
    expect(visitor.main.get_by_role("row", name="Person erased").first).to_contain_text("No longer")
    expect(visitor.main).not_to_contain_text("onerror")


def test_a_group_photo_is_enrolled_by_choosing_a_box_and_boxes_sit_on_the_faces(server, visit):
    visitor = visit(server, refusals=[422])
    group = ("group.jpg", photos.side_by_side(3, 6))
    visitor.open("Enrol")
    visitor.field("ID").fill("chosen")
    visitor.drop(group)
    visitor.press("Enrol")
    visitor.sees("more than one person")
    assert people(server) == {}

    def place(box):
        """How far across the picture the box's centre is."""
        picture = visitor.main.locator(".stage canvas").bounding_box()
        inner = box.bounding_box()
        assert picture["width"] / picture["height"] == pytest.approx(640 / 360, abs=0.02)
        return (inner["x"] + inner["width"] / 2 - picture["x"]) / picture["width"]

    expect(visitor.main.locator(".box")).to_have_count(2)
    rightmost = max(visitor.main.locator(".box").all(), key=place)
    visitor.press(f"Use person {rightmost.inner_text()}")
    visitor.sees_heading("Stored 1 of 1 file for chosen")

    visitor.open("Try a photo")
    visitor.drop(group)
    visitor.sees("2 people found, 1 recognised")
    assert 390 < 640 * place(visitor.main.locator(".box.good")) < 390 + 184
    assert 60 < 640 * place(visitor.main.locator(".box.warning")) < 60 + 184


def test_the_wrong_persons_photo_is_flagged_and_can_be_taken_back(server, visit):
    photos.enrol(server, 4)
    photos.enrol(server, 6)
    visitor = visit(server, refusals=[409])
    visitor.open("Enrol")
    visitor.field("ID").fill("badge-4")
    visitor.sees("badge-4 already has this ID")
    visitor.drop(orl_photo(4, 1), orl_photo(4, 4), orl_photo(6, 5))
    visitor.press("Enrol")
    visitor.press("Add the photos to them")
    expect(outcome(visitor, "1.pgm")).to_contain_text("Already stored")
    expect(outcome(visitor, "5.pgm")).to_contain_text("Looks like badge-6")
    outcome(visitor, "5.pgm").get_by_role("button", name="Remove this photo").click()
    visitor.sees_heading("Stored 1 of 3 files")

    person = ok(server.client.get(f"/identities/{people(server)['badge-4']['id']}"))
    assert (len(person["exemplars"]), person["cautions"]) == (4, [])


def test_a_dragged_folder_gives_its_own_photos_only(server, visit, tmp_path):
    for name, person in (("one.PGM", 8), ("Thumbs.db", 8), ("someone else/two.pgm", 9)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(orl_photo(person, 1), tmp_path / name)
    visitor = visit(server)
    visitor.open("Enrol")
    visitor.field("ID").fill("badge-8")
    visitor.drag_from_disk(tmp_path)
    visitor.sees("1 file chosen")
    visitor.press("Enrol")
    visitor.sees_heading("Stored 1 of 1 file for badge-8")


def test_one_oversized_file_does_not_cost_the_others(server, visit):
    person = photos.enrol(server, 7)
    visitor = visit(server, refusals=[413])
    visitor.go(f"enrol/{person['id']}")
    visitor.drop(("huge.jpg", os.urandom(600_000)), orl_photo(7, 4))
    visitor.press("Add photos")
    visitor.sees_heading("Stored 1 of 2 files for badge-7")
    expect(outcome(visitor, "huge.jpg")).to_contain_text("larger than this service takes")


def test_strangers_calibrate_and_a_member_among_them_is_pointed_out(server, visit):
    photos.enrol(server, 2, name="Night porter")
    visitor = visit(server)
    visitor.open("Calibration")
    visitor.drop(orl_photo(35, 1), orl_photo(33, 2), orl_photo(2, 4))
    visitor.press("Calibrate")
    visitor.sees_heading("Stored 3 of 3 files")
    expect(outcome(visitor, "4.pgm")).to_contain_text("It matches Night porter (badge-2)")
    expect(visitor.main.get_by_role("cell", name="Night porter (badge-2)")).to_be_visible()
    assert ok(server.client.get("/calibration"))["total"] == 3

    visitor.press("Erase all strangers")
    visitor.answer("Erase")
    expect(visitor.toast).to_contain_text("erased")
    assert ok(server.client.get("/calibration"))["total"] == 0
