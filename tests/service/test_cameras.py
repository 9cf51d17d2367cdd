from urllib.parse import quote

import pytest

from dprime_client.contract.cameras import MAX_CAMERAS, MAX_TRACKS
from tests.api.test_metrics import scrape, total
from tests.servers import eventually
from tests.service.site import Site, StagedIngest, ok, refused
from tests.service.watching import PATIENT, as_told, look, report, track, visits


@pytest.fixture
def site(tmp_path, database_url):
    with Site(tmp_path, database_url=database_url, **PATIENT) as running:
        yield running


def cameras(site):
    return {camera["name"]: camera for camera in site.get("/cameras")["items"]}


def test_a_camera_shows_its_last_report_and_visit(site):
    report(site, name="yard", state="offline", problem="No\nroute\0 " + "x" * 900)
    report(site, track(0, 1, id="a"), track(2, 3, id="b"), fps=12.5, frames=2**40, dropped_frames=3)
    door, yard = cameras(site).values()
    assert (door["fps"], door["frames"], door["dropped_frames"]) == (12.5, 2**40, 3)
    assert [door["last_visit"]] == as_told(visits(site, track_id="b"))
    assert (yard["state"], yard["problem"][:10], yard["last_visit"]) == (
        "offline",
        "No route x",
        None,
    )


def test_an_idle_report_is_stored_only_if_it_has_news(site):
    report(site, frames=1)
    first = cameras(site)["door"]
    report(site, frames=2)
    assert cameras(site)["door"] == first
    report(site, frames=3, width=640, height=480)
    assert cameras(site)["door"]["state_since"] == first["state_since"]
    report(site, frames=0, state="connecting")
    now = cameras(site)["door"]
    assert (now["state"], now["frames"]) == ("connecting", 0)
    assert now["state_since"] == now["reported_at"] != first["state_since"]


def test_a_camera_falls_silent_unless_it_was_stopped_and_then_expires(tmp_path):
    def is_heard():
        report(site, fps=10)
        return cameras(site)["door"]["state"] == "live"

    with Site(tmp_path, silent_seconds=0.5) as site:
        report(site, name="yard", state="stopped")
        report(site, fps=10)
        eventually(lambda: cameras(site)["door"]["state"] == "silent")
        assert (cameras(site)["door"]["fps"], cameras(site)["yard"]["state"]) == (0, "stopped")
        assert total(scrape(site), "camera_up", camera="door") == 0
        eventually(is_heard)
    with Site(tmp_path, camera_days=1e-9) as site:
        report(site, state="offline")
        eventually(lambda: list(cameras(site)) == ["yard"])


@pytest.mark.parametrize("name", ["door", "reports", 'a/b?c#d "é" 100%'])
def test_a_forgotten_camera_leaves_the_list_and_the_metrics_but_keeps_its_visits(site, name):
    report(site, track(), name=name)
    assert total(scrape(site), "camera_state", camera=name, state="live") == 1
    ok(site.client.delete(f"/cameras/{quote(name, safe='')}"))
    assert cameras(site) == {} and len(visits(site, camera=name)) == 1
    assert not [sample for sample in scrape(site) if sample.name.startswith("dprime_camera_")]
    assert refused(site.client.delete("/cameras/door"), 404)["code"] == "camera_not_found"


def test_one_camera_too_many_costs_the_others_nothing(site):
    site.post(
        "/cameras/reports", cameras=[{"name": n, "state": "live"} for n in range(MAX_CAMERAS)]
    )
    late = [{"name": name, "state": "offline", "tracks": [track()]} for name in ("extra", "0")]
    problem = refused(site.client.post("/cameras/reports", json={"cameras": late}), 409)
    assert problem["code"] == "too_many_cameras" and "'extra'" in problem["detail"]
    listed = cameras(site)
    assert (len(listed), listed["0"]["state"], len(visits(site))) == (MAX_CAMERAS, "offline", 2)


def test_a_report_and_a_call_spell_a_track_alike(site, crowd):
    report(site, track(id=7), name=" cafe\u0301")
    assert look(site, crowd.sample(1), camera="caf\xe9")["visit"]["id"] == visits(site)[0]["id"]
    assert len(visits(site)) == 1


def test_a_bad_report_is_refused_whole(full_site):
    for fault in (
        {"state": "silent"},
        {"name": "a\0b"},
        {"fps": -1},
        {"frames": 2**70},
        {"url": "rtsp://camera.example"},
        {"tracks": [track(5, 4)]},
        {"tracks": [track(0, 1e30)]},
        {"tracks": [track()] * (MAX_TRACKS + 1)},
    ):
        good = {"name": "door", "state": "live"}
        body = {"cameras": [good, good | fault]}
        problem = refused(full_site.client.post("/cameras/reports", json=body), 422)
        assert next(iter(fault)) in problem["detail"]
    assert cameras(full_site) == {}


def test_replicas_show_the_same_cameras_and_count_each_visit_once(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, **PATIENT)) as one, Site(tmp_path, **PATIENT) as two:
        look(one, crowd.sample(1), at=2)
        for site in (two, one):
            ends = track(0, 5, ended=True), track(ended=True, id="8")
            report(site, *ends, state="overloaded", frames=90, dropped_frames=40)
        scrapes = scrape(one), scrape(two)
    for samples in scrapes:
        names = "camera_up", "camera_frames_total", "camera_dropped_frames_total"
        assert [total(samples, name, camera="door") for name in names] == [1, 90, 40]
    both = scrapes[0] + scrapes[1]
    assert [total(both, "visits_total", decision=each) for each in ("accept", "reject")] == [1, 1]
    assert total(both, "visit_identified_seconds_sum") == 2


def test_the_built_in_watchers_key_is_a_device_key_that_dies_with_the_process(tmp_path, crowd):
    ingest = StagedIngest()
    ingest.scenes[b"photo"] = [crowd.sighting(1)]
    with Site(tmp_path, ingest=ingest) as site:
        secret = site.service.keys.create_for_watcher()
        with site.client_for(secret) as watcher:
            ok(watcher.post("/identify", files={"file": b"photo"}))
            assert ok(watcher.get("/me"))["role"] == "device"
            refused(watcher.get("/visits"), 403)
        assert site.get("/events")["items"][0]["key_id"] == "built-in-watcher"
        assert site.get("/keys")["total"] == 0
    with Site(tmp_path) as site, site.client_for(secret) as watcher:
        refused(watcher.get("/me"), 401)
