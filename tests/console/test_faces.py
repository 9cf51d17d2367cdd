"""The face that is stored is the one that is shown. Real photos, through the real face model."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from app.evaluation.orl import orl_photo
from tests.console import photos
from tests.service.site import ok
from tests.workers.builders import encode, encode_clip, photo, scene

LARGE, SMALL, THIRD = 1, 2, 3
PLACED = [(photo(LARGE, zoom=2.2), 20, 20), (photo(SMALL), 310, 10)]
PAIR = ("pair.png", encode(scene((420, 300), *PLACED)))
SELFIE = ("selfie.png", encode(scene((420, 300), *PLACED, (photo(THIRD), 310, 160))))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with photos.face_server(tmp_path_factory.mktemp("faces")) as server:
        yield server


@pytest.fixture
def server(running):
    return photos.emptied(running)


def recognised(server):
    """Who of the three is now taken for someone enrolled."""

    def is_known(person):
        files = {"file": orl_photo(person, 1).read_bytes()}
        reply = ok(server.client.post("/identify", files=files, data={"admit": "false"}))
        return reply["results"][0]["decision"] == "accept"

    return [person for person in (LARGE, SMALL, THIRD) if is_known(person)]


def enrol(visitor, *files):
    visitor.open("Enrol")
    visitor.field("ID").fill("chosen")
    visitor.drop(*files)
    visitor.press("Enrol")


def choice(visitor, number):
    return visitor.main.get_by_role("button", name=f"Use person {number}")


def is_stored(visitor, number):
    expect(choice(visitor, number)).to_have_attribute("aria-pressed", "true")
    expect(choice(visitor, number)).to_be_enabled()
    visitor.sees_heading("Stored 1 of 1 file for chosen")


def test_a_smaller_face_can_be_chosen_and_a_wrong_choice_put_right(server, visit):
    visitor = visit(server, refusals=[422])
    enrol(visitor, PAIR)
    visitor.sees("Choose the right face")
    assert recognised(server) == []
    choice(visitor, 1).click()
    is_stored(visitor, 1)
    assert recognised(server) == [LARGE]
    choice(visitor, 2).click()
    is_stored(visitor, 2)
    assert recognised(server) == [SMALL]


def test_two_quick_choices_store_one_face_and_it_is_the_one_reported(server, visit):
    visitor = visit(server, refusals=[422])
    enrol(visitor, PAIR)
    visitor.sees("Choose the right face")
    with visitor.slow("/enroll$") as storing:
        choice(visitor, 2).click()
        choice(visitor, 1).click(force=True)
        storing.wait()
    is_stored(visitor, 2)
    assert recognised(server) == [SMALL]


def test_a_choice_whose_reply_was_lost_is_not_left_beside_the_next(server, visit):
    def lose_the_reply(route):
        # Playwright cannot read a form's files, so the same request is made from here.
        fields = {"box": re.search(r"\d+,\d+,\d+,\d+", route.request.post_data)[0]}
        ok(server.client.post(route.request.url, data=fields, files={"file": PAIR[1]}))
        route.fulfill(status=502)

    id = photos.enrol(server, THIRD, identity="chosen")["id"]
    visitor = visit(server, refusals=[422, 502])
    visitor.go(f"enrol/{id}")
    visitor.drop(PAIR)
    visitor.press("Add photos")
    visitor.sees("Choose the right face")
    visitor.page.route("**/exemplars", lose_the_reply, times=1)
    choice(visitor, 1).click()
    visitor.sees("The service did not answer")
    assert recognised(server) == [LARGE, THIRD]
    choice(visitor, 2).click()
    is_stored(visitor, 2)
    assert recognised(server) == [SMALL, THIRD]


def test_the_face_used_is_shown_for_files_that_a_browser_cannot_draw(server, visit):
    picture = scene((480, 320), (photo(SMALL, zoom=2), 250, 40))
    files = [(f"a.{kind}", encode(picture, kind)) for kind in ("HEIF", "TIFF", "PDF")]
    files.append(("a.mp4", encode_clip([picture] * 6)))
    visitor = visit(server)
    enrol(visitor, *files)
    visitor.sees_heading("Stored 4 of 4 files")
    for name, _ in files:
        shown = visitor.main.get_by_role("img", name=f"The face used from {name}")
        face = encode(Image.open(io.BytesIO(shown.screenshot())).resize((200, 200)))
        reply = ok(server.client.post("/identify", files={"file": face}, data={"admit": "false"}))
        assert reply["results"][0]["identity"] == "chosen", name


def test_a_try_counts_everyone_and_nobody_and_is_marked_as_a_try(server, visit):
    photos.enrol(server, SMALL, name="Night porter")
    visitor = visit(server)
    visitor.open("Try a photo")
    visitor.drop(SELFIE)
    visitor.sees("3 people found, 1 recognised")
    visitor.sees("This was a try")
    expect(visitor.main.get_by_role("img", name="as found")).to_have_count(3)

    visitor.drop(("blank.png", photos.blank()))
    visitor.sees("blank.png: nobody was found")
    events = ok(server.client.get("/events", params={"kind": "identify", "limit": 4}))["items"]
    assert [event["details"]["trial"] for event in events] == [True] * 4
