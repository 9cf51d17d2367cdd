"""A body that is read in pieces means what it would if it were parsed whole."""

import asyncio
import base64
import json
import random
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import from_json

from app.api.json_reader import JsonReader
from models.errors import DprimeError
from models.sample import Sighting, unit
from tests.service.site import Site, StagedIngest, ok, refused

PADDING = b" " * 300_000
"""Makes any body too long to be parsed whole."""
FILE = random.Random(0).randbytes(400_001)
TEXT = base64.b64encode(FILE).decode()

NUMBER = st.integers() | st.floats(allow_nan=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBER | st.text() | st.lists(NUMBER, min_size=7, max_size=10),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


class Unlimited:
    """An upload that counts nothing."""

    longest_vector = 0
    room = property(lambda self: self)

    def grow(self, size):
        pass

    async def give_way(self):
        pass


def in_pieces(text):
    async def chunks():
        yield text + PADDING

    value = asyncio.run(JsonReader(chunks(), Unlimited()).read())
    return json.dumps(value, default=lambda each: from_json(each.text))


def whole(text):
    return json.dumps(from_json(text + PADDING))


def outcome(read, text):
    try:
        return read(text)
    except (DprimeError, ValueError):
        return "refused"


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(VALUES, st.sampled_from([None, 1]), st.booleans(), st.data())
def test_it_agrees_with_pydantic_on_sound_and_damaged_json(value, indent, escaped, data):
    text = json.dumps(value, indent=indent, ensure_ascii=escaped).encode()
    assert in_pieces(text) == whole(text)
    at = data.draw(st.integers(0, len(text)))
    for mark in (b"", b",", b'"', b"\\", b"]", b"}", b":", b"1"):
        damaged = text[:at] + mark + text[at + 1 :]
        assert outcome(in_pieces, damaged) == outcome(whole, damaged)


@pytest.fixture(scope="module")
def ingest():
    staged = StagedIngest()
    staged.scenes = {FILE: [Sighting({"face": unit([1.0] * 32)})]}
    return staged


@pytest.fixture(scope="module")
def site(tmp_path_factory, ingest):
    with Site(tmp_path_factory.mktemp("site"), ingest=ingest) as running:
        yield running


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(TEXT),
        json.dumps(f"data:video/mp4;base64,{TEXT.rstrip('=')}").replace("/", "\\/"),
        json.dumps(base64.encodebytes(FILE).decode()),
        '"' + "".join(f"\\u{ord(each):04x}" for each in TEXT) + '"',
    ],
    ids=["bare", "escaped slashes", "wrapped", "all escaped"],
)
def test_a_long_file_arrives_whole(site, ingest, text):
    ok(site.client.post("/identify", content=f'{{"image": {text}}}'))
    ok(site.client.post("/identify/batch", content=f'{{"queries": [{{"image": {text}}}]}}'))
    assert [each.frames for each in ingest.samples[-2:]] == [(FILE,)] * 2
    ingest.samples.clear()


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"samples": [{"image": TEXT + TEXT}]}, "samples.0.image"),
        ({"samples": [{"image": TEXT[:-4] + "é"}]}, "samples.0.image"),
        ({"name": TEXT}, "name"),
        ({"metadata": {"a": TEXT}}, "metadata"),
        ({"metadata": {"a": [[1] * 9] * 2_000}}, "metadata"),
    ],
)
def test_bulk_in_the_wrong_place_is_named(site, fields, field):
    body = {"identity": "refused", "samples": [{"image": TEXT}]} | fields
    assert refused(site.client.post("/enroll", json=body), 422)["errors"][0]["field"] == field


def test_vectors_and_metadata_are_stored_exactly_as_from_a_small_body(site):
    metadata = {"counts": [1, 2.0, 2**70, *range(2_500)]}
    vector = [0, *(n / 7 for n in range(31))]
    sample = {"embeddings": {"face": vector}}
    id = site.enrol("badge-17", sample)["id"]
    body = json.dumps({"identity": "badge-17", "metadata": metadata, "samples": [sample]})
    again = ok(site.client.post("/enroll", content=body.encode() + PADDING))
    assert [each["reason"] for each in again["skipped"]] == ["duplicate"]
    assert json.dumps(site.get(f"/identities/{id}")["metadata"]) == json.dumps(metadata)
    form = {"identity": "by form", "metadata": json.dumps(metadata)}
    id = ok(site.client.post("/enroll", data=form, files={"file": FILE}))["id"]
    assert site.get(f"/identities/{id}")["metadata"] == metadata


def test_a_body_holds_its_room_until_its_handler_ends(site, ingest, monkeypatch):
    entered, leave = threading.Event(), threading.Event()

    async def embed(sample):
        entered.set()
        await asyncio.to_thread(leave.wait, 20)
        return []

    def send():
        raw = {"Content-Type": "video/mp4"}
        return site.client.post("/identify", content=bytes(40_000_000), headers=raw)

    monkeypatch.setattr(ingest, "embed", embed)
    first = threading.Thread(target=send)
    first.start()
    assert entered.wait(20)
    second = send()
    leave.set()
    first.join()
    assert refused(second, 429)["code"] == "too_many_uploads"
    ok(send())
