"""The threshold and the safety rules, as a caller meets them."""

import json

import pytest

from models.pool import NO_FACE
from tests.service.site import Site, StagedIngest, ok, refused

STRICT = 0.0001


@pytest.fixture
def staged(tmp_path, crowd):
    ingest = StagedIngest()
    ingest.scenes[b"photo"] = [crowd.sighting(1)]
    with crowd.enrol_in(Site(tmp_path, ingest=ingest)) as site:
        yield site


def by_form(site, **options):
    return site.client.post("/identify", files={"file": b"photo"}, data={"admit": False, **options})


def test_a_stricter_rate_raises_the_threshold_of_that_request_alone(staged, crowd):
    query = crowd.sample(1) | {"admit": False}
    strict = query | {"target_fpir": STRICT}
    own = query | {"target_fpir": staged.settings.target_fpir}
    low, high, same = (staged.identify(each) for each in (query, strict, own))
    assert high["threshold"] > low["threshold"] == same["threshold"]
    assert high["score"] == low["score"]

    batch = staged.post("/identify/batch", queries=[query, query, strict, query])["responses"]
    expected = [each["threshold"] for each in (low, low, high, low)]
    assert [item["results"][0]["threshold"] for item in batch] == pytest.approx(expected)

    forms = [
        ok(by_form(staged))["results"][0],
        ok(by_form(staged, target_fpir=STRICT))["results"][0],
    ]
    assert [each["threshold"] for each in forms] == pytest.approx(expected[1:3])


def test_a_rate_that_is_looser_or_no_rate_is_refused_before_any_embedding(staged, crowd):
    headers = {"content-type": "application/json"}
    for rate in (0.02, 1, 0, -0.01, float("nan")):
        query = crowd.sample(1) | {"target_fpir": rate}
        batch = json.dumps({"queries": [query, crowd.sample(2)]})
        alone = staged.client.post("/identify", content=json.dumps(query), headers=headers)
        for response in (alone, by_form(staged, target_fpir=rate)):
            assert "target_fpir" in refused(response, 422)["detail"]
        response = staged.client.post("/identify/batch", content=batch, headers=headers)
        bad, good = ok(response)["responses"]
        assert (bad["error"]["status"], good["results"][0]["identity"]) == (422, "badge-2")
    assert staged.service.ingest.samples == []


def arcface(**facts):
    return {"arcface": {"dim": 32, **facts}, "body": {"dim": 24}}


def dressed_as(crowd, face, body):
    face, body = crowd.sample(face)["embeddings"], crowd.sample(body, noise=0.1)["embeddings"]
    return {"embeddings": {"arcface": face["face"], "body": body["body"]}}


def test_a_face_of_any_name_turns_away_strangers_in_a_members_clothes(tmp_path, crowd):
    with Site(tmp_path, arcface(kind="face")) as site:
        for n in range(30):
            site.enrol(f"badge-{n}", *(dressed_as(crowd, n, n) for _ in range(3)))
        state = site.get("/profiles")
        strangers = [site.identify(dressed_as(crowd, 100 + n, n)) for n in range(30)]
        assert site.get("/admissions")["total"] == 0
        assert site.identify(dressed_as(crowd, 1, 1))["identity"] == "badge-1"
    assert state["channels"]["arcface"]["kind"] == "face" and NO_FACE not in state["warnings"]
    assert sum(each["decision"] == "accept" for each in strangers) <= 1
    assert "contradicted" in {each["note"] for each in strangers}


def test_a_pool_without_a_face_is_warned_of(tmp_path):
    with Site(tmp_path, arcface()) as site:
        state = site.get("/profiles")
    assert state["channels"]["arcface"]["kind"] == "other" and NO_FACE in state["warnings"]


def test_a_member_among_the_non_members_is_set_aside_listed_and_removed(
    tmp_path, crowd, database_url
):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url)) as site:
        before = site.post("/calibration", samples=[crowd.sample(n) for n in range(100, 140)])
        added = site.post("/calibration", samples=[crowd.sample(1)])
        assert (before["set_aside"], added["set_aside"]) == (0, 1)
        assert added["threshold"] == pytest.approx(before["threshold"], rel=0.05)

        page = site.get("/calibration/samples", limit=2)
        newest = page["items"][0]
        assert (page["total"], len(page["items"])) == (41, 2)
        assert ([newest["id"]], newest["accepted_as"]) == (added["samples"], "badge-1")
        assert "vectors" not in newest and sorted(newest["channels"]) == ["body", "face"]
        rest = site.get("/calibration/samples", offset=1)["items"]
        assert {each["id"] for each in rest} == set(before["samples"])
        assert site.get("/calibration/samples", offset=41)["items"] == []

        path = f"/calibration/samples/{newest['id']}"
        ok(site.client.delete(path))
        refused(site.client.delete(path), 404)
        after = site.get("/calibration")
    assert (after["total"], after["set_aside"]) == (40, 0)
    assert after["threshold"] == pytest.approx(before["threshold"])


@pytest.mark.parametrize("gallery", ["site", "full_site"])
def test_two_photos_of_a_wrong_person_among_five_are_flagged(request, crowd, gallery):
    samples = [crowd.sample(person) for person in (100, 101, 100, 101, 100)]
    warnings = request.getfixturevalue(gallery).enrol("new", *samples)["warnings"]
    assert [(w["index"], w["code"]) for w in warnings] == [(1, "unlike_self"), (3, "unlike_self")]


def test_a_body_of_no_quality_is_not_learnt(full_site, crowd):
    for quality in (0, 1):
        result = full_site.identify(crowd.sample(1), quality={"body": quality})
        assert result["admission"]["admitted"]
    learnt = full_site.get("/identities/id-1")["exemplars"][3:]
    assert [each["channels"] for each in learnt] == [["face"], ["body", "face"]]


def test_a_denied_sighting_says_so(full_site, crowd):
    sample = crowd.sample(1)
    full_site.post(f"/events/{full_site.identify(sample)['event_id']}/deny")
    result = full_site.identify(sample)
    assert (result["decision"], result["note"]) == ("reject", "denied")
    assert result["admission"]["review_id"] is None
    assert full_site.identify(crowd.sample(1))["note"] is None


def test_live_evidence_outlasts_a_restart_and_admit_false_adds_none(tmp_path, crowd):
    def after_traffic(site, **options):
        queries = [crowd.sample(n) | options for n in range(40)]
        site.post("/identify/batch", queries=queries)
        return site.post("/profiles/refresh")

    with crowd.enrol_in(Site(tmp_path)) as site:
        assert after_traffic(site, admit=False)["live_sightings"] == 0
        before = after_traffic(site)
    with Site(tmp_path) as site:
        after = site.get("/profiles")
        rebuilt = site.post("/profiles/refresh")
    assert before["live_sightings"] == after["live_sightings"] == rebuilt["live_sightings"] == 40
    assert after["threshold"] == pytest.approx(before["threshold"])
