"""Correcting any match, and undoing any verdict."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.store import channels, held
from app.store.database import Database
from tests.servers import eventually
from tests.service.site import Site, StagedIngest, ok, refused
from tests.service.watching import DOOR, PATIENT, logged, look, visits
from tests.store.builders import files_holding

VERDICTS = [
    {"verdict": "confirm"},
    {"verdict": "deny"},
    {"verdict": "reassign", "identity": "badge-2"},
]


def staged(folder, crowd, **settings):
    return crowd.enrol_in(Site(folder, ingest=StagedIngest(), **PATIENT | settings))


@pytest.fixture
def site(tmp_path, crowd, database_url):
    with staged(tmp_path, crowd, database_url=database_url) as running:
        yield running


def show(site, sighting, **fields):
    """Send a photo in which the models find this sighting."""
    site.service.ingest.scenes[b"photo"] = [sighting]
    return ok(site.client.post("/identify", data=fields, files={"file": b"photo"}))["results"][0]


def everything(site):
    """All that a verdict may change."""
    people = [site.get(f"/identities/id-{n}/export") for n in (1, 2)]
    kept = [[person[part] for part in ("exemplars", "denials", "reviews")] for person in people]
    return kept, visits(site)


def undo(site, ruling):
    return site.client.delete(f"/verdicts/{ruling['id']}")


def test_a_watchers_first_look_is_shown_and_reassigned_though_it_taught_nothing(site, crowd):
    sighting = crowd.sighting(1, thumbnail=b"at the door")
    visit = show(site, sighting, **DOOR, admit=False)["visit"]
    assert site.service.ingest.samples[-1].thumbnail
    show(site, crowd.sighting(1, thumbnail=b"a later look"), **DOOR, admit=False)
    path = f"/visits/{visit['id']}"
    assert site.get(path)["has_thumbnail"]
    assert site.client.get(f"{path}/thumbnail").content == b"at the door"
    assert len(site.get("/identities/id-1/export")["held"]) == 1

    ruling = site.post(f"{path}/verdict", verdict="reassign", identity="badge-2")
    (ruled,) = visits(site, identity="badge-2", verdict="reassign")
    assert (ruled["verdict_id"], ruled["has_thumbnail"]) == (ruling["id"], True)
    taught = site.client.get(f"/exemplars/{ruling['exemplar_id']}/thumbnail")
    assert taught.content == b"at the door"
    assert show(site, sighting, admit=False)["identity"] == "badge-2"

    ok(undo(site, ruling))
    assert show(site, sighting, admit=False)["identity"] == "badge-1"
    told = [("identified", "badge-1"), ("corrected", "badge-2"), ("corrected", "badge-1")]
    assert logged(site) == told
    (event,) = site.get("/events", kind="undo_verdict")["items"]
    assert site.get(f"/events/{event['details']['verdict_id']}")["reason"] == "reassign"


def test_a_match_that_was_neither_learnt_nor_queued_is_denied(tmp_path, crowd):
    sample = crowd.sample(1)
    with staged(tmp_path, crowd, admission="off") as site:
        tried = site.identify(sample, admit=False)
        refused(site.client.post(f"/events/{tried['event_id']}/deny"), 409)
        site.post(f"/events/{site.identify(sample)['event_id']}/deny")
        assert site.identify(sample)["note"] == "denied"
        assert site.identify(crowd.sample(1))["identity"] == "badge-1"


def test_denying_a_later_look_rules_on_its_visit_and_bars_the_look_that_named_it(site, crowd):
    first = crowd.sample(1)
    look(site, first)
    site.post(f"/events/{look(site, crowd.sample(1))['event_id']}/deny")
    assert [(visit["identity"], visit["verdict"]) for visit in visits(site)] == [(None, "deny")]
    assert site.identify(first)["identity"] is None


@pytest.mark.parametrize("verdict", VERDICTS, ids=lambda each: each["verdict"])
def test_undoing_a_verdict_on_a_visit_or_a_review_puts_everything_back(site, crowd, verdict):
    learnt = show(site, crowd.sighting(1, thumbnail=b"learnt"), **DOOR)
    queued = look(site, crowd.doubtful(site, 1), admit=True)
    assert learnt["admission"]["admitted"]
    before = everything(site)
    for path in (
        f"/visits/{learnt['visit']['id']}/verdict",
        f"/reviews/{queued['admission']['review_id']}",
    ) * 2:
        ruling = site.post(path, **verdict)
        assert everything(site) != before
        ok(undo(site, ruling))
        assert everything(site) == before
        assert refused(undo(site, ruling), 404)["code"] == "verdict_not_found"


def test_a_standing_verdict_is_not_replaced_and_the_last_is_undone_first(site, crowd):
    visit = look(site, crowd.sample(1))["visit"]
    review_id = look(site, crowd.doubtful(site, 1), admit=True)["admission"]["review_id"]
    path = f"/visits/{visit['id']}/verdict"
    first = site.post(path, verdict="reassign", identity="badge-2")
    assert refused(site.client.post(path, json=VERDICTS[1]), 409)["code"] == "already_ruled"
    second = site.post(f"/reviews/{review_id}", verdict="reassign", identity="badge-3")
    assert refused(undo(site, first), 409)["code"] == "later_verdict"
    for ruling, then in ((second, "badge-2"), (first, "badge-1")):
        ok(undo(site, ruling))
        assert visits(site)[0]["identity"] == then


def test_a_strangers_visit_keeps_nothing_but_an_operator_may_name_it(site, crowd):
    visit = show(site, crowd.sighting(99, thumbnail=b"a stranger"), **DOOR)["visit"]
    path = f"/visits/{visit['id']}"
    refused(site.client.get(f"{path}/thumbnail"), 404)
    assert files_holding(site.settings.data, b"a stranger") == []
    for verdict in VERDICTS[:2]:
        problem = refused(site.client.post(f"{path}/verdict", json=verdict), 409)
        assert problem["code"] == "nobody_named"
    ruling = site.post(f"{path}/verdict", **VERDICTS[2])
    assert (site.get(path)["identity"], ruling["exemplar_id"]) == ("badge-2", None)
    ok(undo(site, ruling))
    assert site.get(path)["identity"] is None


@pytest.mark.parametrize("days", [0, 0.2 / 86_400])
def test_once_its_picture_has_gone_a_visit_is_still_corrected(tmp_path, crowd, days):
    with staged(tmp_path, crowd, match_days=days) as site:
        seen = show(site, crowd.sighting(1, thumbnail=b"at the door"), **DOOR, admit=False)
        assert site.service.ingest.samples[-1].thumbnail == bool(days)
        eventually(lambda: not visits(site)[0]["has_thumbnail"])
        eventually(lambda: not files_holding(site.settings.data, b"at the door"))
        ruling = site.post(f"/events/{seen['event_id']}/deny")
        assert visits(site)[0]["identity"] is None
        ok(undo(site, ruling))
        assert visits(site)[0]["identity"] == "badge-1"


@pytest.mark.parametrize("erased", ["id-1", "id-2"])
def test_erasing_either_person_takes_the_reassigned_match(tmp_path, crowd, erased):
    with staged(tmp_path, crowd) as site:
        visit = show(site, crowd.sighting(1, thumbnail=b"at the door"), **DOOR)["visit"]
        ruling = site.post(f"/visits/{visit['id']}/verdict", **VERDICTS[2])
        ok(site.client.delete(f"/exemplars/{ruling['exemplar_id']}"))
        assert files_holding(site.settings.data, b"at the door")
        ok(site.client.delete(f"/identities/{erased}"))
        assert files_holding(site.settings.data, b"at the door") == []
        refused(undo(site, ruling), 404)


def test_a_verdict_is_undone_after_a_merge(site, crowd):
    visit = look(site, crowd.sample(1), admit=True)["visit"]
    ruling = site.post(f"/visits/{visit['id']}/verdict", verdict="deny")
    site.post("/identities/id-3/merge", other_id="id-1")
    ok(undo(site, ruling))
    assert visits(site)[0]["identity"] == "badge-3"
    assert [each["id"] for each in site.get("/admissions")["items"]] == ruling["removed"] != []


def test_someone_who_lingers_pushes_out_only_their_own_matches(tmp_path, crowd, database_url):
    with staged(tmp_path, crowd, database_url=database_url, max_matches=2) as site:
        other, *own = (site.identify(crowd.sample(n))["event_id"] for n in (2, 1, 1, 1, 1))
        site.get("/events")
        kept = [site.get(f"/identities/id-{n}/export")["held"] for n in (1, 2)]
        assert [[each["event_id"] for each in one] for one in kept] == [own[2:], [other]]


def test_matches_beside_erasures_are_dropped_and_cost_no_event(site, crowd):
    samples = [crowd.sample(person) for person in range(10)]

    def work(job):
        person, step = divmod(job, 6)
        if step == 3:
            return ok(site.client.delete(f"/identities/id-{person}"))
        return site.identify(samples[person])

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(60)))
    assert site.get("/events", kind="identify")["total"] == 50


def test_a_channel_that_is_dropped_leaves_the_matches_too(tmp_path, crowd):
    with staged(tmp_path, crowd) as site:
        site.identify(crowd.sample(1))
    with closing(Database.open(site.settings.database)) as database, database.write() as write:
        channels.forget(write, ["body"])
        assert [list(each.vectors) for each in held.of_identity(write.connection, "id-1")] == [
            ["face"]
        ]
