import asyncio
from types import SimpleNamespace

import pytest

from app.replica import epochs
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
    ("sizes", "rests"), [([101], 1), ([150, 200, 201], 3), ([150, 250, 350, 450], 3)]
)
def test_the_next_epoch_waits_for_an_influx_to_end_or_to_triple_the_gallery(
    sizes, rests, monkeypatch
):
    mirror, slept = SimpleNamespace(labels=range(100)), []

    async def sleep(seconds):
        mirror.labels = range(sizes[len(slept)])
        slept.append(seconds)

    monkeypatch.setattr(epochs, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock))
    asyncio.run(epochs.EpochBuilder(mirror, None, None, None)._rest(2.0, built_for=100))
    assert slept == [2.0] * rests
