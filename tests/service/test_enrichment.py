import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.servers import eventually
from tests.service.site import CHANNELS, Site, ok, refused


def admitted(site, **filters):
    return [item["id"] for item in site.get("/admissions", **filters)["items"]]


def admit(site, sample, **options):
    outcome = site.identify(sample, **options)["admission"]
    assert outcome["admitted"], outcome
    return outcome["exemplar_id"]


def queue(site, sample, **options):
    review_id = site.identify(sample, **options)["admission"]["review_id"]
    assert review_id
    return review_id


def test_an_admission_records_where_it_came_from(full_site, crowd):
    result = full_site.identify(crowd.sample(1), camera="lobby", track_id=7)
    (item,) = full_site.get("/admissions")["items"]
    assert item["id"] == result["admission"]["exemplar_id"]
    assert (item["identity"], item["source"]) == ("badge-1", "admitted")
    assert (item["event_id"], item["camera"], item["track_id"]) == (
        result["event_id"],
        "lobby",
        "7",
    )
    assert full_site.get(f"/events/{item['event_id']}")["details"]["admission"]["admitted"]


def test_admit_false_keeps_nothing(full_site, crowd):
    for sample in (crowd.sample(1), crowd.doubtful(full_site, 1)):
        assert full_site.identify(sample, admit=False)["admission"]["reason"] == "not_requested"
    assert (admitted(full_site), full_site.get("/reviews")["total"]) == ([], 0)


def test_a_track_gives_one_admission_and_one_review(full_site, crowd):
    track = {"camera": "lobby", "track_id": "7"}
    first = admit(full_site, crowd.sample(1), **track)
    ok(full_site.client.delete(f"/exemplars/{first}"))
    assert full_site.identify(crowd.sample(1), **track)["admission"]["reason"] == "same_track"
    admit(full_site, crowd.sample(1), camera="yard", track_id="7")
    for _ in range(3):
        full_site.identify(crowd.doubtful(full_site, 1), **track)
    assert full_site.get("/reviews")["total"] == 1


def test_the_cap_evicts_the_oldest(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, max_admitted=2)) as site:
        ids = [admit(site, crowd.sample(1)) for _ in range(4)]
        assert admitted(site) == [ids[3], ids[2]]
        assert site.get("/profiles")["exemplars"] == 60 * 3 + 2


def test_repeats_add_one_exemplar_across_replicas_and_within_batches(tmp_path, crowd, database_url):
    base, rng = crowd.vectors(1), np.random.default_rng(0)
    # No two are the same bytes, so only the gallery can tell that they are one sighting.
    repeats = [
        {"embeddings": {k: (v + rng.normal(0, 1e-4, len(v))).tolist() for k, v in base.items()}}
        for _ in range(500)
    ]
    one = crowd.enrol_in(Site(tmp_path, database_url=database_url))
    with one, Site(tmp_path, database_url=database_url) as two, ThreadPoolExecutor(8) as clients:
        sent = [
            clients.submit(one.post, "/identify/batch", queries=repeats[:200]),
            clients.submit(two.post, "/identify/batch", queries=repeats[200:400]),
            *(clients.submit((one, two)[n % 2].identify, repeats[n]) for n in range(400, 500)),
        ]
        for request in sent:
            request.result()
        assert len(admitted(one)) == 1


@pytest.mark.parametrize("step", ["_admit", "_queue"])
def test_learning_that_loses_a_race_with_an_erasure_leaves_nothing(
    full_site, crowd, monkeypatch, step
):
    enrichment = full_site.service.identification.enrichment
    learn = getattr(enrichment, step)

    async def after_an_erasure(seen, *more):
        await full_site.service.people.erase("a-key", seen.identity_id)
        return await learn(seen, *more)

    monkeypatch.setattr(enrichment, step, after_an_erasure)
    sample = crowd.sample(1) if step == "_admit" else crowd.doubtful(full_site, 1)
    outcome = full_site.identify(sample)["admission"]
    assert (outcome["exemplar_id"], outcome["review_id"]) == (None, None)
    assert (admitted(full_site), full_site.get("/reviews")["total"]) == ([], 0)
    assert full_site.get("/profiles")["exemplars"] == 59 * 3


