"""A key that is revoked while its request is under way."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.gallery.gallery import Gallery
from tests.service.site import Site, ok, refused


@pytest.mark.parametrize("path", ["/keys", "/enroll", "/identify"])
def test_an_upload_that_outlasts_its_key_does_nothing(site, crowd, path):
    bodies = {
        "/keys": {"name": "minted", "role": "admin"},
        "/enroll": {"identity": "badge-1", "samples": [crowd.sample(1)]},
        "/identify": crowd.sample(1),
    }
    key = site.new_key("admin")

    def body():
        yield b" "
        site.get("/me")  # By now the service has seen the headers.
        ok(site.client.delete(f"/keys/{key['id']}"))
        yield json.dumps(bodies[path]).encode()

    with site.client_for(key["key"]) as client:
        assert refused(client.post(path, content=body()), 401)["code"] == "invalid_key"
    assert [event["kind"] for event in site.get("/events")["items"]] == ["revoke_key", "create_key"]


def test_a_replica_that_has_not_heard_of_the_revocation_changes_nothing(tmp_path, database_url):
    with Site(tmp_path, database_url=database_url) as one:
        key = one.new_key("admin")
        with (
            Site(tmp_path, database_url=database_url, poll_seconds=3_600) as late,
            late.client_for(key["key"]) as client,
        ):
            ok(one.client.delete(f"/keys/{key['id']}"))
            ok(client.get("/me"))
            refused(client.post("/keys", json={"name": "minted", "role": "admin"}), 401)
        assert one.get("/keys")["items"] == []


def test_a_search_that_outlasts_its_key_tells_and_teaches_nothing(full_site, crowd, monkeypatch):
    searching, revoked, identify = threading.Event(), threading.Event(), Gallery.identify

    def slow(*arguments, **options):
        searching.set()
        revoked.wait(30)
        return identify(*arguments, **options)

    key = full_site.new_key("camera")
    monkeypatch.setattr(Gallery, "identify", slow)
    with full_site.client_for(key["key"]) as camera, ThreadPoolExecutor(2) as pool:
        queries = [crowd.sample(7), crowd.sample(8) | {"admit": False}]
        replies = [pool.submit(camera.post, "/identify", json=query) for query in queries]
        searching.wait(30)
        ok(full_site.client.delete(f"/keys/{key['id']}"))
        revoked.set()
        assert [reply.result().status_code for reply in replies] == [401, 401]
    assert full_site.get("/admissions")["total"] == 0


def test_a_revoked_keys_events_keep_its_name(site, crowd):
    key = site.post("/keys", name="night desk", role="admin")
    with site.client_for(key["key"]) as client:
        ok(client.post("/identify", json=crowd.sample(1)))
        ok(client.delete(f"/keys/{key['id']}"))
    revocation, sighting = site.get("/events", key_id=key["id"])["items"]
    assert revocation["details"]["name"] == sighting["key_name"] == "night desk"
    assert site.get("/keys")["items"] == []
