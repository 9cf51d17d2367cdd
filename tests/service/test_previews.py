"""A frame's way from a watcher to an operator, on one replica and across two."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import redis

from app.service import previews
from dprime_client.contract.previews import MAX_JPEG, MAX_PREVIEWS, MAX_SIDE
from tests.servers import Redis, eventually
from tests.service.site import Site, StagedIngest, ok, refused
from tests.service.watching import NOON, PATIENT, jpeg, report
from tests.store.builders import files_holding

BOX = {"left": 0.1, "top": 0.2, "right": 0.3, "bottom": 1.0, "recognised": True}
ZONE = [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0]]


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path, **PATIENT) as running:
        report(running)
        yield running


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as pool:
        yield pool


@pytest.fixture
def impatient(monkeypatch):
    """For when nothing is expected to come."""
    monkeypatch.setattr(previews, "FRAME_WAIT", 0.3)
    monkeypatch.setattr(previews, "WANTED_WAIT", 0.3)


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(previews, "FRAME_WAIT", 60)


def frame(file=None, **fields):
    text = base64.b64encode(jpeg() if file is None else file).decode()
    return {"camera": "door", "captured_at": NOON, "jpeg": text} | fields


def ask(site, *cameras):
    return site.post("/previews", cameras=cameras)["items"]


def wanted(site, *cameras):
    return site.post("/cameras/wanted", cameras=cameras)["items"]


def test_a_frame_reaches_whoever_waits_and_is_kept_nowhere(site, threads, patient, monkeypatch):
    sent = frame(file := jpeg(colour="teal"), zone=ZONE, boxes=[BOX])
    reply = threads.submit(site.client.post, "/previews", json={"cameras": ["door"]})
    assert wanted(site, "yard", "door") == ["door"]
    site.post("/cameras/previews", **sent)
    assert ok(reply.result())["items"] == [sent | {"captured_at": "2023-11-14T22:13:20Z"}]
    assert reply.result().headers["cache-control"] == "no-store"
    assert files_holding(site.settings.data, file, sent["jpeg"].encode()) == []

    monkeypatch.setattr(previews, "FRAME_WAIT", 0.3)
    monkeypatch.setattr(previews, "WANTED_WAIT", 0.3)
    assert wanted(site, "door") == ask(site, "door") == []


def test_a_frame_that_nobody_asked_for_is_dropped_and_a_request_lapses(site, impatient):
    site.post("/cameras/previews", **frame())
    assert ask(site, "door") == []
    eventually(lambda: wanted(site, "door") == [])


def test_only_cameras_that_give_a_picture_are_waited_for(site, threads, patient):
    report(site, name="yard", state="offline")
    shown = threads.submit(ask, site, "yard", "absent", "door")
    assert wanted(site, "yard", "absent", "door") == ["door"]
    site.post("/cameras/previews", **frame())
    assert [each["camera"] for each in shown.result(30)] == ["door"]


def test_a_tied_key_speaks_and_hears_only_of_its_own_camera(site):
    key = site.post("/keys", name="yard", role="device", camera="yard")["key"]
    with site.client_for(key) as device:
        for path, body in (("previews", frame()), ("wanted", {"cameras": ["yard", "door"]})):
            assert (
                refused(device.post(f"/cameras/{path}", json=body), 403)["code"] == "wrong_camera"
            )
        ok(device.post("/cameras/previews", json=frame(camera="yard")))
        refused(device.post("/previews", json={"cameras": ["yard"]}), 403)


def test_a_key_that_is_revoked_while_it_waits_gets_no_frame(site, threads, patient):
    key = site.new_key("operator")
    with site.client_for(key["key"]) as operator:
        reply = threads.submit(operator.post, "/previews", json={"cameras": ["door"]})
        assert wanted(site, "door") == ["door"]
        ok(site.client.delete(f"/keys/{key['id']}"))
        site.post("/cameras/previews", **frame())
        refused(reply.result(), 401)


def test_only_a_small_jpeg_is_taken(site):
    for fault in (
        frame(b""),
        frame(b"<svg onload='alert(1)'/>"),
        frame(jpeg(kind="PNG")),
        frame(jpeg()[:30]),
        frame(jpeg((MAX_SIDE + 1, 8))),
        frame(jpeg() + bytes(MAX_JPEG)),
        frame(jpeg="not base64: é"),
        frame(boxes=[BOX | {"left": 2}]),
        frame(zone=ZONE * 3_000),
        frame(url="http://camera.example"),
    ):
        refused(site.client.post("/cameras/previews", json=fault), 422)
    refused(site.client.post("/cameras/previews", json=frame(bytes(2 * MAX_JPEG))), 413)
    refused(site.client.post("/previews", json={"cameras": ["a"] * (MAX_PREVIEWS + 1)}), 422)
    largest = jpeg((MAX_SIDE, MAX_SIDE)).ljust(MAX_JPEG, b"\0")
    site.post("/cameras/previews", **frame(largest, boxes=[BOX] * 256, zone=ZONE * 333))


def test_a_waiting_watcher_does_not_hold_up_a_stop(tmp_path, threads, monkeypatch):
    monkeypatch.setattr(previews, "WANTED_WAIT", 600)
    with Site(tmp_path) as site:
        watcher = site.client_for(site.new_key("device")["key"])
        reply = threads.submit(watcher.post, "/cameras/wanted", json={"cameras": ["door"]})
        eventually(lambda: site.service.previews._news._waiters)
    assert ok(reply.result())["items"] == []
    watcher.close()


def test_frames_cross_replicas_but_not_sites_that_share_a_redis(tmp_path, threads, monkeypatch):
    monkeypatch.setattr(previews, "WANTED_WAIT", 0.3)
    with ExitStack() as stack:
        server = stack.enter_context(Redis(tmp_path))
        client = stack.enter_context(redis.Redis.from_url(server.url))

        def start(folder, number):
            url = server.url.removesuffix("0") + number
            site = Site(tmp_path / folder, ingest=StagedIngest(), redis_url=url, **PATIENT)
            return stack.enter_context(site)

        def passes(colour):
            shown = threads.submit(ask, one, "door")
            if not wanted(two, "door"):
                return shown.result()
            assert wanted(other, "door") == []
            other.post("/cameras/previews", **frame())
            two.post("/cameras/previews", **(sent := frame(jpeg(colour=colour))))
            return [each["jpeg"] for each in shown.result()] == [sent["jpeg"]]

        for folder in "ab":
            (tmp_path / folder).mkdir()
        one, two, other = start("a", "0"), start("a", "0"), start("b", "1")
        report(two)
        report(other)
        eventually(lambda: passes("red"))
        assert client.keys() == []
        server.kill()
        server.start()
        eventually(lambda: passes("blue"))
