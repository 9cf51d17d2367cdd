from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from tests.api.test_events import stream
from tests.servers import eventually
from tests.service.site import Site, ok, refused
from tests.service.watching import (
    DOOR,
    NOON,
    PATIENT,
    as_told,
    logged,
    look,
    report,
    times,
    track,
    visits,
)
from tests.store.builders import files_holding


@pytest.fixture
def site(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url, **PATIENT)) as running:
        yield running


def test_a_visit_from_its_first_look_to_its_end(site, crowd):
    ok(site.client.patch("/identities/id-1", json={"metadata": {"door": 3}, "name": "a\u2028b"}))
    with stream(site.client, path="/visits/stream") as messages:
        first = look(site, crowd.sample(1), at=1)
        _, identified = next(messages)
        look(site, crowd.sample(1), at=2)
        for _ in range(2):
            report(site, track(0, 3))
            report(site, track(0, 5, ended=True))
        report(site, track(9, 9, ended=True))
        (_, ended), (_, another) = islice(messages, 2)

    assert (identified["type"], ended["type"]) == ("visit.identified", "visit.ended")
    assert identified["data"] == first["visit"] | {"metadata": {"door": 3}}
    assert (first["visit"]["name"], first["visit"]["event_id"]) == ("a\u2028b", first["event_id"])
    assert as_told(visits(site)) == [another["data"], ended["data"]]
    visit = site.get(f"/visits/{first['visit']['id']}")
    assert times(visit, "started_at", "identified_at", "ended_at") == [0, 1, 5]
    assert (visit["decision"], visit["identity"], visit["looks"]) == ("accept", "badge-1", 2)
    assert (another["data"]["decision"], another["data"]["reason"]) == ("reject", None)


def test_only_a_call_with_camera_and_track_has_a_visit(full_site, crowd):
    for options in ({}, {"camera": "door"}, {"track_id": "7"}):
        assert full_site.identify(crowd.sample(1), **options)["visit"] is None
        asked = crowd.sample(1) | options | {"per_visit": True}
        assert "track_id" in refused(full_site.client.post("/identify", json=asked), 422)["detail"]
    assert visits(full_site) == []


def test_a_strangers_visit_does_not_say_whom_they_resembled(site, crowd):
    result = look(site, crowd.sample(99))
    report(site, track(ended=True))
    assert result["candidates"] and logged(site) == [("ended", None)]
    assert "id-" not in str(visits(site)).replace("environment-admin", "")


def test_replicas_and_restarts_share_a_visit(tmp_path, crowd, database_url):
    def replica():
        return Site(tmp_path, database_url=database_url, **PATIENT)

    samples = [crowd.sample(1) for _ in range(24)]
    with crowd.enrol_in(replica()) as one, replica() as two, ThreadPoolExecutor(8) as threads:
        seen = list(threads.map(look, [one, two] * 12, samples))
    with replica() as again:
        batch = again.post("/identify/batch", queries=[crowd.sample(1) | DOOR] * 2)
        seen += [response["results"][0] for response in batch["responses"]]
        assert logged(again) == [("identified", "badge-1")]
    assert len({result["visit"]["id"] for result in seen}) == 1
    assert seen[-1]["visit"]["looks"] == 26


def test_a_stream_resumes_on_another_replica_with_the_same_ids(site, tmp_path, crowd, database_url):
    camera = 'l\'entrée "🚪" %'
    for person in range(3):
        look(site, crowd.sample(person), camera=camera, track_id=person)
        look(site, crowd.sample(person), track_id=person)
    with stream(site.client, path="/visits/stream", after=0, camera=camera) as messages:
        sent = list(islice(messages, 3))
    assert [message["data"]["camera"] for _, message in sent] == [camera] * 3
    with (
        Site(tmp_path, database_url=database_url) as other,
        stream(other.client, sent[0][0], path="/visits/stream", camera=camera) as messages,
    ):
        assert list(islice(messages, 2)) == sent[1:]


