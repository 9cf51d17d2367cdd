import csv
import io
import json
from contextlib import contextmanager
from itertools import islice

import pytest

from tests.service.site import Site, ok


@contextmanager
def stream(client, last_id=None, path="/events/stream", **params):
    """Yields the stream's (id, event) pairs, once it has begun."""
    headers = {} if last_id is None else {"Last-Event-ID": last_id}
    with client.stream("GET", path, headers=headers, params=params) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield messages(response.iter_lines())


def messages(lines):
    for line in lines:
        field, _, value = line.partition(": ")
        if field == "id":
            id = value
        elif field == "data":
            yield id, json.loads(value)


def test_the_trail_is_filtered_and_paged(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url) as site:
        id = site.enrol("badge-17", crowd.sample(0))["id"]
        seen = [
            site.identify(crowd.sample(person), camera=camera)["event_id"]
            for person, camera in [(0, "lobby"), (1, "lobby"), (0, "yard")]
        ]

        def found(**filters):
            return [event["id"] for event in site.get("/events", **filters)["items"]]

        assert found(kind="identify") == seen[::-1]
        assert found(camera="lobby", decision="reject") == [seen[1]]
        assert found(identity_id=id, limit=1, offset=1) == [seen[0]]
        assert found(until="2001-01-01T00:00:00+02:00") == []
        assert site.get("/events", limit=1)["total"] == 4


def test_a_stream_resumes_without_loss_across_replicas(tmp_path, crowd, database_url):
    one, two = (Site(tmp_path, database_url=database_url) for _ in range(2))
    with one, two:
        one.identify(crowd.sample(0))
        with stream(one.client) as events:
            one.new_key("camera")
            sent = [(one, two)[n % 2].identify(crowd.sample(0))["event_id"] for n in range(8)]
            received = list(islice(events, 3))
        with stream(two.client, last_id=received[-1][0]) as events:
            received += islice(events, 5)
    assert sorted(event["id"] for _, event in received) == sorted(sent)


def test_a_stream_is_filtered_and_ends_when_its_key_is_revoked(site, crowd):
    key = site.new_key("operator")
    with site.client_for(key["key"]) as operator, stream(operator, camera="yard") as events:
        for camera in ("lobby", "yard"):
            site.identify(crowd.sample(0), camera=camera)
        assert next(events)[1]["camera"] == "yard"
        ok(site.client.delete(f"/keys/{key['id']}"))
        site.identify(crowd.sample(0), camera="yard")
        assert list(events) == []


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("a;=1+1", "a;'=1+1"),
        ('équipe "B", 夜', 'équipe "B", 夜'),
    ],
)
def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(shared_site, name, cell):
    face = [1.0] * 32
    id = shared_site.enrol(name, {"embeddings": {"face": face}}, name=name)["id"]
    score = shared_site.identify({"embeddings": {"face": [-x for x in face]}}, camera=name)["score"]
    assert score < 0
    text = shared_site.client.get("/events/export").content.decode("utf-8-sig")
    *_, enrolled, rejected = csv.DictReader(io.StringIO(text))
    assert (enrolled["identity_id"], enrolled["identity"], enrolled["name"]) == (id, cell, cell)
    assert (rejected["camera"], float(rejected["score"])) == (cell, pytest.approx(score))
