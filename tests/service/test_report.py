"""The site report, whose estimates are set against what the test knows to be true."""

import time

import pytest

from app.evaluation.pack import load_pack
from app.evaluation.samples import Split
from benchmarks import report_coverage as coverage
from dprime_client.contract.common import Box
from tests.service.crowd import ENROLLED
from tests.service.site import Site, StagedIngest, ok, refused
from tests.service.watching import PATIENT, visits
from tests.shared import shared_data

NOISES = (0.35, 0.9, 1.3, 1.7)
"""From a view that always matches to one that seldom does."""


def send(site, samples, **options):
    queries = [{"admit": False, **sample, **options} for sample in samples]
    replies = site.post("/identify/batch", queries=queries)["responses"]
    return [reply["results"][0] for reply in replies]


def holds(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


@pytest.mark.parametrize("strangers", [0, 240])
def test_the_interval_holds_the_misses_however_many_strangers_come(full_site, crowd, strangers):
    come = [(person, noise) for noise in NOISES for person in range(ENROLLED)]
    results = send(full_site, [crowd.sample(*each) for each in come])
    missed = sum(r["id"] != f"id-{person}" for r, (person, _) in zip(results, come, strict=True))
    others = [crowd.sample(100 + n, NOISES[n % 4]) for n in range(strangers)]
    let_in = sum(result["decision"] == "accept" for result in others and send(full_site, others))

    report = full_site.get("/report")
    assert 0.1 < missed / len(come) < 0.5
    assert holds(report["misses"], missed) and holds(report["false_accepts"], let_in)
    assert holds(report["miss_rate"], missed / len(come))
    assert report["miss_rate"]["high"] - report["miss_rate"]["low"] < 0.25
    assert report["step"]["code"] == "add_photos"


def test_a_bad_photo_is_singled_out_until_it_is_renewed_or_erased(full_site, crowd):
    for identity, face in (("porter", 300), ("cook", 301)):
        full_site.enrol(identity, crowd.sample(face) | {"quality": {"face": 0.2}})
    send(full_site, [crowd.sample(person) for person in [*range(ENROLLED), 200, 201] * 4])
    report = full_site.get("/report")
    assert {(p["identity"], p["reason"], p["weakly_enrolled"]) for p in report["people"]} == {
        ("porter", "never_recognised", True),
        ("cook", "never_recognised", True),
    }
    assert report["step"]["code"] == "renew_photos"

    full_site.enrol("porter", crowd.sample(200))
    [cook] = full_site.get("/report")["people"]
    assert cook["identity"] == "cook"
    ok(full_site.client.delete(f"/identities/{cook['id']}"))
    assert full_site.get("/report")["people"] == []


def test_one_clear_photo_is_not_weakly_enrolled(site, crowd):
    site.enrol("clear", crowd.sample(1) | {"quality": {"face": 0.8}})
    site.enrol("blurred", *(crowd.sample(2) | {"quality": {"face": 0.2}} for _ in range(3)))
    listed = site.get("/identities", cautions=True)["items"]
    assert {p["identity"]: [c["code"] for c in p["cautions"]] for p in listed} == {
        "clear": [],
        "blurred": ["weakly_enrolled"],
    }


def test_each_camera_is_told_what_is_wrong_with_its_faces(tmp_path, crowd):
    views = {"door": (0.9, 90, 0.35), "far": (0.1, 18, 1.6), "misty": (0.1, 90, 0.35)}
    with crowd.enrol_in(Site(tmp_path, ingest=StagedIngest())) as site:
        for camera, (quality, width, noise) in views.items():
            for person in range(30):
                face = {"quality": {"face": quality}, "face_box": Box(0, 0, width, width)}
                sighting = crowd.sighting(person, **face)
                sighting.vectors.update(crowd.vectors(person, noise))
                site.service.ingest.scenes[b"photo"] = [sighting]
                fields = {"camera": camera, "admit": False}
                ok(site.client.post("/identify", data=fields, files={"file": b"photo"}))
        backs = [{"embeddings": {"body": crowd.vectors(n)["body"].tolist()}} for n in range(30)]
        send(site, backs, camera="stairs")
        report = site.get("/report")
    assert {c["camera"]: (c["problems"], c["face_width"]) for c in report["cameras"]} == {
        "door": ([], 90),
        "far": (["small_faces"], 18),
        "misty": (["blurred_faces"], 90),
        "stairs": (["few_faces"], None),
    }
    assert (report["step"]["code"], report["step"]["camera"]) == ("small_faces", "far")


def test_a_track_counts_once_and_so_does_its_verdict(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url, **PATIENT)) as site:
        for person in range(12):
            for noise in (9, 0.35, 0.35):
                send(site, [crowd.sample(person, noise)], camera="door", track_id=person)
        send(site, [crowd.sample(99)], camera="door", track_id=99)
        send(site, [crowd.sample(1), crowd.sample(99)], trial=True)

        def counts(**period):
            report = site.get("/report", **period)
            names = "sightings", "visits", "recognised", "ruled_misses", "ruled_wrong"
            return [report[name] for name in names]

        assert counts() == [37, 13, 12, 0, 0]
        unnamed, named = (f"/visits/{each['id']}/verdict" for each in visits(site)[:2])
        site.post(unnamed, verdict="reassign", identity="badge-20")
        denial = site.post(named, verdict="deny")
        assert counts() == [37, 13, 12, 1, 1]
        assert site.get("/report")["misses"]["low"] >= 1
        ok(site.client.delete(f"/verdicts/{denial['id']}"))
        assert counts() == [37, 13, 12, 1, 0]
        assert counts(until=time.time() - 3_600) == [0] * 5
        refused(site.client.get("/report", params={"since": 2, "until": 1}), 422)


def test_a_long_period_is_cut_to_its_newest_sightings(full_site, crowd, monkeypatch):
    monkeypatch.setattr("app.service.report.MOST_SIGHTINGS", 5)
    send(full_site, [crowd.sample(99)] * 3)
    assert not full_site.get("/report")["truncated"]
    send(full_site, [crowd.sample(1)] * 5)
    report = full_site.get("/report")
    assert (report["truncated"], report["sightings"], report["recognised"]) == (True, 5, 5)


def test_with_little_to_go_by_it_estimates_nothing(site, crowd):
    assert site.get("/report")["step"]["code"] == "enrol_people"
    site.enrol("badge-1", crowd.sample(1))
    send(site, [crowd.sample(1) for _ in range(50)])
    report = site.get("/report")
    assert (report["miss_rate"], report["step"]["code"]) == (None, "await_visits")


def test_on_the_site_pack_it_holds_the_truth_and_finds_the_bad_photos():
    split = Split.of(load_pack(shared_data("packs/site.npz")))
    seen = coverage.stream(split, "site", share=1, seed=1)
    for form in (seen, coverage.as_visits(seen)):
        report, (miss_rate, false_accepts) = coverage.report_on(form), coverage.true_errors(form)
        assert coverage.holds(report.miss_rate, miss_rate)
        assert coverage.holds(report.false_accepts, false_accepts)
        listed = {person.id for person in report.people}
        assert {who for who, how in seen.spoilt.items() if "worst" not in how} <= listed
        assert len(listed - seen.spoilt.keys()) <= 3
