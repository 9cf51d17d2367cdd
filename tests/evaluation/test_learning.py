"""A stream admits, expires and evicts as the real service does."""

import tempfile
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from app.evaluation.enrichment import enrichment
from app.evaluation.learning import learning
from app.evaluation.samples import Split
from app.evaluation.site import Site
from app.gallery.types import Policy
from models.sample import unit
from tests.evaluation.packs import made_up_pack
from tests.servers import eventually
from tests.service.site import Site as Service

DAY = 86_400
EAGER = {"admission": "score", "admission_threshold": -100, "max_admitted": 3}
PACK = made_up_pack(people=60, strangers=0, queries=9, noise={"face": 0.4, "body": 0.4}, dim=48)


def visits(*seen, max_age=None):
    """Person 0's queries, each as (seconds, camera, track_id), and the gallery."""
    split = Split.of(PACK, max_age=max_age or {})
    queries = split.queries.take(slice(len(seen)))
    columns = map(np.array, zip(*seen, strict=True))
    labels = dict(zip(("seconds", "camera", "track_id"), columns, strict=True))
    return split.gallery, replace(queries, columns=queries.columns | labels)


def streamed(gallery, queries):
    """How many were admitted, and the channels that are left of each, by row."""
    site = Site(gallery, Policy(**EAGER))
    verdicts, _ = site.stream(queries, np.ones(len(queries), bool))
    assert site.gallery.summary().exemplars == len(gallery) + len(site.admitted)
    held = {int(each.id[-8:]): sorted(each.vectors) for each in site.admitted}
    bodies = site.gallery._roster.held[0, 1]
    assert bodies == 3 + sum("body" in channels for channels in held.values())
    return len(verdicts), held


def body_of(sighting):
    vectors = {name: vector.tolist() for name, vector in sighting.vectors.items()}
    return {"embeddings": vectors, "quality": sighting.quality}


def test_a_stream_leaves_what_the_service_would_hold(tmp_path):
    monday = [(0, 1, "a"), (1, 1, "a"), (2, 2, "a"), (3, 1, ""), (4, 1, "")]
    gallery, queries = visits(*monday, (DAY, 1, "b"), (DAY, 1, "b"), max_age={"body": DAY / 2})

    @contextmanager
    def serving(max_age):
        channels = {"face": {"dim": 48}, "body": {"dim": 48, "max_age": max_age}}
        with Service(tmp_path, channels, **EAGER) as service:
            yield service

    def show(service, rows):
        for row in rows:
            camera, track = (queries.columns[k][row].item() for k in ("camera", "track_id"))
            labels = {"camera": str(camera), "track_id": track or None, "captured_at": when(row)}
            yield service.identify(body_of(queries.sighting(row)) | labels)["admission"]["reason"]

    def when(row):
        return f"2020-01-01T00:00:0{row}Z"

    def held(service):
        stored = service.get(f"/identities/{ids[0]}")["exemplars"]
        admitted = [each for each in stored if each["source"] == "admitted"]
        return {int(each["captured_at"][18]): each["channels"] for each in admitted}

    with serving(DAY / 2) as service:
        own = (gallery.take(gallery.identity == name) for name in gallery.people)
        ids = [
            service.enrol(each.identity[0], *map(body_of, each.sightings()))["id"] for each in own
        ]
        service.post("/profiles/refresh")
        reasons = list(show(service, range(5)))
    # The service has only the real clock, so its night is a start with a short `max_age`.
    with serving(0.01) as service:
        eventually(lambda: all(channels == ["face"] for channels in held(service).values()))
    with serving(DAY / 2) as service:
        reasons += show(service, range(5, 7))
        served = reasons.count("admitted"), held(service)

    assert [row for row, reason in enumerate(reasons) if reason == "same_track"] == [1, 6]
    assert (
        streamed(gallery, queries) == served == (5, {3: ["face"], 4: ["face"], 5: ["body", "face"]})
    )


def test_a_track_may_admit_again_after_an_hour():
    assert list(streamed(*visits((0, 1, 7), (3599, 1, 7), (3600, 1, 7)))[1]) == [0, 2]


def test_track_minus_one_is_no_track():
    assert streamed(*visits((0, 1, -1), (0, 1, -1)))[0] == 2


def test_an_exemplar_goes_with_its_last_channel():
    stream = visits((0, 1, ""), (15, 1, ""), (30, 1, ""), max_age={"face": 20, "body": 10})
    assert streamed(*stream) == (3, {1: ["face"], 2: ["body", "face"]})


def test_a_query_is_tested_on_the_gallery_of_its_own_time():
    """Someone changes clothes, and is then seen without a face before and after those expire."""
    gallery, queries = visits((0, 1, ""), (5, 1, ""), (20, 1, ""), max_age={"body": 10})
    coat = unit(np.random.default_rng(1).normal(size=48))
    queries = replace(queries, vectors=(queries.vectors[0], np.tile(coat, (3, 1))))
    learn = np.array([True, False, False])
    queries = queries.masked(np.array([False, True]) | learn[:, None])
    verdicts, rates = Site(gallery, Policy(target_fpir=0.1, **EAGER)).stream(queries, learn)
    assert (verdicts, rates.miss) == ([True], 0.5)


def test_a_packs_clock_orders_the_stream():
    pack = made_up_pack(people=60, queries=2, noise={"face": 0.4, "body": 0.4}, dim=48)
    person = np.unique(pack.identity, return_inverse=True)[1]

    def admitted(gap):
        """Each person's two queries share a track."""
        labels = {"track_id": person, "seconds": gap * -np.arange(len(pack))}
        split = Split.of(replace(pack, labels=labels))
        return enrichment(split, Policy(**EAGER), orders=1).admissions.total

    assert admitted(gap=1) < admitted(gap=3600) == admitted(gap=DAY)


def test_no_vector_reaches_the_disk_and_no_file_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    gallery, queries = visits((0, 1, ""))
    site = Site(gallery, Policy())
    with learning(site.gallery, gallery.people, 3) as learner:
        assert learner.admit(site.identify(queries.sightings())[0], queries, 0)
        written = b"".join(path.read_bytes() for path in tmp_path.glob("*/*"))
    assert b"admitted-00000000" in written
    assert not any(matrix[0, :4].tobytes() in written for matrix in queries.vectors)
    assert list(tmp_path.iterdir()) == []
