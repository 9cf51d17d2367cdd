import math
from contextlib import closing

import numpy as np
import pytest

from app.service.looks import share_of
from app.store.database import Database
from models.sample import Sighting
from tests.servers import Postgres, eventually
from tests.service.site import Site
from tests.service.watching import PATIENT, logged, look, visits


@pytest.fixture
def site(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, **PATIENT)) as running:
        yield running


def marginal(site, crowd, person):
    """A sample that is accepted as a first look, and not as a second."""
    identify = site.service.mirror.gallery.identify
    for noise in np.tile(np.linspace(0.6, 2, 30), 30):
        vectors = crowd.vectors(person, noise)
        first, second = (
            identify([Sighting(vectors)], target_fpir=0.01 * share_of(n))[0] for n in (1, 2)
        )
        if first.matched == f"id-{person}" and not second.accepted:
            return {"embeddings": {name: v.tolist() for name, v in vectors.items()}}
    raise AssertionError("no sample fell between the two thresholds")


def test_all_the_looks_together_keep_within_the_rate():
    assert 0.5 < math.fsum(map(share_of, range(1, 1_000_000))) < 1


def test_thresholds_rise_slowly_and_stay_finite_for_a_year_of_looks(site, crowd):
    sample = crowd.sample(1)
    rates = [0.01 * share_of(n) for n in (1, 2, 10, 1_000, 10**5, 10**8)]
    found = [site.identify(sample, admit=False, target_fpir=rate)["threshold"] for rate in rates]
    assert found == sorted(set(found)) and found[-1] < 5 * found[0]


def test_each_look_is_held_to_its_share_of_the_calls_own_rate(site, crowd):
    for number in (1, 2, 3):
        sample = crowd.sample(99)
        result = look(site, sample, per_visit=True, target_fpir=0.004)
        alone = site.identify(sample, admit=False, target_fpir=0.004 * share_of(number))
        assert (result["visit"]["looks"], result["threshold"]) == (number, alone["threshold"])


@pytest.mark.parametrize(("per_visit", "decision"), [(False, "accept"), (True, "reject")])
def test_a_marginal_later_look_names_nobodys_visit(site, crowd, per_visit, decision):
    look(site, crowd.sample(99))
    result = look(site, marginal(site, crowd, 1), per_visit=per_visit, admit=True)
    assert result["decision"] == site.get(f"/events/{result['event_id']}")["decision"] == decision
    assert (result["visit"]["decision"], result["visit"]["reason"]) == ("reject", "unknown_person")
    assert result["admission"]["reason"] == ("rejected" if per_visit else "too_weak_for_visit")

    clear = look(site, crowd.sample(1), per_visit=per_visit)
    assert clear["identity"] == clear["visit"]["identity"] == "badge-1"
    assert clear["visit"]["event_id"] == clear["event_id"]
    # The visit has its person, so there is nothing more to win by looking.
    assert look(site, marginal(site, crowd, 1), per_visit=per_visit)["decision"] == "accept"
    assert logged(site) == [("identified", "badge-1")]


def test_a_sample_that_could_name_nobody_spends_nothing(tmp_path, crowd):
    channels = {"face": {"dim": 32, "floor": 0.7}, "body": {"dim": 24, "supporting": True}}
    with crowd.enrol_in(Site(tmp_path, channels, **PATIENT)) as site:
        from_behind = {"embeddings": {"body": crowd.sample(1)["embeddings"]["body"]}}
        for _ in range(3):
            visit = look(site, from_behind)["visit"]
        assert (visit["looks"], visit["reason"]) == (0, "unusable_sample")
        assert look(site, marginal(site, crowd, 1))["visit"]["identity"] == "badge-1"


@pytest.mark.parametrize(("per_visit", "named"), [(False, "badge-2"), (True, None)])
def test_a_look_at_somebody_else_changes_and_teaches_nothing(site, crowd, per_visit, named):
    look(site, crowd.sample(1))
    result = look(site, crowd.sample(2), admit=True, per_visit=per_visit)
    assert (result["identity"], result["visit"]["identity"]) == (named, "badge-1")
    assert result["admission"]["reason"] == "other_person"
    assert look(site, crowd.doubtful(site, 2), admit=True)["admission"]["review_id"] is None
    assert look(site, crowd.sample(1), admit=True)["admission"]["admitted"]


def test_a_visit_teaches_once_even_if_it_outlasts_its_tracks_claim(tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path, track_seconds=1e-6, **PATIENT)) as site:
        outcomes = [look(site, crowd.sample(1), admit=True)["admission"] for _ in range(2)]
    assert [each["reason"] for each in outcomes] == ["admitted", "same_track"]


def test_a_slow_database_delays_the_visit_but_not_the_decision(tmp_path, crowd, database_url):
    settings = PATIENT | {"visit_wait": 0.05, "database_url": database_url}
    with (
        crowd.enrol_in(Site(tmp_path, **settings)) as site,
        closing(Database.open(database_url)) as other,
    ):
        weak = marginal(site, crowd, 1)
        with other.begin() as connection:
            connection.exec_driver_sql("UPDATE counters SET value = value")
            results = [
                look(site, sample, per_visit=True, admit=True)
                for sample in (crowd.sample(99), weak, crowd.sample(1))
            ]
        assert [each["identity"] for each in results] == [None, None, "badge-1"]
        assert [each["visit"] for each in results] == [None] * 3
        assert results[-1]["admission"]["reason"] == "unavailable"
        assert eventually(lambda: logged(site)) == [("identified", "badge-1")]
        assert visits(site)[0]["looks"] == 3


def test_a_look_during_an_outage_is_stored_afterwards(tmp_path, crowd):
    with Postgres() as server:
        settings = PATIENT | {"visit_wait": 0.05, "max_lag": 600}
        with crowd.enrol_in(Site(tmp_path, database_url=server.new_database(), **settings)) as site:
            server.kill()
            try:
                result = look(site, crowd.sample(1), per_visit=True)
            finally:
                server.start()
            assert (result["identity"], result["visit"]) == ("badge-1", None)
            assert eventually(lambda: logged(site)) == [("identified", "badge-1")]
