"""Requests that say what they take to be stored, and are refused if it is not."""

import asyncio

import pytest

from tests.service.site import Site, ok, refused

DETAILS = {"name": "Night porter", "consent": "Form 7", "expires_at": "2090-06-01T15:30:00.123456Z"}


def details(site, id):
    person = site.get(f"/identities/{id}")
    return {name: person[name] for name in DETAILS}


def test_create_only_changes_nobody_who_exists(site, crowd):
    id = site.enrol("badge-17", crowd.sample(0), create_only=True, **DETAILS)["id"]
    body = {"identity": "badge-17", "name": "Cook", "samples": [crowd.sample(1)]}
    problem = refused(site.client.post("/enroll", json=body | {"create_only": True}), 409)
    assert (problem["code"], problem["other_id"]) == ("identity_taken", id)
    assert details(site, id) == DETAILS and site.get("/profiles")["exemplars"] == 1
    site.post("/enroll", **body)
    assert details(site, id)["name"] == "Cook"


def before_the_next_write(site, act):
    """Another request gets in after this one has read the person, and before it has the lock."""
    writer = site.service.enrolment.writer

    async def change(*arguments):
        del writer.change
        await asyncio.to_thread(act)
        return await writer.change(*arguments)

    writer.change = change


def test_of_two_who_create_one_identity_at_once_only_one_does(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url) as site:
        before_the_next_write(site, lambda: site.enrol("badge-17", crowd.sample(0), **DETAILS))
        body = {"identity": "badge-17", "name": "Cook", "samples": [crowd.sample(1)]}
        problem = refused(site.client.post("/enroll", json=body | {"create_only": True}), 409)
        assert details(site, problem["other_id"]) == DETAILS
        assert site.get("/profiles")["exemplars"] == site.get("/events")["total"] == 1


def test_one_who_is_taken_meanwhile_does_not_cost_the_rest_of_a_batch(full_site, crowd):
    before_the_next_write(full_site, lambda: full_site.enrol("new-101", crowd.sample(200)))
    people = [
        {"identity": identity, "create_only": True, "samples": [crowd.sample(n)]}
        for identity, n in (("badge-1", 100), ("new-101", 101), ("new-102", 102), ("new-103", 5))
    ]
    early, late, stored, twin = full_site.post("/enroll/batch", people=people)["responses"]
    assert early["error"]["code"] == late["error"]["code"] == "identity_taken"
    assert stored["created"] and stored["warnings"] == []
    assert [warning["other_identity"] for warning in twin["warnings"]] == ["badge-5"]
    assert full_site.identify(crowd.sample(101))["decision"] == "reject"


def test_samples_added_by_id_follow_the_person_and_not_the_identity(site, crowd):
    id = site.enrol("badge-17", crowd.sample(0), **DETAILS)["id"]

    def hand_the_badge_on():
        ok(site.client.patch(f"/identities/{id}", json={"identity": "badge-18"}))
        site.enrol("badge-17", crowd.sample(1))

    before_the_next_write(site, hand_the_badge_on)
    reply = site.post(f"/identities/{id}/exemplars", samples=[crowd.sample(0)])
    assert (reply["id"], reply["created"], details(site, id)) == (id, False, DETAILS)
    counts = {p["identity"]: p["counts"]["enrolled"] for p in site.get("/identities")["items"]}
    assert counts == {"badge-17": 1, "badge-18": 2}


def test_samples_added_by_id_bring_nobody_back(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url) as site:
        path = f"/identities/{site.enrol('badge-17', crowd.sample(0))['id']}"
        before_the_next_write(site, lambda: ok(site.client.delete(path)))
        for _ in ("erased meanwhile", "erased before"):
            reply = site.client.post(f"{path}/exemplars", json={"samples": [crowd.sample(0)]})
            assert refused(reply, 404)["code"] == "identity_not_found"
        assert site.get("/identities")["total"] == 0


@pytest.mark.parametrize(
    ("field", "theirs", "mine"),
    [
        ("name", "Day porter", "Cook"),
        ("consent", None, "Form 8"),
        ("expires_at", "2091-01-01T00:00:00Z", None),
    ],
)
def test_an_edit_is_refused_if_what_it_read_has_changed(site, crowd, field, theirs, mine):
    id = site.enrol("badge-17", crowd.sample(0), **DETAILS)["id"]

    def edit(value):
        return site.client.patch(f"/identities/{id}", json={field: value, "was": DETAILS})

    ok(edit(theirs))
    ok(edit(theirs))  # as when the first reply was lost
    problem = refused(edit(mine), 409)
    assert (problem["code"], problem["fields"]) == ("changed_meanwhile", [field])
    assert details(site, id) == DETAILS | {field: theirs}


def test_a_merge_gives_what_its_preview_showed_or_nothing(site, crowd):
    longest = "x" * 2_000
    kept = site.enrol("badge-17", crowd.sample(0), consent=longest)["id"]
    other = site.enrol("copy", crowd.sample(0), **DETAILS)["id"]
    path = f"/identities/{kept}/merge"
    preview = site.get(path, other_id=other)
    shown = {name: preview[name] for name in DETAILS}
    assert shown == DETAILS | {"consent": f"{longest}\n\nForm 7"}

    ok(site.client.patch(f"/identities/{other}", json={"expires_at": "2080-01-01T00:00:00Z"}))
    problem = refused(site.client.post(path, json={"other_id": other, "expected": shown}), 409)
    assert problem["fields"] == ["expires_at"] and site.get("/identities")["total"] == 2

    shown["expires_at"] = "2080-01-01T00:00:00Z"
    site.post(path, other_id=other, expected=shown)
    assert details(site, kept) == shown
    ok(site.client.patch(f"/identities/{kept}", json={"consent": "Form 9", "was": shown}))


def test_a_merge_does_not_repeat_a_note_that_both_have(site, crowd):
    kept, other = (site.enrol(name, crowd.sample(0), **DETAILS)["id"] for name in "ab")
    assert site.post(f"/identities/{kept}/merge", other_id=other)["consent"] == "Form 7"
