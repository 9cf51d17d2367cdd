import base64
import json
import unicodedata

import pytest

from app.api.inputs import SampleIn
from tests.service.site import ok, refused

FACE = [0.123456] * 32
CONTENT = bytes(range(256)) + b"\xfb\xff\xfe"
STANDARD = base64.b64encode(CONTENT).decode()


def enrol(site, sample=None, **fields):
    body = {"identity": "refused", "samples": [sample or {"embeddings": {"face": FACE}}], **fields}
    return site.client.post("/enroll", content=json.dumps(body))


def nothing_is_stored(site):
    return site.get("/identities", q="refused")["total"] == 0


@pytest.mark.parametrize(
    "text",
    [
        STANDARD,
        STANDARD.rstrip("="),
        base64.encodebytes(CONTENT).decode(),
        base64.encodebytes(CONTENT).decode().replace("\n", "\r\n"),
        base64.urlsafe_b64encode(CONTENT).decode(),
        f"data:image/jpeg;base64,{STANDARD}",
        f" DATA:;charset=utf-8;base64,{STANDARD}\n",
    ],
    ids=["bare", "unpadded", "wrapped", "windows", "url-safe", "data-uri", "odd-data-uri"],
)
def test_every_spelling_of_base64_gives_the_same_bytes(text):
    assert SampleIn(image=text).submission().sample.frames == (CONTENT,)


@pytest.mark.parametrize(
    ("sample", "code", "words"),
    [
        ({"embeddings": {"face": FACE[:5]}}, "wrong_dimension", "expects 32 numbers, got 5"),
        ({"embeddings": {"face": []}}, "wrong_dimension", "got 0"),
        ({"embeddings": {"face": [0] * 32}}, "zero_vector", "all zeros"),
        ({"embeddings": {"face": [float("nan"), *FACE[1:]]}}, "non_finite_vector", "NaN"),
        ({"embeddings": {"face": [*FACE[1:], float("-inf")]}}, "non_finite_vector", "inf"),
        ({"embeddings": {"iris": FACE}}, "unknown_channel", "has: face, body"),
        ({"embeddings": {"face": FACE}, "quality": {"iris": 1}}, "unknown_channel", "'iris'"),
        ({"embeddings": {"face": FACE}, "quality": {"face": 2}}, "invalid_request", "quality.face"),
        ({"embeddings": {"face": ["0.123456"] * 32}}, "invalid_request", "embeddings.face.0"),
        ({"embeddings": {"face": [FACE]}}, "invalid_request", "valid number"),
        ({"embeddings": {}}, "invalid_request", "at least 1"),
        ({"embeddings": {"face": FACE}, "image": STANDARD}, "invalid_request", "exactly one"),
        ({"camera": "lobby"}, "invalid_request", "exactly one"),
        ({"embeddings": {"face": FACE}, "admitt": False}, "invalid_request", "admitt"),
        ({"embeddings": {"face": FACE}, "captured_at": "soon"}, "invalid_request", "captured_at"),
        ({"image": f"{STANDARD}!"}, "invalid_request", "base64"),
        ({"image": "file:///photos/a.jpg"}, "invalid_request", "fetches nothing"),
        ({"image": STANDARD, "silhouettes": [STANDARD]}, "invalid_request", "frames"),
        ({"image": STANDARD, "box": [0, 0, 0, 5]}, "invalid_request", "box.width"),
        ({"frames": [STANDARD] * 5}, "too_many_frames", "may have 4 frames"),
    ],
)
def test_a_bad_sample_is_named_but_not_echoed(shared_site, sample, code, words):
    identify = shared_site.client.post("/identify", content=json.dumps(sample))
    for response in (identify, enrol(shared_site, sample)):
        problem = refused(response, 413 if code == "too_many_frames" else 422)
        assert problem["code"] == code and words in problem["detail"]
        assert "123456" not in response.text and STANDARD[:20] not in response.text
    assert nothing_is_stored(shared_site)


def test_one_bad_vector_fails_the_whole_enrolment(shared_site):
    samples = [{"embeddings": {"face": FACE}}, {"embeddings": {"face": [0] * 32}}]
    refused(enrol(shared_site, samples=samples), 422)
    assert nothing_is_stored(shared_site)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_a_vector_may_have_any_length(site, scale):
    site.enrol("badge-17", {"embeddings": {"face": FACE}})
    (best,) = site.identify({"embeddings": {"face": [scale] * 32}})["candidates"]
    assert best["channels"]["face"]["similarity"] == pytest.approx(1)


