import asyncio

import pytest

from models.errors import Unavailable
from tests.service.site import Site, StagedIngest, ok, refused


@pytest.fixture
def staged(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, ingest=StagedIngest())) as site:
        yield site


def people_in(site, scene):
    site.service.ingest.scenes[b"scene"] = scene
    results = ok(site.client.post("/identify", files={"file": b"scene"}))["results"]
    return [result["identity"] for result in results]


def test_candidates_are_distinct_and_best_first(full_site, crowd):
    result = full_site.identify(crowd.sample(7), top_k=5, admit=False)
    scores = [candidate["score"] for candidate in result["candidates"]]
    assert (result["identity"], result["calibrated"]) == ("badge-7", True)
    assert scores == sorted(scores, reverse=True) and scores[0] == result["score"]
    assert len({candidate["id"] for candidate in result["candidates"]}) == 5
    assert result["candidates"][0]["channels"].keys() == {"face", "body"}


def test_a_batch_keeps_its_order_and_a_bad_item_fails_alone(full_site, crowd):
    queries = [crowd.sample(3), {"embeddings": {"face": [1]}}, 7, crowd.sample(4) | {"top_k": 1}]
    first, short, number, last = full_site.post("/identify/batch", queries=queries)["responses"]
    assert [item["results"][0]["identity"] for item in (first, last)] == ["badge-3", "badge-4"]
    assert len(last["results"][0]["candidates"]) == 1
    assert (short["error"]["code"], number["error"]["status"]) == ("wrong_dimension", 422)
    assert full_site.post("/identify/batch", queries=[]) == {"responses": []}


def test_searches_that_wait_are_batched_and_each_gets_its_own_answer(full_site, crowd, monkeypatch):
    gallery, sizes = full_site.service.mirror.gallery, []
    search = gallery.identify
    monkeypatch.setattr(
        gallery, "identify", lambda s, *a, **k: sizes.append(len(s)) or search(s, *a, **k)
    )

    async def together():
        identify = full_site.service.searcher.identify
        return await asyncio.gather(*(identify([crowd.sighting(n)], 1) for n in range(20)))

    answers = full_site.run(together())
    assert [d.candidates[0].identity_id for (d,) in answers] == [f"id-{n}" for n in range(20)]
    assert sizes == [1, 19]


def test_one_identity_goes_to_one_person_in_a_picture(staged, crowd):
    found = people_in(staged, [crowd.sighting(1), crowd.sighting(2), crowd.sighting(1)])
    assert found in (["badge-1", "badge-2", None], [None, "badge-2", "badge-1"])


def test_a_person_may_pass_twice_in_a_clip_but_not_beside_themselves(staged, crowd):
    twice = [crowd.sighting(1, seen=(0, 4)), crowd.sighting(1, seen=(9, 12))]
    assert people_in(staged, [*twice, crowd.sighting(2, seen=(3, 10))]) == [
        "badge-1",
        "badge-1",
        "badge-2",
    ]
    beside = [crowd.sighting(3, seen=(0, 4)), crowd.sighting(3, seen=(3, 8))]
    assert people_in(staged, beside).count("badge-3") == 1


def test_an_empty_room_gives_no_results(staged):
    assert people_in(staged, []) == []


def test_a_full_ingest_queue_asks_the_client_to_retry(staged):
    staged.service.ingest.scenes[b"scene"] = Unavailable("queue_full", "The queue is full.")
    response = staged.client.post("/identify", files={"file": b"scene"})
    assert refused(response, 503)["code"] == "queue_full" and response.headers["retry-after"]


def test_non_members_are_counted_once_and_move_the_threshold(full_site, crowd):
    before = full_site.get("/profiles")["threshold"]
    # Poor views of members stand in for strangers who look alike.
    samples = [crowd.sample(n % 60, noise=1) for n in range(200)]
    reply = full_site.post("/calibration", samples=[*samples, samples[0]])
    assert (reply["added"], reply["total"]) == (200, 200)
    assert [(s["index"], s["reason"]) for s in reply["skipped"]] == [(200, "duplicate")]
    assert reply["warnings"] and reply["threshold"] > before
    ok(full_site.client.delete("/calibration"))
    cleared = full_site.get("/calibration")
    assert (cleared["total"], cleared["threshold"]) == (0, pytest.approx(before))


def test_non_members_are_bounded(tmp_path, crowd):
    with Site(tmp_path, max_non_members=2) as site:
        body = {"samples": [crowd.sample(n) for n in range(3)]}
        assert (
            refused(site.client.post("/calibration", json=body), 409)["code"] == "calibration_full"
        )
        assert site.get("/calibration")["total"] == 0
