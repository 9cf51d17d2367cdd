"""Which crops a site keeps for training, and when they go."""

import base64
from collections import Counter

import pytest

from app.settings import DAY
from app.store import crops
from app.store.records import CropRecord
from models.sample import Box, Sighting
from tests.servers import eventually
from tests.service.site import Site, ok
from tests.service.test_verdicts import show, staged, undo
from tests.service.watching import DOOR
from tests.store.builders import files_holding

VIEWS = (b"the first view of a body", b"the second view of a body")


@pytest.fixture
def site(tmp_path, crowd, database_url):
    with staged(tmp_path, crowd, database_url=database_url, keep_crops=True) as running:
        yield running


def kept(site, person=1):
    return sorted(crop["source"] for crop in site.get(f"/identities/id-{person}/export")["crops"])


def sure(site, crowd, box=None, **fields):
    result = show(site, crowd.sighting(1, bodies=VIEWS, box=box), **fields)
    assert result["admission"]["admitted"]
    return result


def test_crops_are_asked_for_only_by_a_site_that_has_opted_in(tmp_path, crowd):
    for number, settings in enumerate([{}, {"keep_crops": True}]):
        with staged(tmp_path / str(number), crowd, **settings) as site:
            show(site, crowd.sighting(1))
            show(site, crowd.sighting(1), admit=False)
            assert [each.bodies for each in site.service.ingest.samples] == [bool(settings), False]


def test_a_sure_sighting_leaves_its_crops_and_a_stranger_none(site, crowd):
    assert show(site, crowd.sighting(400, bodies=VIEWS))["decision"] == "reject"
    sure(site, crowd)
    exported = site.get("/identities/id-1/export")["crops"]
    assert {base64.b64decode(crop["jpeg"]) for crop in exported} == set(VIEWS)
    assert site.run(site.service.database.read(crops.count)) == len(VIEWS)


@pytest.mark.parametrize(
    ("verdict", "first", "second"),
    [
        ({"verdict": "confirm"}, ["confirmed"] * 2, []),
        ({"verdict": "reassign", "identity": "badge-2"}, [], ["confirmed"] * 2),
        ({"verdict": "deny"}, [], []),
    ],
)
def test_those_of_a_mere_match_wait_for_a_verdict(site, crowd, verdict, first, second):
    visit = show(site, crowd.sighting(1, bodies=VIEWS), **DOOR, admit=False)["visit"]
    waiting = site.get("/identities/id-1/export")["crops"]
    assert [(crop["source"], crop["jpeg"]) for crop in waiting] == [("waiting", None)] * 2
    assert site.run(site.service.database.read(crops.count)) == 0

    ruling = site.post(f"/visits/{visit['id']}/verdict", **verdict)
    assert (kept(site), kept(site, 2)) == (first, second)
    ok(undo(site, ruling))
    assert kept(site) == kept(site, 2) == []


def test_a_confirmed_review_leaves_its_crops(site, crowd):
    vectors = crowd.doubtful(site, 1)["embeddings"]
    channels = site.service.mirror.pool.channels
    sighting = Sighting({c.name: c.unit(vectors[c.name]) for c in channels}, bodies=VIEWS)
    review = show(site, sighting)["admission"]["review_id"]
    assert kept(site) == ["waiting"] * 2
    site.post(f"/reviews/{review}", verdict="confirm")
    assert kept(site) == ["confirmed"] * 2


def test_sure_crops_stay_when_a_confirmation_is_undone(site, crowd):
    visit = sure(site, crowd, **DOOR)["visit"]
    ok(undo(site, site.post(f"/visits/{visit['id']}/verdict", verdict="confirm")))
    assert kept(site) == ["admitted"] * 2


@pytest.mark.parametrize("way", ["deny", "remove", "undo", "erase"])
def test_they_go_with_whatever_an_operator_takes_back(tmp_path, crowd, way):
    with staged(tmp_path, crowd, keep_crops=True) as site:
        result = sure(site, crowd, **DOOR)
        assert files_holding(tmp_path / "data", *VIEWS)
        method, path, options = {
            "deny": ("POST", f"/events/{result['event_id']}/deny", {}),
            "remove": ("DELETE", f"/exemplars/{result['admission']['exemplar_id']}", {}),
            "undo": ("DELETE", "/admissions", {"params": {"identity": "badge-1"}}),
            "erase": ("DELETE", "/identities/id-1", {}),
        }[way]
        ok(site.client.request(method, path, **options))
        assert files_holding(tmp_path / "data", *VIEWS) == []


def test_they_outlive_their_exemplar_but_not_a_denial_of_their_visit(tmp_path, crowd):
    with staged(tmp_path, crowd, keep_crops=True, max_admitted=1, match_days=0) as site:
        visit = sure(site, crowd, **DOOR)["visit"]
        sure(site, crowd, Box(1, 2, 3, 4))
        assert len(kept(site)) == 4
        site.post(f"/visits/{visit['id']}/verdict", verdict="deny")
        assert len(kept(site)) == 2


def test_a_merge_takes_them_along(site, crowd):
    sure(site, crowd)
    site.post("/identities/id-2/merge", other_id="id-1")
    assert kept(site, 2) == ["admitted"] * 2


def test_zero_days_erases_them_all(tmp_path, crowd):
    with staged(tmp_path, crowd, keep_crops=True) as site:
        sure(site, crowd)
    with Site(tmp_path, crop_days=0) as site:
        eventually(lambda: not files_holding(tmp_path / "data", *VIEWS))
        assert kept(site) == []


def test_waiting_crops_go_with_their_match(tmp_path, crowd):
    with staged(tmp_path, crowd, keep_crops=True, match_days=0.5 / DAY) as site:
        show(site, crowd.sighting(1, bodies=VIEWS), **DOOR, admit=False)
        sure(site, crowd)
        eventually(lambda: kept(site) == ["admitted"] * 2)


def test_the_bound_keeps_many_days_and_waiting_crops_take_no_room(site):
    def seen(source, *days):
        common = {"identity_id": "id-1", "event_id": "e", "source": source, "jpeg": b"j"}
        return [CropRecord(**common, captured_at=1.7e9 + day * DAY) for day in days]

    added = seen("admitted", 0, 1, 1, *[2] * 9) + seen("waiting", *[3] * 9)
    site.run(site.service.database.begin(crops.add, added, 5))
    left = site.run(site.service.database.read(crops.of_identity, "id-1"))
    assert Counter(round((crop.seen_at - 1.7e9) / DAY) for crop in left) == {0: 1, 1: 2, 2: 2, 3: 5}