def test_the_list_is_filtered_and_paged(site, crowd):
    sent = [(1, "door", 30), (99, "door", 10), (1, "yard", 20)]
    ids = [
        look(site, crowd.sample(person), at, camera=camera, track_id=at)["visit"]["id"]
        for person, camera, at in sent
    ]

    def found(**filters):
        return [ids.index(visit["id"]) for visit in visits(site, **filters)]

    assert found() == [0, 2, 1]
    assert found(decision="reject") == found(reason="unknown_person") == found(track_id=10) == [1]
    assert found(camera="door", decision="accept") == [0]
    assert found(identity_id="id-1", limit=1, offset=1) == [2]
    assert found(since=NOON + 20, until=NOON + 30) == [2]
    assert site.get("/visits", limit=1)["total"] == 3
    assert refused(site.client.get("/visits/absent"), 404)["code"] == "visit_not_found"


def test_a_repeat_of_an_old_end_leaves_the_next_visit_of_that_track_id_open(site):
    report(site, track(0, 5, ended=True))
    report(site, track(6, 7))
    report(site, track(0, 4), track(0, 5, ended=True))
    assert [visit["ended_at"] is None for visit in visits(site)] == [True, False]
    assert logged(site) == [("ended", None)]


def test_a_look_that_its_tracks_end_overtook_still_joins_it(site, crowd):
    report(site, track(0, 5, ended=True))
    assert look(site, crowd.sample(1), at=4)["visit"]["identity"] == "badge-1"
    assert len(visits(site)) == 1
    assert look(site, crowd.sample(2), at=6)["visit"]["identity"] == "badge-2"


UNSWEPT = {"visit_wait": 60, "event_days": 36_500, "sweep_seconds": 3_600}


class Clock:
    """Time stands still but for `wait`, so a busy machine cannot make a visit lapse."""

    def __init__(self, monkeypatch):
        self.now = NOON
        for module in ("visits", "cameras", "looks"):
            monkeypatch.setattr(f"app.service.{module}.time", self)

    def time(self):
        return self.now

    def wait(self, site, seconds):
        for _ in range(seconds):
            self.now += 1
            site.run(site.service.visits.end_lapsed())


def test_a_silent_visit_ends_at_its_last_sighting(tmp_path, crowd, database_url, monkeypatch):
    clock = Clock(monkeypatch)
    settings = UNSWEPT | {"visit_seconds": 5, "database_url": database_url}
    with crowd.enrol_in(Site(tmp_path, **settings)) as site:
        first = look(site, crowd.sample(1), at=3)["visit"]
        clock.wait(site, 4)
        assert visits(site)[0]["ended_at"] is None
        clock.wait(site, 4)
        assert times(visits(site)[0], "ended_at") == [3]
        # Its watcher was cut off, and tells of the end only now.
        report(site, track(1, 4, ended=True))
        (visit,) = visits(site)
        assert times(visit, "started_at", "ended_at") == [1, 4]
        assert logged(site) == [("identified", "badge-1"), ("ended", "badge-1")]
        assert look(site, crowd.sample(2), at=60)["visit"]["id"] != first["id"]


def test_after_the_service_was_down_watchers_get_time_to_report(tmp_path, crowd, monkeypatch):
    clock = Clock(monkeypatch)
    with crowd.enrol_in(Site(tmp_path, **UNSWEPT)) as site:
        report(site, track(id="stays"), track(id="left"), track(id="reused"))
        before = look(site, crowd.sample(1))["visit"]
    clock.now += 600
    with Site(tmp_path, **UNSWEPT) as site:
        clock.wait(site, 25)
        assert logged(site) == [("identified", "badge-1")]
        # Track 7 had no watcher to vouch for it, so by now it is somebody else.
        assert look(site, crowd.sample(2), at=625)["visit"]["id"] != before["id"]
        report(site, track(0, 625, id="stays"), track(620, 625, id="reused"))
        clock.wait(site, 10)
        found = [(each["track_id"], each["ended_at"] is not None) for each in visits(site)]
    assert sorted(found) == [
        ("7", False),
        ("7", True),
        ("left", True),
        ("reused", False),
        ("reused", True),
        ("stays", False),
    ]


