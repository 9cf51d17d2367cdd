"""What a watcher makes of its newest frame, when an operator asks for it."""

import threading
import time
from types import SimpleNamespace

import av
import numpy as np

from dprime_client.contract.previews import TrackBox
from models.sample import Box
from tests.cameras.servers import WebCamera
from tests.cameras.test_visits import DOLL, SPOT
from tests.servers import eventually
from tests.service.watching import jpeg
from workers.cameras import camera as cameras
from workers.cameras.previews import Scene
from workers.cameras.site import one_camera
from workers.video.frame import Frame
from workers.video.track import View
from workers.video.tracker import Tracker


def test_pure_noise_fits_and_boxes_end_at_the_edge():
    noise = 255 * np.random.default_rng(0).integers(0, 2, (640, 640, 3), np.uint8)
    frame = Frame(av.VideoFrame.from_ndarray(noise, "rgb24"), time.monotonic() - 100)
    people = [(Box(-64, 320, 128, 640), True), (Box(700, -90, 50, 50), False)]
    preview = Scene(frame, people).preview("door", None)
    assert preview.boxes[0] == TrackBox(left=0, top=0.5, right=0.1, bottom=1, recognised=True)
    assert 100 <= time.time() - preview.captured_at.timestamp() < 160


def test_a_stalled_stream_gives_no_frame(monkeypatch):
    monkeypatch.setattr(cameras, "LONGEST_GAP", 0.5)
    empty_room, stop = SimpleNamespace(pause=0, spots=lambda frame: []), threading.Event()
    with WebCamera([jpeg((320, 180))]) as source:
        spec = one_camera("door", source.url("video")).cameras["door"]
        camera = cameras.Camera("door", spec, empty_room, None, lambda woken: woken.work())
        assert camera.preview() is None
        threading.Thread(target=camera.feed.run, args=[stop], daemon=True).start()
        eventually(camera.preview)
        source.flowing.clear()
        eventually(lambda: camera.preview() is None)
        assert camera.feed.connected_at is not None
        stop.set()


def test_someone_who_is_lost_from_sight_has_no_box():
    spots = [SPOT]
    eyes = SimpleNamespace(
        pause=0, spots=lambda _: spots, view=lambda *_: View(DOLL, SPOT.box, None, True)
    )
    tracker, noise = Tracker(eyes), np.random.default_rng(0)

    def step(time):
        pixels = noise.integers(0, 256, (640, 160, 3), np.uint8)
        tracker.step(Frame(av.VideoFrame.from_ndarray(pixels, "rgb24"), time))
        return len(tracker.tracks), len(tracker.in_view)

    assert step(0) == (1, 1)
    spots.clear()
    assert step(1) == (1, 0)
