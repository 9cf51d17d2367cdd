import io
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from itertools import islice
from types import SimpleNamespace

import av
import numpy as np
import PIL.Image
import pytest

from tests.cameras.clips import save_stream
from tests.cameras.servers import Mediamtx, WebCamera
from tests.servers import eventually, find_program, free_port
from tests.workers.builders import encode, photo, scene
from workers.cameras import feed as feeds
from workers.cameras import sources
from workers.cameras.feed import Feed
from workers.cameras.night import modality_of
from workers.cameras.site import CameraSpec
from workers.cameras.sources import Arrival, CameraFault, Unauthorized, connect

FRAMES = [scene((320, 240), (photo(), 20 + 8 * n, 60), colour=(40, 90, 160)) for n in range(20)]
JPEGS = [encode(frame, "JPEG") for frame in FRAMES]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {c: save_stream(folder / f"{c}.mp4", FRAMES, codec=c) for c in ("libx264", "libx265")}


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory, clips):
    with Mediamtx(tmp_path_factory.mktemp("rtsp"), clips) as server:
        yield server


@contextmanager
def running(url, **settings):
    feed, stop = Feed(CameraSpec(url=url, **settings), lambda: None), threading.Event()
    threading.Thread(target=feed.run, args=(stop,), daemon=True).start()
    try:
        yield feed
    finally:
        stop.set()


def next_frame(feed):
    return eventually(lambda: feed.take(only_newest=True))[-1]


def is_the_scene(frame):
    return min(np.abs(frame.full.astype(int) - each).mean() for each in FRAMES) < 5


def fault_of(url, **settings):
    with (
        pytest.raises(CameraFault) as caught,
        closing(connect(CameraSpec(url=url, **settings))) as c,
    ):
        next(c)
    assert "wrong-word" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_rtsp_gives_frames_whatever_the_password_holds(rtsp, codec):
    with running(rtsp.url(codec)) as feed:
        assert is_the_scene(next_frame(feed))


@pytest.mark.parametrize("login", [None, "Basic", "Digest"])
@pytest.mark.parametrize("path", ["video", "snapshot.jpg"])
def test_mjpeg_and_polled_jpegs_give_frames(path, login):
    with WebCamera(JPEGS, login) as camera, running(camera.url(path), poll_seconds=0.1) as feed:
        first, second = next_frame(feed), next_frame(feed)
        assert is_the_scene(first) and is_the_scene(second) and second.time > first.time


def test_each_fault_is_named_without_the_password(rtsp):
    assert isinstance(fault_of(rtsp.url("libx264", "wrong-word")), Unauthorized)
    assert "Check the URL" in str(fault_of(rtsp.url("nowhere")))
    for scheme in ("rtsp", "http"):
        assert "refused" in str(fault_of(f"{scheme}://a:wrong-word@127.0.0.1:{free_port()}/"))
    for login in ("Basic", "Digest"):
        with WebCamera(JPEGS, login) as camera:
            assert isinstance(fault_of(camera.url("video", "wrong-word")), Unauthorized)
    with WebCamera(JPEGS) as camera:
        assert "no stream at this path" in str(fault_of(camera.url("x?password=wrong-word")))
        assert "login page" in str(fault_of(camera.url("")))


def test_a_certificate_is_checked_unless_the_site_says_not(tmp_path, clips):
    pem = tmp_path / "camera.pem"
    make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=camera"]
    subprocess.run([find_program("openssl"), *make, "-keyout", pem, "-out", pem], check=True)
    with Mediamtx(tmp_path, clips, pem) as server:
        assert "verify_tls" in str(fault_of(server.url("libx264")))
        with running(server.url("libx264"), verify_tls=False) as feed:
            assert is_the_scene(next_frame(feed))


@pytest.mark.parametrize("path", ["video", "snapshot.jpg"])
def test_a_stalled_web_camera_is_given_up_and_found_again(monkeypatch, path):
    monkeypatch.setattr(sources, "TIMEOUT", 1)
    with WebCamera(JPEGS) as camera, running(camera.url(path)) as feed:
        next_frame(feed)
        camera.flowing.clear()
        assert "sent nothing" in str(eventually(lambda: feed.fault))
        feed.take(only_newest=True)
        camera.flowing.set()
        assert is_the_scene(next_frame(feed)) and feed.fault is None


def test_a_stalled_rtsp_server_is_given_up_and_found_again(monkeypatch, rtsp):
    monkeypatch.setattr(sources, "TIMEOUT", 1)
    with running(rtsp.url("libx264")) as feed:
        next_frame(feed)
        rtsp.signal(signal.SIGSTOP)
        try:
            assert "sent nothing" in str(eventually(lambda: feed.fault))
        finally:
            feed.take(only_newest=True)
            rtsp.signal(signal.SIGCONT)
        assert is_the_scene(next_frame(feed))


def test_a_damaged_jpeg_costs_only_its_frame():
    pictures = [b"\xff\xd8" + bytes(500), JPEGS[0]]
    with WebCamera(pictures) as camera, running(camera.url("video")) as feed:
        eventually(lambda: feed.received > 5)
        assert is_the_scene(next_frame(feed)) and feed.fault is None


def arrivals_of(clip, seconds_apart=0.1):
    with av.open(str(clip)) as container:
        for n, arrival in enumerate(islice(sources._demux(container), 20)):
            yield Arrival(arrival.packet, arrival.decoder, n * seconds_apart)


def test_frames_that_waited_too_long_are_dropped_and_counted(clips, monkeypatch):
    feed = Feed(CameraSpec(url="rtsp://camera.example/"), lambda: None)
    for arrival in islice(arrivals_of(clips["libx264"]), 10):
        feed._put(arrival)
    monkeypatch.setattr(feeds, "time", SimpleNamespace(monotonic=lambda: 0.95))
    frames = feed.take(only_newest=False)
    assert [round(frame.time, 1) for frame in frames] == [0.5, 0.6, 0.7, 0.8, 0.9]
    assert (feed.received, feed.dropped) == (10, 5) and all(map(is_the_scene, frames))


def test_a_long_backlog_is_skipped_to_a_key_frame(clips):
    feed = Feed(CameraSpec(url="rtsp://camera.example/"), lambda: None)
    now = time.monotonic() + 1000
    for arrival in islice(arrivals_of(clips["libx264"], seconds_apart=0.3), 12):
        feed._put(Arrival(arrival.packet, arrival.decoder, now + arrival.time))
    frames = feed.take(only_newest=False)
    assert (len(frames), feed.dropped) == (2, 10) and all(map(is_the_scene, frames))


def test_night_mode_is_told_from_the_picture():
    day = scene((320, 240), (photo(), 100, 60), (scene((60, 90), colour=(150, 40, 40)), 10, 10))
    day.paste((60, 110, 70), (0, 200, 320, 240))
    grey = np.asarray(day.convert("L").convert("RGB"))
    tinted = (grey * (1.0, 0.8, 0.95)).astype(np.uint8)

    def judged(pixels):
        file = io.BytesIO(encode(PIL.Image.fromarray(np.asarray(pixels)), "JPEG", quality=50))
        return modality_of(np.asarray(PIL.Image.open(file)))

    assert [judged(each) for each in (day, grey, tinted)] == ["rgb", "infrared", "infrared"]