@pytest.mark.parametrize(
    "name",
    ["a/b\\c", "[x] (y)", "100%", "a+b c", "訪問者", "<img src=x onerror=1>", "=1+1", "👩‍🔧"],
)
def test_odd_names_are_kept_as_they_are(shared_site, name):
    id = ok(enrol(shared_site, identity=name, name=name))["id"]
    (found,) = shared_site.get("/identities", q=name)["items"]
    assert (found["id"], found["identity"], found["name"]) == (id, name, name)


def test_both_forms_of_an_accent_and_stray_spaces_are_one_name(shared_site):
    spellings = [unicodedata.normalize(form, "équipe") for form in ("NFC", "NFD")] + [" équipe\n"]
    (id,) = {ok(enrol(shared_site, identity=spelling))["id"] for spelling in spellings}
    assert shared_site.get("/identities", identity=spellings[1])["items"][0]["id"] == id


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"identity": "refused\x00"}, "U+0000"),
        ({"name": "two\nlines"}, "U+000A"),
        ({"identity": "  "}, "blank"),
        ({"identity": "refused" * 40}, "200"),
        ({"metadata": nested(17)}, "16 deep"),
        ({"metadata": nested(300)}, "limit is 16"),
        ({"metadata": {"a": float("nan")}}, "NaN"),
        ({"metadata": {"a": "x" * 20_000}}, "16384"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "future"),
        ({"samples": []}, "at least 1"),
    ],
)
def test_bad_facts_are_refused(shared_site, fields, words):
    assert words in refused(enrol(shared_site, **fields), 422)["detail"]
    assert nothing_is_stored(shared_site)


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b'{"identity": "\\ud800"}'])
def test_broken_json_is_refused(shared_site, body):
    assert refused(shared_site.client.post("/enroll", content=body), 400)["code"] == "invalid_json"


def test_json_may_start_with_a_byte_order_mark(shared_site):
    body = json.dumps({"embeddings": {"face": FACE}}).encode("utf-8-sig")
    assert ok(shared_site.client.post("/identify", content=body))["results"]


PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'


@pytest.mark.parametrize(
    ("kind", "start"), [("application/json", b"{"), ("multipart/form-data; boundary=b", PART)]
)
def test_a_chunked_body_is_limited_too(shared_site, kind, start):
    chunks = iter([start, *[b" " * 65_536] * 20])
    response = shared_site.client.post("/identify", content=chunks, headers={"Content-Type": kind})
    assert "content-length" not in response.request.headers
    assert refused(response, 413)["code"] == "body_too_large"


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"content": CONTENT, "headers": {"Content-Type": "text/xml"}}, 415, "multipart"),
        ({"content": CONTENT, "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"files": {"file": (None, "photo.jpg")}}, 422, "file=@photo.jpg"),
        ({"files": {"photo": CONTENT}}, 422, "file: Field required"),
        ({"files": {"file": CONTENT}, "data": {"top_k": "101"}}, 422, "top_k"),
        ({"files": {"file": CONTENT}, "data": {"quality": "{"}}, 422, "quality"),
    ],
)
def test_a_bad_upload_gets_advice(shared_site, request_, status, words):
    assert words in refused(shared_site.client.post("/identify", **request_), status)["detail"]


def test_a_batch_is_bounded(shared_site):
    response = shared_site.client.post("/identify/batch", json={"queries": [{}] * 257})
    assert "256" in refused(response, 422)["detail"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/nowhere", 404),
        ("PUT", "/identify", 405),
        ("GET", "/identities/%00", 422),
        ("GET", "/identities?q=%00", 422),
        ("GET", "/events?offset=99999999999999999999", 422),
        ("GET", "/events?since=0001-01-01T00:00:00Z", 422),
    ],
)
def test_errors_of_routing_are_problem_documents_too(shared_site, method, path, status):
    refused(shared_site.client.request(method, path), status)


def test_a_fault_of_the_service_is_a_problem_document_that_tells_nothing(site, monkeypatch):
    monkeypatch.setattr(site.service.mirror.gallery, "identify", lambda *_: {}["secret"])
    response = site.client.post("/identify", json={"embeddings": {"face": FACE}})
    assert refused(response, 500)["code"] == "internal_error" and "secret" not in response.text
