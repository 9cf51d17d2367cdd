import base64

import pytest

from tests.service.site import Site, StagedIngest, ok, refused
from tests.service.watching import PATIENT


@pytest.fixture
def open_site(tmp_path, crowd):
    def make(**settings):
        ingest = StagedIngest()
        ingest.scenes = {b"member": [crowd.sighting(7)], b"stranger": [crowd.sighting(400)]}
        return crowd.enrol_in(Site(tmp_path, ingest=ingest, **PATIENT | settings))

    return make


def picture(name, **options):
    return {"image": base64.b64encode(name.encode()).decode(), "top_k": 100, **options}


def results(client, *queries):
    """Each query alone, and then all as a batch."""
    alone = [ok(client.post("/identify", json=query)) for query in queries]
    batch = ok(client.post("/identify/batch", json={"queries": queries}))["responses"]
    return [result for reply in alone + batch for result in reply["results"]]


@pytest.mark.parametrize("role", ["device", "camera"])
def test_a_device_learns_the_decision_and_the_accepted_person_only(open_site, crowd, role):
    with (
        open_site(restrict_camera_keys=role == "camera") as site,
        site.client_for(site.new_key(role)["key"]) as device,
    ):
        found = results(device, picture("member"), picture("stranger"))
        assert [each["identity"] for each in found] == ["badge-7", None] * 2
        assert [each["candidates"] for each in found] == [[]] * 4
        for rejected in found[1::2]:
            assert (rejected["score"], rejected["threshold"], rejected["note"]) == (None,) * 3
            assert rejected["admission"]["reason"] == "withheld"
            assert site.get(f"/events/{rejected['event_id']}")["score"] is not None

        problem = refused(device.post("/identify", json=crowd.sample(7)), 403)
        batch = {"queries": [crowd.sample(7), picture("member")]}
        first, second = ok(device.post("/identify/batch", json=batch))["responses"]
        assert problem["code"] == first["error"]["code"] == "pictures_only"
        assert second["results"][0]["identity"] == "badge-7"


def test_a_camera_key_keeps_its_released_replies(open_site, crowd):
    with open_site() as site, site.client_for(site.new_key("camera")["key"]) as camera:
        for result in results(camera, picture("stranger"), crowd.sample(400) | {"top_k": 100}):
            assert len(result["candidates"]) == 60 and result["score"] is not None


def test_a_tied_device_speaks_for_its_own_camera_only(open_site):
    def report(name):
        return device.post("/cameras/reports", json={"cameras": [{"name": name, "state": "live"}]})

    with open_site() as site:
        key = site.post("/keys", name="door", role="device", camera="door")
        with site.client_for(key["key"]) as device:
            assert ok(device.get("/me"))["camera"] == "door"
            assert len(results(device, picture("member"), picture("member", camera="door"))) == 4
            elsewhere = device.post("/identify", json=picture("member", camera="vault"))
            assert refused(elsewhere, 403)["code"] == "wrong_camera"
            assert refused(report("vault"), 403)["code"] == "wrong_camera"
            ok(report("door"))
        assert {e["camera"] for e in site.get("/events", kind="identify")["items"]} == {"door"}
        assert [camera["name"] for camera in site.get("/cameras")["items"]] == ["door"]
        refused(site.client.post("/keys", json={"name": "a", "role": "admin", "camera": "b"}), 422)


def test_a_device_sees_only_the_visits_that_it_began(open_site):
    track = {"camera": "door", "track_id": "1"}
    with open_site() as site:
        one, other = (site.new_key("device")["key"] for _ in range(2))
        with site.client_for(one) as device:
            assert results(device, picture("member", **track))[0]["visit"]["identity"] == "badge-7"
        with site.client_for(other) as device:
            assert "badge-7" not in str(results(device, picture("stranger", **track)))