def test_visits_expire_like_events_with_their_messages(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url, **PATIENT) as site:
        report(site, track(ended=True), track(id="going on"))
    with Site(tmp_path, database_url=database_url, event_days=1e-9, **PATIENT) as site:
        eventually(lambda: [visit["track_id"] for visit in visits(site)] == ["going on"])
        assert logged(site) == []


def test_visits_follow_renames_merges_and_erasure(site, crowd):
    id = site.enrol("someone-to-erase", *(crowd.sample(70) for _ in range(3)))["id"]
    look(site, crowd.sample(2))
    ok(site.client.patch("/identities/id-2", json={"identity": "renamed"}))
    assert visits(site)[0]["identity"] == "renamed"
    site.post(f"/identities/{id}/merge", other_id="id-2")
    assert logged(site, identity_id=id) == [("identified", "someone-to-erase")]
    assert site.get(f"/identities/{id}/export")["visits"] == as_told(visits(site)) != []

    ok(site.client.delete(f"/identities/{id}"))
    assert (visits(site), logged(site)) == ([], [])
    assert files_holding(site.settings.data, b"someone-to-erase") == []
    report(site, track(ended=True))
    assert logged(site) == [("ended", None)]


def test_erasures_beside_looks_leave_no_visit_of_the_erased(site, crowd):
    samples = [crowd.sample(person) for person in range(10)]

    def work(job):
        person, step = divmod(job, 6)
        if step == 3:
            return ok(site.client.delete(f"/identities/id-{person}"))
        return look(site, samples[person], track_id=job)

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(60)))
    erased = {f"id-{person}" for person in range(10)}
    assert not erased & {visit["identity_id"] for visit in visits(site, limit=100)}


def test_denying_an_admission_takes_the_visit_from_its_person(site, crowd):
    result = look(site, crowd.sample(1), admit=True)
    site.post(f"/events/{result['event_id']}/deny")
    (visit,) = visits(site, verdict="deny")
    assert (visit["decision"], visit["identity"]) == ("reject", None)
    assert look(site, crowd.sample(1), per_visit=True)["decision"] == "reject"
    assert logged(site, identity_id="id-1") == [("identified", "badge-1"), ("corrected", None)]
    ok(site.client.delete("/identities/id-1"))
    assert logged(site) == [("corrected", None)]


@pytest.mark.parametrize(
    ("then_seen", "verdict", "person", "corrected"),
    [
        (1, {"verdict": "confirm"}, "badge-1", []),
        (1, {"verdict": "reassign", "identity": "badge-5"}, "badge-5", [("corrected", "badge-5")]),
        (1, {"verdict": "deny"}, None, [("corrected", None)]),
        (2, {"verdict": "deny"}, "badge-2", []),
        (99, {"verdict": "confirm"}, "badge-1", [("corrected", "badge-1")]),
        (99, {"verdict": "deny"}, None, []),
    ],
)
def test_a_verdict_is_a_message_only_if_it_changes_who_it_was(
    tmp_path, crowd, then_seen, verdict, person, corrected
):
    with crowd.enrol_in(Site(tmp_path, **PATIENT)) as site:
        report(site, track(-9, -8, ended=True))
        doubtful = crowd.doubtful(site, 1)
        while site.identify(doubtful, admit=False)["decision"] == "accept":
            doubtful = crowd.doubtful(site, 1)
        review_id = look(site, doubtful, admit=True)["admission"]["review_id"]
        look(site, crowd.sample(then_seen))
        report(site, track(ended=True), track(8, 9))
        before = logged(site)
        site.post(f"/reviews/{review_id}", **verdict)
        assert [visit["identity"] for visit in visits(site)] == [None, person, None]
        assert logged(site) == before + corrected
