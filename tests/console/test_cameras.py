"""The Cameras page, from a real RTSP server to the canvas, and the Backup page."""

import base64
import io
import re
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from app.backup import archive
from app.backup.archive_format import Archive
from app.store.database import unavailable
from tests.api.test_metrics import scrape
from tests.cameras.clips import save_stream
from tests.cameras.servers import PASSWORD, Mediamtx, Watch
from tests.console.visitor import MARKUP, PHONE
from tests.servers import Dprime, eventually, free_port
from tests.service.site import Site
from tests.service.watching import NOON, PATIENT, jpeg, look, report, track
from tests.workers.builders import FACE_POOL, encode, photo, scene

WALL = (40, 90, 160)
STILL = scene((640, 360), (photo(1), 100, 120), (photo(2), 450, 120), colour=WALL)
"""Nothing in it ever moves. The second face is outside the zone."""


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """The watcher runs apart from the service, with a key that is tied to its one camera."""
    folder = tmp_path_factory.mktemp("live")
    (pool := folder / "pool.toml").write_text(FACE_POOL)
    clips = {"door": save_stream(folder / "still.mp4", [STILL] * 30)}
    with (
        pytest.MonkeyPatch.context() as patch,
        Mediamtx(folder, clips) as rtsp,
        Dprime(folder, pool) as service,
    ):
        patch.setenv("CAMERA_PASSWORD", PASSWORD)
        files = [("file", encode(photo(1, number))) for number in (1, 3)]
        form = {"identity": "badge-17", "name": "Night porter"}
        assert service.client.post("/enroll", data=form, files=files).is_success
        key = service.client.post("/keys", json={"name": "a", "role": "device", "camera": "door"})
        (file := folder / "site.toml").write_text(
            f'[cameras.door]\nurl = "{rtsp.url("door")}"\n'
            "zone = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]\n"
        )
        with Watch(folder, service, key=key.json()["key"], site=file, pool=pool):
            yield SimpleNamespace(service=service, rtsp=rtsp)


def tile(visitor, name):
    return visitor.main.get_by_role("region", name=name)


def frames_sent(service):
    counts = (each for each in scrape(service) if each.name == "dprime_requests_total")
    return sum(each.value for each in counts if each.labels["route"] == "POST /cameras/previews")


