"""What a client can do to a connection, with a key or without."""

import select
import subprocess
import sys
import time

import psutil
import pytest

from tests.api.wire import SECONDS, Sockets, capped_server, head, reply, until_closed
from tests.servers import ROOT, eventually
from tests.service.site import ok

TIMEOUT = 0.5
MOST = 40
HEALTH = head("GET /healthz", None)
OPEN_HEAD = HEALTH[:-2]


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("hasty"), client_timeout=TIMEOUT) as server:
        yield server


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("narrow"), max_connections=MOST) as server:
        yield server


def is_held(server, connection):
    port = connection.getsockname()[1]
    held = psutil.Process(server.process.pid).net_connections()
    return any(each.raddr and each.raddr.port == port for each in held)


@pytest.mark.parametrize(
    "data",
    [
        OPEN_HEAD + b"x: " + b"a" * 2**16 + b"\r\n\r\n",
        OPEN_HEAD + b"x: " + b"a" * 2**20,
        OPEN_HEAD + b"x: a\r\n" * 200 + b"\r\n",
        b"GET /" + b"a" * 2**20,
        b"\r\n" * 2**19,
        head("POST /keys", transfer_encoding="chunked") + b"0\r\nx: " + b"a" * 2**17,
    ],
    ids=["header", "endless header", "headers", "url", "blank lines", "trailer"],
)
def test_a_head_is_limited(narrow, data):
    with Sockets(narrow) as sockets:
        status, problem = reply(sockets.open(data))
    assert (status, problem["code"]) == (431, "head_too_large")


def test_the_limit_on_a_head_is_for_each_request(narrow):
    with Sockets(narrow) as sockets:
        connection = sockets.open()
        for _ in range(3):
            connection.sendall(head("GET /healthz", cookie="a" * 60_000))
            assert reply(connection)[0] == 200


def test_requests_sent_ahead_are_answered_up_to_a_limit(narrow):
    with Sockets(narrow) as sockets:
        few = sockets.open(HEALTH * 4 + head("GET /healthz", connection="close"))
        assert until_closed(few).count(b"200 OK") == 5
        assert until_closed(sockets.open(HEALTH * 1_000)).count(b"200 OK") == 16


def test_a_client_that_falls_silent_is_dropped(hasty):
    with Sockets(hasty) as sockets:
        silent = sockets.open()
        stalled = [
            sockets.open(OPEN_HEAD),
            sockets.open(head("POST /identify", content_length=9) + b"{"),
            later := sockets.open(HEALTH),
        ]
        assert reply(later)[0] == 200
        later.sendall(OPEN_HEAD)
        assert until_closed(silent) == b""
        for connection in stalled:
            status, problem = reply(connection)
            assert (status, problem["code"]) == (408, "request_timeout")
            assert until_closed(connection) == b""


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        (OPEN_HEAD + b"x: ", b"a"),
        (head("POST /identify", content_length=10**6), b" "),
        (head("POST /identify", None, content_length=10**12), b" " * 4_096),
        (head("POST /identify", content_length=10**12), b" " * 4_096),
        (head("GET /events/stream", content_length=10**12), b" " * 4_096),
    ],
    ids=["head", "body", "after 401", "after 413", "beside a stream"],
)
def test_sending_on_and_on_does_not_keep_a_connection(hasty, start, drop):
    with Sockets(hasty) as sockets, pytest.raises(ConnectionError):
        connection = sockets.open(start)
        eventually(lambda: connection.sendall(drop), SECONDS)


def test_a_client_that_does_not_read_is_dropped(hasty):
    with Sockets(hasty) as sockets:
        connection = sockets.open(head("GET /docs/assets/swagger-ui-bundle.js", None) * 16)
        assert connection.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: not is_held(hasty, connection), SECONDS, 0.1)


def test_idle_streams_idle_connections_and_slow_uploads_are_kept(hasty):
    body = [b'{"name": "slow", "role": "camera"}', *[b" " * 4_096] * 60]
    with Sockets(hasty) as sockets:
        stream, idle = sockets.open(head("GET /events/stream")), sockets.open(HEALTH)
        assert reply(idle)[0] == 200
        upload = sockets.open(head("POST /keys", content_length=sum(map(len, body))))
        for piece in body:
            upload.sendall(piece)
            time.sleep(TIMEOUT / 20)
        assert reply(upload)[0] == 201
        idle.sendall(HEALTH)
        assert reply(idle)[0] == 200 and is_held(hasty, stream)


@pytest.mark.parametrize(
    "start",
    [None, "POST /identify", "GET /events/stream"],
    ids=["silent", "one key's uploads", "one key's streams"],
)
def test_a_crowd_gives_way_to_other_keys(narrow, start):
    key = ok(narrow.client.post("/keys", json={"name": "door", "role": "operator"}))["key"]
    length = {"content_length": 9} if start == "POST /identify" else {}
    with Sockets(narrow) as sockets:
        stream, idle = (sockets.open(head(f"GET /{path}", key)) for path in ("events/stream", "me"))
        assert stream.recv(12) == b"HTTP/1.1 200" and reply(idle)[0] == 200
        crowd = []
        for _ in range(3 * MOST):
            crowd.append(
                sockets.open(head(start, expect="100-continue", **length) if start else b"")
            )
            if start:  # Its key has been seen once it is answered.
                assert select.select(crowd[-1:], [], [], SECONDS)[0]
        assert reply(sockets.open(head("GET /me", key)))[0] == 200
        idle.sendall(head("GET /me", key))
        assert reply(idle)[0] == 200 and is_held(narrow, stream)
        assert len(psutil.Process(narrow.process.pid).net_connections()) <= MOST + 1


@pytest.mark.parametrize(("hard", "allowed"), [(1_000, 400), (328, 100)])
def test_the_limit_on_open_files_is_raised_or_else_respected(hard, allowed):
    program = f"""
import os, resource
from app.api.connections import connections_allowed
resource.setrlimit(resource.RLIMIT_NOFILE, (64, {hard}))
print(len([os.dup(0) for _ in range(connections_allowed(400))]))
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.strip() == str(allowed), run.stderr
    assert ("Raise it to 928" in run.stderr) == (allowed < 400)
