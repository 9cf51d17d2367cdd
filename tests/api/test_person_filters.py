"""`identity` narrows whatever `identity_id` does."""

import pytest

from tests.api.test_events import stream
from tests.service.site import Site, ok, refused
from tests.service.watching import PATIENT

LISTS = ("/admissions", "/events", "/reviews", "/visits")


@pytest.fixture
def site(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, **PATIENT)) as site:
        for person in (16, 17):
            sure = site.identify(crowd.sample(person), camera="door", track_id=str(person))
            assert sure["admission"]["admitted"]
            assert site.identify(crowd.doubtful(site, person))["admission"]["review_id"]
        yield site


def test_lists_and_streams_give_that_person_alone(site):
    for path in LISTS:
        found = site.get(path, identity="badge-17")["items"]
        assert {item["identity"] for item in found} == {"badge-17"}, path
    sheet = site.client.get("/events/export", params={"identity": "badge-17"}).text
    assert "badge-17" in sheet and "badge-16" not in sheet
    with stream(site.client, identity="badge-17", after=0) as events:
        assert next(events)[1]["identity"] == "badge-17"
    with stream(site.client, path="/visits/stream", identity="badge-17", after=0) as messages:
        assert next(messages)[1]["data"]["identity"] == "badge-17"


def test_undoing_one_persons_admissions_leaves_the_others(site):
    def undo(**filters):
        return site.client.delete("/admissions", params={"since": 0, **filters})

    refused(undo(identity="badge-1700"), 404)
    refused(undo(identity="badge-17", identity_id="id-16"), 422)
    assert len(ok(undo(identity="badge-17"))["removed"]) == 1
    assert [each["identity"] for each in site.get("/admissions")["items"]] == ["badge-16"]
