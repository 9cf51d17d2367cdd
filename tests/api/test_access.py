import socket
import time

import pytest

from app.api.compreface import PREFIX
from tests.service.site import Site, ok, refused
from tests.store.builders import files_holding

ROLES = ["device", "camera", "operator", "monitor", "admin", "listener"]
WATCHERS_PATHS = ("/cameras/reports", "/cameras/wanted", "/cameras/previews")


def allowed(path):
    """Written out here, so that the routes' own declarations are checked against something."""
    if path in ("/healthz", "/readyz"):
        return [None, *ROLES]
    if path == "/me":
        return ROLES
    if path.startswith("/identify") or path in WATCHERS_PATHS:
        return ["device", "camera", "operator", "admin"]
    if path.startswith("/visits") and not path.endswith(("/thumbnail", "/verdict")):
        return ["listener", "operator", "admin"]
    if path == "/metrics":
        return ["monitor", "admin"]
    return (
        ["admin"] if path.startswith(("/keys", "/cameras/", "/backup")) else ["operator", "admin"]
    )


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_route_with_every_role(shared_site, role):
    paths = shared_site.get("/openapi.json")["paths"]
    own = (path for path in paths if not path.startswith(PREFIX))  # The rest are CompreFace's.
    routes = [(method, path) for path in own for method in paths[path]]
    assert len(routes) > 30
    with shared_site.client_for(role and shared_site.new_key(role)["key"]) as client:
        for method, path in routes:
            with client.stream(method, path.replace("{id}", "absent")) as response:
                if role in allowed(path):
                    assert response.status_code in (200, 204, 400, 404, 409, 422), (method, path)
                else:
                    response.read()
                    refused(response, 403 if role else 401)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi", b"Bearer \xff"])
def test_other_credentials_are_refused(shared_site, header):
    response = shared_site.client.get("/me", headers={"Authorization": header})
    assert refused(response, 401) and response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize(("key", "status"), [("wrong", b"401"), (None, b"413")])
def test_key_and_length_are_checked_before_the_body_is_sent(shared_site, key, status):
    key = key or shared_site.new_key("camera")["key"]
    head = f"POST /identify HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    url = shared_site.client.base_url
    with socket.create_connection((url.host, url.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: 9000000\r\n\r\n".encode())
        assert connection.recv(1024).split()[1] == status


def test_a_key_is_shown_once_stored_hashed_and_dead_when_revoked(site):
    key = site.new_key("camera")
    assert "key" not in site.get("/keys")["items"][0]
    assert files_holding(site.settings.data, key["key"].encode()) == []
    with site.client_for(key["key"]) as camera:
        assert ok(camera.get("/me")) == {"id": key["id"], "name": "a camera", "role": "camera"}
        ok(site.client.delete(f"/keys/{key['id']}"))
        assert refused(camera.get("/me"), 401)["code"] == "invalid_key"
    assert [event["kind"] for event in site.get("/events")["items"]] == ["revoke_key", "create_key"]


def test_a_monitor_key_can_come_from_the_environment(tmp_path):
    with Site(tmp_path, monitor_key="a-secret") as site, site.client_for("a-secret") as monitor:
        assert ok(monitor.get("/me"))["role"] == "monitor"


def test_each_key_has_its_own_rate_and_recovers(tmp_path):
    with (
        Site(tmp_path, rate_limit=2) as site,
        site.client_for(site.new_key("camera")["key"]) as busy,
    ):
        replies = (busy.get("/me") for _ in range(500))
        limited = next(reply for reply in replies if not reply.is_success)
        assert refused(limited, 429)["code"] == "rate_limited"
        assert site.get("/me")["role"] == "admin"
        time.sleep(int(limited.headers["retry-after"]))
        assert busy.get("/me").is_success
