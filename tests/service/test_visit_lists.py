"""Searching visits, each person's last, and their counts."""

import pytest

from tests.service.site import Site, ok, refused
from tests.service.watching import NOON, PATIENT, look, times, visits

HOUR = 3_600


@pytest.fixture
def day(tmp_path, crowd, database_url):
    with crowd.enrol_in(Site(tmp_path, database_url=database_url, **PATIENT)) as site:
        ok(site.client.patch("/identities/id-1", json={"name": "Café Løft"}))
        passes = [(1, 0, "door"), (2, 1, "door"), (99, 2, "door"), (1, 2 * HOUR - 1, "yard")]
        for track, (person, at, camera) in enumerate(passes):
            look(site, crowd.sample(person), at=at, camera=camera, track_id=track)
        yield site


def seen(site, **filters):
    return [(visit["identity"], visit["camera"]) for visit in visits(site, **filters)]


def test_a_search_and_each_persons_last_visit_go_with_the_other_filters(day):
    assert seen(day, q="LOFT cafe") == [("badge-1", "yard"), ("badge-1", "door")]
    assert seen(day, latest=True) == [("badge-1", "yard"), ("badge-2", "door")]
    assert seen(day, latest=True, until=NOON + HOUR) == [("badge-2", "door"), ("badge-1", "door")]
    assert seen(day, latest=True, q="café", camera="door") == [("badge-1", "door")]
    assert seen(day, q="%") == []
    assert day.get("/visits", latest=True, limit=1)["total"] == 2


def test_counts_cover_every_step_by_capture_time(day):
    period = {"since": NOON, "until": NOON + 2.5 * HOUR}
    counts = day.get("/visits/counts", **period)["items"]
    found = [(*times(each, "since"), each["accepted"], each["rejected"]) for each in counts]
    assert found == [(0, 2, 1), (HOUR, 1, 0), (2 * HOUR, 0, 0)]
    (own,) = day.get("/visits/counts", **period, step=86_400, identity="badge-1")["items"]
    assert (own["accepted"], own["rejected"]) == (2, 0)
    for wrong in ({"since": NOON}, period | {"step": 1}, period | {"until": NOON}):
        assert "until" in refused(day.client.get("/visits/counts", params=wrong), 422)["detail"]
