import asyncio
import base64
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from app.gallery.status import SETTLE_SECONDS
from app.metrics import Metrics
from app.replica import epochs, searcher
from app.store import log
from tests.service.site import Site, ok, refused


def person(identity, *samples, **facts):
    return {"identity": identity, "samples": list(samples), **facts}


def batch(site, *people):
    return ok(site.client.post("/enroll/batch", json={"people": people}))["responses"]


def remarks(reply):
    warnings = [(w["index"], w["code"], w["other_identity"]) for w in reply["warnings"]]
    skipped = [(each["index"], each["reason"]) for each in reply["skipped"]]
    return reply["identity"], reply["created"], len(reply["exemplars"]), warnings, skipped


@pytest.fixture
def large_site(tmp_path, crowd, database_url):
    """Past the size at which every change rebuilds the epoch."""
    with crowd.enrol_in(Site(tmp_path, database_url=database_url), people=100) as running:
        yield running


def test_many_people_share_a_transaction_and_each_has_an_event(large_site, crowd, monkeypatch):
    writes, logged = set(), log.Write.log

    def spy(write, topic, ids=()):
        if topic == "exemplars":
            writes.add(write.position)
        logged(write, topic, ids)

    monkeypatch.setattr(log.Write, "log", spy)
    replies = batch(large_site, *(person(f"new-{n}", crowd.sample(n)) for n in range(100, 200)))
    assert len(writes) == 2
    events = large_site.get("/events", kind="enroll", limit=200)["items"]
    assert [(e["identity"], e["details"]["exemplars"]) for e in reversed(events)] == [
        (reply["identity"], reply["exemplars"]) for reply in replies
    ]
    assert [large_site.identify(crowd.sample(n))["identity"] for n in (100, 199)] == [
        "new-100",
        "new-199",
    ]


@pytest.mark.parametrize("enrolled", [0, 100])
def test_the_replies_are_those_of_one_request_each(tmp_path, crowd, enrolled):
    def see(n):
        return crowd.sample(n, noise=0.1)

    twice = see(203)
    people = [
        person("ann", see(200), see(200)),
        person("bob", see(201), see(201), see(202)),
        person("ann again", see(200)),
        person("cy", twice, twice),
        person("ann", see(200), see(201)),
        person("cy", twice),
        person("badge-7", see(7)),
        person("seven", see(7)),
    ]
    sites = [Site(tmp_path / name, target_fpir=1e-5) for name in ("alone", "together")]
    with crowd.enrol_in(sites[0], enrolled) as site:
        alone = [remarks(site.enrol(each["identity"], *each["samples"])) for each in people]
    with crowd.enrol_in(sites[1], enrolled) as site:
        together = list(map(remarks, batch(site, *people)))
    assert together == alone
    assert together[0][3] == [] and together[2][3] == [(0, "looks_like_other", "ann")]
    assert together[1][3] == [(2, "unlike_self", None)]
    assert together[3][4] == [(1, "duplicate")]


def test_a_bad_one_does_not_affect_the_rest(large_site, crowd):
    replies = batch(
        large_site,
        person("first", crowd.sample(200), name="Night shift"),
        person("", crowd.sample(201)),
        "nobody",
        person("short", {"embeddings": {"face": [1, 2]}}),
        person("last", crowd.sample(202)),
    )
    codes = [each["error"]["code"] if "error" in each else each["identity"] for each in replies]
    assert codes == ["first", "invalid_request", "invalid_request", "wrong_dimension", "last"]
    assert large_site.get("/identities")["total"] == 102
    assert large_site.get(f"/identities/{replies[0]['id']}")["name"] == "Night shift"


def test_a_batch_has_a_limit(site, crowd):
    people = [person(f"new-{n}", {"embeddings": {"face": [1]}}) for n in range(257)]
    reply = site.client.post("/enroll/batch", json={"people": people})
    assert refused(reply, 422)["code"] == "invalid_request"
    assert batch(site) == []


@pytest.mark.parametrize(
    ("sizes", "ample", "waits"),
    [
        ([101], True, 1),
        ([150, 200, 201], True, 3),
        ([150, 200, 201], False, 0),
        (range(200, 10**6, 100), True, SETTLE_SECONDS / epochs.INFLUX_SECONDS),
    ],
)
def test_the_next_epoch_waits_a_while_for_an_influx_to_end(sizes, ample, waits, monkeypatch):
    gallery, slept = SimpleNamespace(has_ample_cohort=lambda: ample), []
    mirror = SimpleNamespace(labels=range(100), gallery=gallery)

    async def sleep(seconds):
        mirror.labels = range(sizes[len(slept)])
        slept.append(seconds)

    monkeypatch.setattr(epochs, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    asyncio.run(epochs.EpochBuilder(mirror, None, None, None)._let_influx_pass())
    assert len(slept) == waits


@pytest.mark.parametrize("searches", [0, 3])
def test_bulk_work_rests_for_as_long_as_searches_took_beside_it(searches, monkeypatch):
    clock, slept = [0], []

    def identify(sightings, *args, **options):
        clock[0] += 2
        return sightings

    async def sleep(seconds):
        slept.append(seconds)

    async def work():
        mirror = SimpleNamespace(gallery=SimpleNamespace(identify=identify))
        with closing(searcher.Searcher(mirror, Metrics())) as searching:
            await searching.identify(["earlier"], 1)
            async with searching.giving_way():
                for _ in range(searches):
                    await searching.identify(["meanwhile"], 1)

    monkeypatch.setattr(searcher, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(work())
    assert slept == [2 * searches]


def in_base64(numbers):
    return base64.b64encode(np.asarray(numbers, "<f4").tobytes()).decode()


def test_a_vector_in_base64_is_the_same_sample_as_its_numbers(large_site, crowd):
    listed = {k: np.float32(v).tolist() for k, v in crowd.sample(200)["embeddings"].items()}
    packed = {"embeddings": {name: in_base64(vector) for name, vector in listed.items()}}
    [reply] = batch(large_site, person("ann", packed, {"embeddings": listed}))
    assert remarks(reply) == ("ann", True, 1, [], [(1, "duplicate")])
    assert large_site.identify(packed)["identity"] == "ann"


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda good: "not base64!", "invalid_request"),
        (lambda good: "ü" + in_base64(good), "invalid_request"),
        (lambda good: in_base64(good)[:8], "invalid_request"),
        (lambda good: "", "wrong_dimension"),
        (lambda good: in_base64(good[1:]), "wrong_dimension"),
        (lambda good: in_base64([np.inf, *good[1:]]), "non_finite_vector"),
        (lambda good: in_base64([np.nan, *good[1:]]), "non_finite_vector"),
    ],
)
def test_a_spoilt_vector_in_base64_is_refused(site, crowd, spoil, code):
    face = spoil(crowd.sample(200)["embeddings"]["face"])
    [reply] = batch(site, person("ann", {"embeddings": {"face": face}}))
    assert reply["error"]["code"] == code
