"""From a real RTSP server to a named visit, and back again after each kind of failure."""

import json
import signal
from itertools import chain
from types import SimpleNamespace

import psutil
import pytest

from tests.cameras.clips import room_frames, save_stream
from tests.cameras.servers import PASSWORD, Mediamtx, Watch
from tests.servers import Dprime, eventually
from tests.shared import shared_data

WRONG = "not-the-w0rd"


def passages(*spans):
    return chain.from_iterable(room_frames(*span) for span in spans)


MEMBER, STRANGER = [(5.5, 9), (17.5, 21)], [(22, 26), (42.5, 46)]
"""Each with most of their standing cut out."""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    clips = {"door": save_stream(folder / "member.mp4", passages(*MEMBER))}
    clips["yard"] = save_stream(folder / "stranger.mp4", passages(*STRANGER))
    models = {"pool": shared_data("models/pool.toml"), "model_dir": shared_data("models")}
    with Mediamtx(folder, clips) as rtsp:
        (file := folder / "site.toml").write_text(
            f'[cameras.door]\nurl = "{rtsp.url("door")}"\n'
            f'[cameras.locked]\nurl = "{rtsp.url("door", WRONG)}"\n'
        )
        with Dprime(folder, site=file, **models) as service:
            passage = save_stream(folder / "enrol.mp4", room_frames(5, 21)).read_bytes()
            reply = service.client.post("/enroll?identity=badge-17", content=passage)
            assert reply.is_success, reply.text
            yield SimpleNamespace(service=service, rtsp=rtsp, folder=folder, models=models)


def camera(site, name="door"):
    cameras = site.service.client.get("/cameras").json()["items"]
    return next((each for each in cameras if each["name"] == name), {"state": None})


def visits(site, name="door"):
    return site.service.client.get("/visits", params={"camera": name}).json()["items"]


def next_named_visit(site, name="door"):
    old = {visit["id"] for visit in visits(site, name)}

    def found():
        return [v for v in visits(site, name) if v["id"] not in old and v["identity"] == "badge-17"]

    return eventually(found, 60, 0.2)[0]


def test_a_member_is_named_before_their_visit_ends(site):
    # The watcher may join the stream as the first passage is about to end.
    eventually(lambda: any(visit["ended_at"] for visit in visits(site)), 60, 0.2)
    named, ended = {}, None
    with site.service.client.stream("GET", "/visits/stream?camera=door") as stream:
        for count, line in enumerate(stream.iter_lines()):
            assert count < 60, "nobody was named"
            if line.startswith("data:"):
                message = json.loads(line.removeprefix("data:"))
                visit = message["data"]
                if message["type"] == "visit.identified":
                    named[visit["id"]] = visit
                elif visit["id"] in named:
                    ended = visit
                    break
    first = named[ended["id"]]
    assert first["identity"] == ended["identity"] == "badge-17" and first["ended_at"] is None
    assert first["identified_at"] < ended["ended_at"]
    shown = camera(site)
    assert (shown["width"], shown["height"], shown["modality"]) == (768, 432, "rgb")
    assert shown["state"] in ("live", "overloaded") and shown["fps"] > 0
    assert shown["last_visit"] is not None


def test_a_killed_server_is_found_again_with_another_size(site):
    site.rtsp.kill()
    eventually(lambda: "refused" in (camera(site)["problem"] or ""), pause=0.2)
    assert camera(site)["state"] == "offline"
    eventually(lambda: all(visit["ended_at"] for visit in visits(site)), 20, 0.2)
    larger = save_stream(
        site.folder / "larger.mp4", passages(*MEMBER), (1024, 576), codec="libx265"
    )
    site.rtsp.clips["door"] = larger
    site.rtsp.start()
    next_named_visit(site)
    eventually(lambda: camera(site)["width"] == 1024, pause=0.2)


def test_a_stalled_stream_heals(site):
    site.rtsp.signal(signal.SIGSTOP)
    try:
        eventually(lambda: "sent nothing" in (camera(site)["problem"] or ""), pause=0.2)
    finally:
        site.rtsp.signal(signal.SIGCONT)
    next_named_visit(site)


def watcher_of(service):
    children = psutil.Process(service.process.pid).children()
    return next(child for child in children if "app.watching.child" in child.cmdline())


def test_a_killed_watcher_is_started_again(site):
    watcher = watcher_of(site.service)
    assert "DPRIME_ADMIN_KEY" not in watcher.environ()
    watcher.kill()
    next_named_visit(site)


def test_a_wrong_password_is_reported_and_shown_nowhere(site):
    eventually(lambda: camera(site, "locked")["state"] == "unauthorized", 60, 0.2)
    assert "refused the user name or password" in site.service.output
    routes = ("/cameras", "/visits", "/events", "/metrics")
    for text in (site.service.output, *(site.service.client.get(path).text for path in routes)):
        assert "locked" in text or "items" in text
        assert not any(secret in text for secret in (WRONG, PASSWORD[:6], "rtsp://"))


def test_both_kinds_of_watcher_outlive_a_restart_of_the_service(site):
    service = site.service
    (file := site.folder / "more.toml").write_text(
        f'[cameras.gate]\nurl = "{site.rtsp.url("door")}"\n'
        f'[cameras.yard]\nurl = "{site.rtsp.url("yard")}"\n'
    )
    key = service.client.post("/keys", json={"name": "cameras", "role": "camera"}).json()["key"]
    model_dir = site.models["model_dir"]
    with Watch(site.folder, service, "--site", file, key=key, model_dir=model_dir) as watch:
        next_named_visit(site, "gate")
        built_in = watcher_of(service)
        service.process.kill()
        service.process.wait()
        eventually(lambda: not built_in.is_running() or built_in.status() == "zombie")
        eventually(lambda: "Visits wait for the service" in watch.output)
        service.start()
        next_named_visit(site, "gate")
        next_named_visit(site, "door")
    assert watch.process.returncode == 0
    assert "gate  badge-17 is here" in watch.output and PASSWORD[:6] not in watch.output
    assert camera(site, "gate")["state"] == "stopped"
    strangers = visits(site, "yard")
    assert strangers and all(v["decision"] == "reject" and v["ended_at"] for v in strangers)
