"""Bodies of every shape at the full size, against a server whose memory is capped."""

import base64
import json
import select
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.api.wire import DIMS, SECONDS, Sockets, capped_server, head, reply
from tests.servers import eventually
from tests.service.site import ok, refused

SIZE = 60_000_000
JSON = "application/json"
FORM = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n'
QUERY = {"embeddings": {"face": [1] * DIMS["face"]}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with capped_server(tmp_path_factory.mktemp("large")) as running:
        yield running


def flood(server, path, kind, start, unit, end=b""):
    """The code that a body of `unit`s is answered with. Sending ends once there is an answer."""
    block = unit * (2**18 // len(unit) + 1)
    with Sockets(server) as sockets:
        # Chunked, so that no declared length gives it away.
        upload = sockets.open(head(f"POST {path}", content_type=kind, transfer_encoding="chunked"))
        for chunk in [*filter(None, [start, *[block] * (SIZE // len(block)), end]), b""]:
            if select.select([upload], [upload], [], SECONDS)[0]:
                break
            upload.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        return reply(upload)[1]["code"]


def keys(count):
    return b",".join(b'"%x":1' % n for n in range(count))


@pytest.mark.parametrize(
    ("path", "start", "unit", "end"),
    [
        ("/identify", b'{"embeddings":{"face":[', b"1,", b"1]}}"),
        (
            "/calibration",
            b'{"samples":[',
            b'{"embeddings":{"face":[%b1]}},' % (b"1," * 511),
            b"1]}",
        ),
        ("/identify", b"{", keys(100_000) + b",", b'"a":1}'),
        ("/identify/batch", b'{"queries":[', b"{%b}," % keys(2_000), b"1]}"),
        ("/enroll", b'{"metadata":{"a":[', b"[],{},", b"1]}}"),
        ("/identify", b'{"frames":[', b'"",', b'""]}'),
        ("/identify", b'{"frames":[', '"😀{}",'.format("a" * 200_000).encode(), b'""]}'),
    ],
    ids=["numbers", "vectors", "keys", "objects", "empty", "short strings", "wide strings"],
)
def test_a_flood_of_values_is_refused(server, path, start, unit, end):
    assert flood(server, path, JSON, start, unit, end) == "too_many_values"


@pytest.mark.parametrize(
    ("kind", "start", "unit", "code"),
    [
        (JSON, b"", b'{"a":[', "too_deep"),
        (FORM, b"", PART + b"\r\n\r\n", "invalid_form"),
        (FORM, PART, b"a:b\r\n", "invalid_form"),
        (FORM, PART + b"a:", b"b", "invalid_form"),
    ],
    ids=["nesting", "parts", "part headers", "a part's header"],
)
def test_a_flood_of_structure_is_refused(server, kind, start, unit, code):
    assert flood(server, "/identify", kind, start, unit) == code


@pytest.mark.parametrize("where", ["data", "params"])
def test_json_in_a_field_has_the_same_limits(server, where):
    fields = {where: {"quality": "{" + keys(3_000).decode() + "}"}}
    response = server.client.post("/identify", files={"file": b"a"}, **fields)
    assert refused(response, 413)["code"] == "too_many_values"


def test_an_option_counts_once_for_each_sample(server):
    quality = {"quality": "{" + keys(2_000).decode() + "}"}
    response = server.client.post("/calibration", params=quality, json={"samples": [{}] * 2_048})
    assert refused(response, 413)["code"] == "too_many_values"


def test_the_largest_useful_bodies_are_taken(server):
    rng = np.random.default_rng(0)
    options = {"camera": "gate", "track_id": 1, "box": [1, 2, 3, 4], "quality": {"face": 1}}
    samples = [
        {"embeddings": {name: rng.integers(-99, 99, dim).tolist() for name, dim in DIMS.items()}}
        | options
        for _ in range(2_048)
    ]
    assert ok(server.client.post("/calibration", json={"samples": samples}))["added"] == 2_048
    queries = [{"embeddings": each["embeddings"]} for each in samples[:256]]
    batch = ok(server.client.post("/identify/batch", content=json.dumps({"queries": queries})))
    assert [len(each["results"]) for each in batch["responses"]] == [1] * 256
    # The clip is decoded and reaches ingest, which has no models here.
    clip = b'{"image": "%b"}' % base64.b64encode(rng.bytes(SIZE * 3 // 4))
    assert refused(server.client.post("/identify", content=clip), 422)["code"] == "embeddings_only"


def test_four_floods_at_once_leave_the_server_answering(server):
    numbers = server, "/identify", JSON, b'{"embeddings":{"face":[', b"1,", b"1]}}"
    with ThreadPoolExecutor(4) as threads:
        codes = set(threads.map(lambda _: flood(*numbers), range(4)))
    assert codes <= {"too_many_values", "too_many_uploads"}
    assert ok(server.client.post("/identify", json=QUERY))["results"]


def test_one_key_cannot_take_the_room_of_another_and_gives_its_own_back(server):
    key = ok(server.client.post("/keys", json={"name": "door", "role": "camera"}))["key"]
    photo = json.dumps(QUERY) + " " * 10_000_000
    huge = {"content_length": 2**26, "expect": "100-continue"}
    with Sockets(server) as sockets, server.client_for(key) as camera:
        assert sockets.open(head("POST /identify", **huge)).recv(12) == b"HTTP/1.1 100"
        for response in (
            server.client.post("/identify", content=each) for each in (photo, [b" " * 2**20])
        ):
            assert refused(response, 429)["code"] == "too_many_uploads"
            assert response.headers["retry-after"]
        status, problem = reply(sockets.open(head("POST /identify", key, **huge)))
        assert (status, problem["code"]) == (503, "uploads_full")
        assert ok(camera.post("/identify", content=photo))["results"]
        assert ok(server.client.post("/identify", json=QUERY))["results"]
    eventually(lambda: server.client.post("/identify", content=photo).is_success)


def test_a_key_that_is_revoked_during_an_upload_gets_nothing(server):
    key = ok(server.client.post("/keys", json={"name": "door", "role": "camera"}))
    body = json.dumps(QUERY).encode()
    start = head("POST /identify", key["key"], content_length=len(body), expect="100-continue")
    with Sockets(server) as sockets:
        upload = sockets.open(start)
        assert upload.recv(99).startswith(b"HTTP/1.1 100")
        ok(server.client.delete(f"/keys/{key['id']}"))
        upload.sendall(body)
        assert reply(upload)[0] == 401
