"""Periods by the camera's clock, and an undo that is held to its count."""

from tests.service.site import ok, refused

THAT_DAY = {"captured_since": "2024-03-05T00:00:00Z", "captured_until": "2024-03-06T00:00:00Z"}


def learn(site, crowd):
    site.identify(crowd.sample(1), captured_at="2024-03-05T00:00:00Z")
    site.identify(crowd.sample(2), captured_at="2024-03-06T00:00:00Z")
    site.identify(crowd.sample(3))


def test_since_goes_by_the_record_and_captured_since_by_the_camera(full_site, crowd):
    learn(full_site, crowd)
    for path in ("/admissions", "/events"):

        def listed(path=path, **period):
            return [each["identity"] for each in full_site.get(path, **period)["items"]]

        assert listed(**THAT_DAY) == ["badge-1"]
        assert listed(captured_since="2025-01-01T00:00:00Z") == ["badge-3"]
        assert listed(since="2025-01-01T00:00:00Z") == ["badge-3", "badge-2", "badge-1"]


def test_an_undo_that_would_pass_its_count_removes_nothing(full_site, crowd):
    learn(full_site, crowd)

    def undo(**query):
        return full_site.client.delete("/admissions", params=query)

    assert refused(undo(at_most=3), 422)["code"] == "no_filter"
    assert refused(undo(since=0, at_most=2), 409)["code"] == "more_than_counted"
    assert full_site.get("/admissions")["total"] == 3
    assert len(ok(undo(**THAT_DAY, at_most=1))["removed"]) == 1
    (event,) = full_site.get("/events", kind="undo")["items"]
    assert event["details"]["captured_until"] - event["details"]["captured_since"] == 86_400
