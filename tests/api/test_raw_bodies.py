"""An image or a clip as the whole body, with its options in the query string."""

import json

import pytest

from app.api.inputs import EnrollForm, QueryForm
from models.sample import Box, Sighting, unit
from tests.service.site import Site, StagedIngest, ok, refused
from tests.workers.builders import encode, encode_clip, photo

PHOTO = encode(photo(), "JPEG")
CLIP = encode_clip([photo()] * 3)
JPEG = {"Content-Type": "image/jpeg"}
CURL = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def ingest():
    staged = StagedIngest()
    staged.scenes = {file: [Sighting({"face": unit([1.0] * 32)})] for file in (PHOTO, CLIP)}
    return staged


@pytest.fixture(scope="module")
def site(tmp_path_factory, ingest):
    with Site(tmp_path_factory.mktemp("site"), ingest=ingest, max_body_mb=1, rate_limit=0) as site:
        facts = {"identity": "équipe 1", "name": "A & B", "metadata": '{"team": "ops"}'}
        ok(site.client.post("/enroll", params=facts, content=PHOTO, headers=JPEG))
        yield site


def test_an_enrolment_takes_its_facts_from_the_query_string(site):
    (listed,) = site.get("/identities")["items"]
    person = site.get(f"/identities/{listed['id']}")
    facts = person["identity"], person["name"], person["metadata"]
    assert facts == ("équipe 1", "A & B", {"team": "ops"})


@pytest.mark.parametrize("file", [PHOTO, CLIP], ids=["photo", "clip"])
@pytest.mark.parametrize(
    "kind",
    ["image/jpeg", "Video/MP4; codecs=avc1", "application/octet-stream", *CURL.values(), None],
)
def test_a_file_may_have_any_usual_label(site, ingest, file, kind):
    response = site.client.post(
        "/identify", content=file, headers={"Content-Type": kind} if kind else {}
    )
    assert ok(response)["results"][0]["identity"] == "équipe 1"
    assert ingest.samples[-1].frames == (file,)


def test_options_mean_what_they_do_in_a_form(site, ingest):
    options = {
        "box": "1,2,30,40",
        "framing": "crop",
        "camera": "gate",
        "admit": "false",
        "quality": "",
    }
    (raw,) = ok(site.client.post("/identify", params=options, content=PHOTO))["results"]
    (form,) = ok(site.client.post("/identify", data=options, files={"file": PHOTO}))["results"]
    assert ingest.samples[-2] == ingest.samples[-1] and ingest.samples[-1].box == Box(1, 2, 30, 40)
    assert raw | {"event_id": ""} == form | {"event_id": ""}


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/identify?admitt=false", "admitt"),
        ("/identify?top_k=101", "top_k"),
        ("/identify?file=a.jpg", "file"),
        ("/identify?silhouettes=a.png", "silhouettes"),
        ("/enroll", "identity: Field required"),
        ("/enroll?identity=%E9quipe", "UTF-8"),
    ],
)
def test_a_bad_option_is_refused(site, path, words):
    assert words in refused(site.client.post(path, content=PHOTO, headers=JPEG), 422)["detail"]


def test_unlabelled_json_stays_json(site):
    body = json.dumps({"embeddings": {"face": [1] * 32}})
    assert ok(site.client.post("/identify", content=body, headers=CURL))["results"]
    for broken in (body[:-1], body.encode("utf-16")):
        response = site.client.post("/identify", content=broken, headers=CURL)
        assert refused(response, 400)["code"] == "invalid_json"


def test_a_raw_body_is_limited(site):
    response = site.client.post("/identify", content=iter([PHOTO, bytes(2**21)]), headers=JPEG)
    assert refused(response, 413)["code"] == "body_too_large"


def test_a_route_without_files_takes_none(site):
    refused(site.client.post("/identify/batch", content=PHOTO, headers=JPEG), 415)


@pytest.mark.parametrize(("path", "form"), [("/identify", QueryForm), ("/enroll", EnrollForm)])
def test_the_openapi_document_lists_the_types_and_every_option(site, path, form):
    route = site.get("/openapi.json")["paths"][path]["post"]
    assert {"image/*", "video/*", "application/octet-stream"} < set(route["requestBody"]["content"])
    optional = {p["name"] for p in route["parameters"] if p["in"] == "query" and not p["required"]}
    assert optional == set(form.model_fields) - {"file", "silhouettes"}