def test_a_still_scene_is_shown_with_its_zone_and_boxes_but_only_while_somebody_looks(live, visit):
    eventually(lambda: live.service.client.get("/visits?decision=accept").json()["total"], 60, 0.2)
    visitor = visit(live.service)
    assert frames_sent(live.service) == 0
    visitor.open("Cameras")
    door = tile(visitor, "door")
    expect(door).to_contain_text("1 person in view, 1 recognised")
    expect(door).to_contain_text(re.compile("Last visit.*Night porter"))

    canvas = door.get_by_role("img", name="What door sees")
    drawn = base64.b64decode(canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    pixels = np.asarray(PIL.Image.open(io.BytesIO(drawn)).convert("RGB"), int)
    assert pixels[40, 160] == pytest.approx(WALL, abs=12) and pixels[40, 480, 2] < 0.6 * WALL[2]
    box = np.flatnonzero((pixels[180, :, 0] < 100) & (pixels[180, :, 1] > 220))
    assert 70 < min(box) < 135 and 160 < max(box) < 225

    visitor.open("Keys")
    time.sleep(1.5)  # for a frame that was on its way
    sent = frames_sent(live.service)
    time.sleep(2)
    assert frames_sent(live.service) == sent > 0


def test_a_camera_that_goes_offline_loses_its_frame_until_it_is_back(live, visit):
    visitor = visit(live.service)
    visitor.open("Cameras")
    door = tile(visitor, "door")
    expect(door.get_by_role("img")).to_be_visible()
    live.rtsp.kill()
    expect(door).to_contain_text("Offline")
    assert not door.get_by_role("img").is_visible()
    live.rtsp.start()
    expect(door.get_by_role("img")).to_be_visible()


@contextmanager
def frozen_watcher(site):
    """It answers every request with one old frame, and reports that all is well."""
    stop = threading.Event()
    frame = {"camera": "door", "captured_at": NOON, "jpeg": base64.b64encode(jpeg()).decode()}

    def answer():
        while not stop.wait(0.1):
            site.post("/cameras/previews", **frame)

    (thread := threading.Thread(target=answer)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_an_old_frame_shows_its_time_and_is_taken_down(tmp_path, visit):
    with Site(tmp_path, **PATIENT) as site, frozen_watcher(site):
        report(site)
        visitor = visit(site, timezone_id="UTC")
        visitor.open("Cameras")
        visitor.sees("Captured 14 Nov 2023, 22:13:20")
        visitor.sees("The last was captured 14 Nov 2023, 22:13:20")
        expect(tile(visitor, "door").get_by_role("img")).to_have_count(0)


def test_the_page_follows_the_cameras_and_keeps_the_focus(tmp_path, crowd, visit):
    name = f"a/b?c#d {MARKUP}"
    with crowd.enrol_in(Site(tmp_path, **PATIENT)) as site:
        visitor = visit(site, **PHONE)
        visitor.open("Cameras")
        visitor.sees_heading("No camera yet")
        visitor.sees("dprime serve --site site.toml")

        report(site, track(), name=name, state="stopped")
        forget = visitor.main.get_by_role("button", name=f"Forget {name}")
        forget.focus()
        expect(tile(visitor, name)).to_contain_text(re.compile("Not watched.*Not recognised"))
        report(site, name="W" * 200, state="unauthorized", problem=MARKUP)
        report(site, state="overloaded", fps=12.5, frames=200, dropped_frames=50)
        look(site, crowd.sample(7))
        door = tile(visitor, "door")
        expect(door).to_contain_text(re.compile(r"Cannot keep up.*12\.5.*50 \(25%\).*badge-7"))
        expect(tile(visitor, "W" * 200)).to_contain_text(f"{MARKUP} The URL is in")
        door.scroll_into_view_if_needed()
        expect(door).to_contain_text("No frame comes")
        expect(forget).to_be_focused()
        expect(visitor.main.get_by_role("heading", name="No camera yet")).to_be_hidden()
        expect(visitor.main.get_by_role("button")).to_have_count(1)
        assert visitor.page.evaluate("document.documentElement.scrollWidth") <= 360

        operator = visit(site, key=site.new_key("operator")["key"])
        operator.open("Cameras")
        expect(tile(operator, name)).to_be_visible()
        expect(operator.main.get_by_role("button")).to_have_count(0)

        forget.click()
        visitor.answer("Forget")
        expect(tile(operator, name)).to_have_count(0)
        assert site.get("/cameras")["total"] == 2 and site.get("/visits", camera=name)["total"] == 1


def test_outputs_are_shown_and_so_is_an_outage(tmp_path, crowd, visit):
    (file := tmp_path / "site.toml").write_text(
        f'[webhooks.lock]\nurl = "http://127.0.0.1:{free_port()}/"\n'
        f'secret = "whsec_{base64.b64encode(bytes(24)).decode()}"\n'
    )
    with crowd.enrol_in(Site(tmp_path, site=file)) as site:
        visitor = visit(site, refusals=[502])
        visitor.open("Cameras")
        row = visitor.main.get_by_role("row", name="Webhook lock")
        expect(row).to_contain_text("Working")
        look(site, crowd.sample(7), captured_at=time.time())
        expect(row).to_contain_text("Failing")
        expect(row).to_contain_text(site.get("/outputs")["items"][0]["problem"])
        with visitor.failing(r"/cameras$", 502):
            visitor.sees("may be out of date")
        expect(visitor.main).not_to_contain_text("may be out of date")


def test_an_admin_saves_a_backup_but_never_half_of_one(full_site, visit, monkeypatch):
    def to_line(row):
        raise unavailable()

    visitor = visit(full_site, refusals=["ERR_INCOMPLETE_CHUNKED_ENCODING"])
    visitor.open("Backup")
    saved = []
    visitor.page.on("download", lambda download: saved.append(download))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "to_line", to_line)
        visitor.press("Download a backup")
        visitor.sees("No backup was saved")
    with visitor.page.expect_download() as started:
        visitor.press("Download a backup")
    visitor.sees("The backup is whole")
    with (path := started.value.path()).open("rb") as file:
        assert Archive(path, file).counts["identities"] == 60
    assert len(saved) == 1