def test_max_age_expires_admitted_vectors_only_and_follows_the_pool_file(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path)) as site:
        admit(site, crowd.sample(1))

    def channels(site):
        return [item["channels"] for item in site.get("/identities/id-1")["exemplars"]]

    ageing = CHANNELS | {"body": {"dim": 24, "max_age": 0.1}}
    with Site(tmp_path, ageing) as site:
        admit(site, crowd.sample(1))
        eventually(lambda: channels(site) == [["body", "face"]] * 3 + [["face"]] * 2)
    with Site(tmp_path, ageing | {"face": CHANNELS["face"] | {"max_age": 0.1}}) as site:
        eventually(lambda: channels(site) == [["body", "face"]] * 3)


def test_undo_by_identity_and_by_time(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url)) as site:
        early, mine = admit(site, crowd.sample(1)), admit(site, crowd.sample(2))
        moment = time.time()
        late = admit(site, crowd.sample(3))

        def undo(**filters):
            return site.client.delete("/admissions", params=filters)

        assert refused(undo(), 422)["code"] == "no_filter"
        assert ok(undo(identity_id="id-2")) == {"removed": [mine]}
        assert ok(undo(since=moment)) == {"removed": [late]}
        assert admitted(site, until=moment) == [early]
        assert site.get("/profiles")["exemplars"] == 60 * 3 + 1


def test_enrolling_an_admitted_sample_makes_it_trusted(full_site, crowd):
    sample = crowd.sample(1)
    admit(full_site, sample)
    full_site.enrol("badge-1", sample)
    assert [e["source"] for e in full_site.get("/identities/id-1")["exemplars"]] == ["enrolled"] * 4


def test_a_repeated_doubt_is_queued_once_and_confirming_it_adds_an_exemplar(full_site, crowd):
    sample = crowd.doubtful(full_site, 1)
    review_id = queue(full_site, sample)
    full_site.identify(sample)
    assert [item["identity"] for item in full_site.get("/reviews")["items"]] == ["badge-1"]
    ruling = full_site.post(f"/reviews/{review_id}", verdict="confirm")
    newest = full_site.get("/identities/id-1")["exemplars"][-1]
    assert (newest["id"], newest["source"]) == (ruling["exemplar_id"], "confirmed")
    assert full_site.identify(sample)["identity"] == "badge-1"
    refused(full_site.client.post(f"/reviews/{review_id}", json={"verdict": "deny"}), 404)


def test_reassigning_needs_an_enrolled_person_and_denies_the_first(full_site, crowd):
    sample = crowd.doubtful(full_site, 1)
    path = f"/reviews/{queue(full_site, sample)}"
    for body in ({}, {"identity": "nobody"}):
        refused(full_site.client.post(path, json={"verdict": "reassign", **body}), 422)
    assert full_site.post(path, verdict="reassign", identity="badge-2")["identity_id"] == "id-2"
    candidates = [c["identity"] for c in full_site.identify(sample)["candidates"]]
    assert candidates[0] == "badge-2" and "badge-1" not in candidates


def test_denying_a_review_removes_what_its_track_taught(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url)) as site:
        clear = crowd.sample(1)
        wrong = admit(site, clear, track_id="7")
        right = admit(site, crowd.sample(1), track_id="8")
        review_id = queue(site, crowd.doubtful(site, 1), track_id="7")
        assert site.post(f"/reviews/{review_id}", verdict="deny")["removed"] == [wrong]
        assert admitted(site) == [right]
        assert site.identify(clear)["identity"] is None


def test_a_denied_event_stays_denied_after_a_restart(tmp_path, crowd):
    sample = crowd.sample(1)
    with crowd.enrol_in(Site(tmp_path)) as site:
        result = site.identify(sample)
        path = f"/events/{result['event_id']}/deny"
        assert site.post(path)["removed"] == [result["admission"]["exemplar_id"]]
        assert refused(site.client.post(path), 409)["code"] == "sighting_not_kept"
    with Site(tmp_path) as site:
        assert site.identify(sample)["identity"] is None
        assert site.identify(crowd.sample(1))["identity"] == "badge-1"


def test_denials_and_reviews_expire(tmp_path, crowd):
    sample, instant = crowd.sample(1), 0.2 / 86_400
    with crowd.enrol_in(Site(tmp_path, denial_days=instant, review_days=instant)) as site:
        queue(site, crowd.doubtful(site, 2))
        site.post(f"/events/{site.identify(sample)['event_id']}/deny")
        eventually(lambda: site.identify(sample, admit=False)["identity"] == "badge-1")
        eventually(lambda: site.get("/reviews")["total"] == 0)
