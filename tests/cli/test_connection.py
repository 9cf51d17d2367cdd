"""The client against a scripted server, which can answer as a proxy or a failing service would."""

import json
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from app.connection import Client
from models.errors import BadInput, DprimeError

FINE = (200, {}, {"fine": True})
HANG_UP = None


def problem(status, code, **headers):
    return status, headers, {"code": code, "detail": "Not now."}


@contextmanager
def scripted(*replies):
    """Yields its address, and the times at which requests came."""
    script, times = list(replies), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            times.append(time.monotonic())
            if (reply := script.pop(0)) is HANG_UP:
                return
            status, headers, body = reply
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}", times
        finally:
            server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
def test_waits_as_long_as_it_is_told_to(status):
    with (
        scripted(problem(status, "busy", Retry_After="1"), FINE) as (url, times),
        Client(url, "key") as client,
    ):
        assert client.get("/") == {"fine": True}
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    "wait", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=["s", "date"]
)
def test_gives_up_when_the_wait_is_longer_than_its_patience(wait):
    with (
        scripted(problem(503, "busy", Retry_After=wait), FINE) as (url, times),
        Client(url, "key") as client,
        pytest.raises(DprimeError, match="Not now"),
    ):
        client.get("/")
    assert len(times) == 1


def test_only_a_repeatable_request_is_sent_again_after_a_broken_connection():
    with scripted(FINE, HANG_UP, FINE, HANG_UP, FINE) as (url, times), Client(url, "k") as client:
        client.get("/")
        assert client.get("/") == {"fine": True}
        with pytest.raises(DprimeError, match="No answer"):
            client.request("GET", "/", repeatable=False)
    assert len(times) == 4


@pytest.mark.parametrize(
    ("reply", "words", "blames_input"),
    [
        ((200, {}, b"<html>"), "not as dprime does", False),
        ((404, {}, {"detail": "Not Found"}), "not as dprime does", False),
        ((301, {"Location": "/moved"}, b""), "points to /moved", False),
        ((413, {}, b"<html>"), "proxy", True),
        (problem(401, "invalid_key"), "DPRIME_KEY", False),
        (problem(422, "no_face"), "Not now", True),
    ],
)
def test_says_what_went_wrong(reply, words, blames_input):
    with (
        scripted(reply) as (url, _),
        Client(url, "key") as client,
        pytest.raises(DprimeError, match=words) as raised,
    ):
        client.get("/")
    assert isinstance(raised.value, BadInput) == blames_input


def test_a_local_service_is_not_reached_through_a_proxy(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with scripted(FINE) as (proxy, proxied), scripted(FINE) as (url, direct):
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        with Client(url, "key") as client:
            client.get("/")
    assert (len(proxied), len(direct)) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "Set DPRIME_KEY"),
        ({"key": "dp_…"}, "Copy it again"),
        ({"key": "k", "url": "http://"}, "DPRIME_URL should look like"),
        ({"key": "k"}, "dprime serve"),
    ],
)
def test_a_command_that_cannot_connect_names_the_remedy(dprime, settings, words):
    dprime.set(**settings)
    assert words in dprime("keys", "list", code=1).err
