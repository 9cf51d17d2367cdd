"""`dprime watch`, with a web camera and a face-only pool."""

import subprocess
import sys

import pytest

from tests.cameras.servers import Watch, WebCamera
from tests.servers import ROOT, Dprime, Exited, environment, eventually
from tests.workers.builders import FACE_POOL, encode, photo, scene

EMPTY = scene((480, 270), colour=(40, 90, 160))
PASSING = [
    scene((480, 270), (photo(1), 30 + 4 * n, 80), (photo(2), 360 - 2 * n, 70), colour=(40, 90, 160))
    for n in range(20)
]
JPEGS = [encode(frame, "JPEG") for frame in (*PASSING, *[EMPTY] * 30)]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "pool.toml").write_text(FACE_POOL)
    with Dprime(folder, folder / "pool.toml") as service:
        for person in (1, 2):
            files = [("file", encode(photo(person, number))) for number in (1, 3)]
            form = {"identity": f"badge-{person}", "name": "Night [b]porter"}
            assert service.client.post("/enroll", data=form, files=files).is_success
        yield service


def test_one_url_is_tried_and_its_visits_are_printed(service, tmp_path):
    with WebCamera(JPEGS, "Digest") as camera:
        arguments = (camera.url("video"), "--pool", service.pool)
        with Watch(tmp_path, service, *arguments) as watch:
            for person in (1, 2):
                line = f"trial  badge-{person} (Night [b]porter) left after"
                eventually(lambda line=line: line in watch.output, 60)
    events = service.client.get("/events?camera=trial").json()["items"]
    assert {event["details"]["admission"]["reason"] for event in events} == {"not_requested"}


def test_a_polled_camera_keeps_to_its_zone_and_a_loose_target_is_reported(service, tmp_path):
    with WebCamera(JPEGS) as camera:
        (site := tmp_path / "site.toml").write_text(
            f'[cameras."Côté/left"]\nurl = "{camera.url("snapshot.jpg")}"\n'
            "zone = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]\n"
            'target_fpir = 0.005\nmodality = "infrared"\n'
            f'[cameras.lax]\nurl = "{camera.url("snapshot.jpg")}"\ntarget_fpir = 0.5\n'
        )
        with Watch(tmp_path, service, site=site, pool=service.pool) as watch:
            eventually(
                lambda: watch.output.count("Côté/left  badge-1 (Night [b]porter) left") > 1, 60
            )
            eventually(lambda: "The service refuses its pictures" in watch.output)
    assert "badge-2" not in watch.output and "target_fpir" in watch.output
    cameras = {each["name"]: each for each in service.client.get("/cameras").json()["items"]}
    assert cameras["Côté/left"]["modality"] == "infrared"


def test_a_wrong_key_ends_it_at_once(service, tmp_path):
    with pytest.raises(Exited, match="DPRIME_KEY"):
        Watch(tmp_path, service, "rtsp://127.0.0.1:9/", key="dp_wrong").start()


@pytest.mark.parametrize("command", ["serve", "watch"])
def test_a_bad_site_file_stops_the_start(tmp_path, command):
    (site := tmp_path / "site.toml").write_text("[cameras.door]\n")
    run = [sys.executable, "-m", "app.cli", command, "--site", site]
    done = subprocess.run(run, env=environment(), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "`cameras.door.url` is missing" in done.stderr
