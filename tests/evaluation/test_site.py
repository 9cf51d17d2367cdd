"""The evaluation's figures must be those of the service's own gallery."""

from dataclasses import replace

import numpy as np
import pytest

from app.evaluation.enrichment import badge_study, enrichment
from app.evaluation.fusion import EQUAL, PAPER, Fusion
from app.evaluation.metrics import search
from app.evaluation.samples import Split
from app.evaluation.site import Site, named
from app.gallery.types import Policy
from tests.evaluation.packs import made_up_pack

EAGER = Policy(target_fpir=0.5, admission="score", admission_threshold=-100)


@pytest.fixture(scope="module")
def split():
    return Split.of(made_up_pack(people=60, queries=2, noise={"face": 0.6, "body": 0.7}, dim=48))


@pytest.mark.parametrize("method", ["paper", "default"])
def test_scores_equal_the_gallerys(split, method):
    decisions = Site(split.gallery, Policy(method)).identify(split.queries.sightings())
    searches = search(Fusion(method)(split.gallery).people, split)
    assert searches.best == pytest.approx([d.score for d in decisions], rel=1e-3, abs=1e-2)


def test_without_calibration_equal_weights_are_the_mean_z_score(split):
    cosines = split.gallery.cosines(split.gallery)
    impostors = cosines[split.gallery.identity[:, None] != split.gallery.identity].astype(float)
    z = (split.queries.cosines(split.gallery) - impostors.mean(axis=0)) / impostors.std(axis=0)
    matcher = replace(EQUAL, calibrated=False)(split.gallery)
    assert matcher.pairs(split.queries) == pytest.approx(z.mean(axis=2), abs=1e-3)


def test_a_shuffle_deals_the_same_weights_to_others(split):
    own, dealt = (
        replace(PAPER, shuffle=seed).fit(split.gallery)[1].profiles.weights for seed in (None, 0)
    )
    assert np.array_equal(np.sort(own, axis=0), np.sort(dealt, axis=0))
    assert not np.array_equal(own, dealt)


def test_rates_count_the_gallerys_decisions(split):
    site = Site(split.gallery, Policy(target_fpir=0.3))
    decisions = site.identify(split.queries.sightings())
    given = np.array([named(d) if d.accepted else "" for d in decisions])
    rates = site.rates(split.queries)
    assert 0 < rates.fpir == pytest.approx((given != "")[~split.mated].mean())
    assert rates.miss == pytest.approx((given != split.queries.identity)[split.mated].mean())


def test_looking_ahead_admits_what_single_searches_would(split, monkeypatch):
    streamed = split.queries.take(np.arange(0, len(split.queries), 5))
    policy = Policy(admission="score")
    learn = np.ones(len(streamed), bool)
    batched, _ = Site(split.gallery, policy).stream(streamed, learn)
    monkeypatch.setattr("app.evaluation.site.LOOK_AHEAD", 1)
    assert batched == Site(split.gallery, policy).stream(streamed, learn)[0]
    assert 0 < len(batched) < len(streamed)


def test_the_cap_evicts_the_oldest(split):
    site = Site(split.gallery, replace(EAGER, max_admitted=1))
    assert site.stream(split.queries.take(np.arange(2)), np.ones(2, bool))[0] == [True, True]
    assert site.gallery.summary().exemplars == len(split.gallery) + 1
    assert np.array_equal(site.admitted[0].vectors["face"], split.queries.vectors[0][1])


def test_admitted_strangers_count_as_wrong(split):
    eager, static = (enrichment(split, p, orders=1) for p in (EAGER, Policy(admission="off")))
    assert 0 < eager.admissions.wrong < eager.admissions.total
    assert static.admissions.total == 0


def test_sightings_teach_a_badge_gallery_its_bodies():
    pack = made_up_pack(people=40, queries=5, noise={"face": 0.4, "body": 0.4}, dim=64)
    study = badge_study(Split.of(pack), "face", Policy(), orders=1)
    assert study.hidden_before.miss.mean == 1
    assert study.hidden_matched.mean > 0
    assert study.colleagues_accepted < study.colleagues / 4
