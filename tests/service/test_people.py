import base64
import time

import numpy as np

from tests.servers import eventually
from tests.service.site import Site, StagedIngest, ok, refused
from tests.store.builders import files_holding


def test_browsing_is_paged_and_flags_look_alikes(full_site, crowd):
    full_site.enrol("twin", crowd.sample(5), crowd.sample(5), name="Second badge")
    page = full_site.get("/identities", q="badge-1", limit=3, offset=1)
    assert [item["identity"] for item in page["items"]] == ["badge-10", "badge-11", "badge-12"]
    assert page["total"] == 11
    (twin,) = full_site.get("/identities", q="SECOND", cautions=True)["items"]
    assert "badge-5" in [caution["other_identity"] for caution in twin["cautions"]]


def test_a_rename_shows_in_results_and_in_old_events(full_site, crowd):
    event_id = full_site.identify(crowd.sample(1))["event_id"]
    ok(full_site.client.patch("/identities/id-1", json={"identity": "b-1", "name": "Day shift"}))
    assert full_site.identify(crowd.sample(1))["name"] == "Day shift"
    assert full_site.get(f"/events/{event_id}")["identity"] == "b-1"
    assert ok(full_site.client.patch("/identities/id-1", json={"name": None}))["name"] is None
    taken = full_site.client.patch("/identities/id-1", json={"identity": "badge-2"})
    assert refused(taken, 409)["other_id"] == "id-2"


def test_a_person_outlives_their_last_exemplar(site, crowd):
    person = site.enrol("badge-17", crowd.sample(0))
    ok(site.client.delete(f"/exemplars/{person['exemplars'][0]}"))
    assert site.identify(crowd.sample(0))["reason"] == "empty_gallery"
    assert site.get(f"/identities/{person['id']}")["profile"] is None
    assert site.enrol("badge-17", crowd.sample(0))["id"] == person["id"]


def test_a_merge_keeps_both_peoples_records(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url) as site:
        shared = crowd.sample(0)
        kept = site.enrol("badge-17", shared, metadata={"team": "ops"})["id"]
        facts = {"name": "Copy", "metadata": {"team": "x", "floor": 2}, "expires_at": 4_000_000_000}
        other = site.enrol("copy", shared, crowd.sample(1), **facts)["id"]
        event_id = site.identify(crowd.sample(1), admit=False)["event_id"]
        refused(site.client.post(f"/identities/{kept}/merge", json={"other_id": kept}), 422)
        merged = site.post(f"/identities/{kept}/merge", other_id=other)
        assert (merged["name"], merged["metadata"]) == ("Copy", {"team": "ops", "floor": 2})
        assert (len(merged["exemplars"]), merged["expires_at"][:4]) == (2, "2096")
        assert site.identify(crowd.sample(1), admit=False)["id"] == kept
        assert site.get(f"/events/{event_id}")["identity_id"] == kept
        assert site.get("/profiles")["exemplars"] == 2
        refused(site.client.get(f"/identities/{other}"), 404)


def enrol_from_a_photo(site, sighting, **facts):
    site.service.ingest.scenes[b"the source photo"] = [sighting]
    sample = {"image": base64.b64encode(b"the source photo").decode()}
    return site.enrol("badge-to-erase", sample, name="Name to erase", **facts)


def test_erasure_clears_every_file_before_it_replies(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, ingest=StagedIngest(), keep_sources=True)) as site:
        sighting = crowd.sighting(99, thumbnail=b"the thumbnail")
        id = enrol_from_a_photo(site, sighting, consent="Consent to erase")["id"]
        assert site.identify(crowd.sample(99))["id"] == id
        needles = [b"badge-to-erase", b"Name to erase", b"Consent to erase", b"the thumbnail"]
        needles += [b"the source photo", *(v.tobytes()[:32] for v in sighting.vectors.values())]
        assert all(files_holding(site.settings.data, needle) for needle in needles)
        ok(site.client.delete(f"/identities/{id}"))
        assert files_holding(site.settings.data, *needles) == []
        assert id not in [c["id"] for c in site.identify(crowd.sample(99))["candidates"]]
        trail = site.get("/events", identity_id=id)["items"]
        assert [(e["kind"], e["identity"]) for e in trail] == [
            ("erase", None),
            ("identify", None),
            ("enroll", None),
        ]


def test_a_person_is_erased_when_they_expire(site, crowd):
    site.enrol("badge-to-erase", crowd.sample(0), expires_at=time.time() + 2)
    stays = site.enrol("badge-18", crowd.sample(1), expires_at=time.time() + 3_600)["id"]
    (event,) = eventually(lambda: site.get("/events", kind="erase")["items"])
    assert (event["reason"], event["key_id"]) == ("expired", None)
    assert [item["id"] for item in site.get("/identities")["items"]] == [stays]
    assert site.identify(crowd.sample(0))["decision"] == "reject"
    eventually(lambda: not files_holding(site.settings.data, b"badge-to-erase"))


def test_an_export_holds_all_that_is_kept_on_one_person(tmp_path, crowd, database_url):
    settings = {"keep_sources": True, "database_url": database_url}
    with crowd.enrol_in(Site(tmp_path, ingest=StagedIngest(), **settings)) as site:
        sighting = crowd.sighting(99, thumbnail=b"jpeg")
        id = enrol_from_a_photo(site, sighting)["id"]
        site.identify(crowd.sample(1))
        export = site.get(f"/identities/{id}/export")
        assert site.get("/events", limit=1)["items"][0]["kind"] == "export"
    (exemplar,) = export["exemplars"]
    assert np.array_equal(exemplar["embeddings"]["face"], sighting.vectors["face"])
    assert base64.b64decode(exemplar["thumbnail"]) == b"jpeg"
    assert [base64.b64decode(frame) for frame in exemplar["frames"]] == [b"the source photo"]
    assert [event["kind"] for event in export["events"]] == ["enroll"]


def test_sources_are_opt_in_and_thumbnails_and_events_expire(tmp_path, crowd):
    days = {"thumbnail_days": 0.2 / 86_400, "event_days": 0.2 / 86_400}
    with Site(tmp_path, ingest=StagedIngest(), **days) as site:
        person = enrol_from_a_photo(site, crowd.sighting(0, thumbnail=b"the thumbnail"))
        assert files_holding(site.settings.data, b"the source photo") == []
        site.service.ingest.scenes[b"newer"] = [crowd.sighting(0, thumbnail=b"the reference")]
        ok(site.client.post(f"/identities/{person['id']}/exemplars", files={"file": b"newer"}))
        eventually(lambda: not files_holding(site.settings.data, b"the thumbnail"))
        eventually(lambda: site.get("/events")["total"] == 0)
        refused(site.client.get(f"/exemplars/{person['exemplars'][0]}/thumbnail"), 404)
        assert site.identify(crowd.sample(0))["id"] == person["id"]


def test_with_thumbnails_off_none_is_made(tmp_path, crowd):
    with Site(tmp_path, ingest=StagedIngest(), thumbnails=False) as site:
        enrol_from_a_photo(site, crowd.sighting(0))
        assert [sample.thumbnail for sample in site.service.ingest.samples] == [False]
