import numpy as np
import pytest
from scipy.special import ndtr

from app.fusion.curves import DEVIATES, deviate_of, of_strangers, refine, score_at
from app.fusion.samples import People, Samples
from app.fusion.tails import NORMAL_MEAN, NORMAL_STD, Tails
from app.fusion.threshold import Thresholds, loosened, rarity_of


@pytest.mark.parametrize("count", [19, 20, 21, 31, 41, 100])
def test_the_tail_is_what_lies_above_the_interpolated_quantile(count):
    scores = np.random.default_rng(count).normal(size=count)
    tails = Tails.of(np.r_[scores, [-np.inf] * 7][None])
    tail = scores[scores > np.quantile(scores, 0.9) + 1e-12]
    assert tails.count[0] == (count if count >= 20 else 0)
    assert (tails.mean[0], tails.std[0]) == pytest.approx((tail.mean(), tail.std()))


@pytest.mark.parametrize("columns", [1, 40])
@pytest.mark.parametrize("combine", [np.add, np.maximum])
def test_pooling_reduces_each_identitys_rows(columns, combine):
    rng = np.random.default_rng(0)
    people = People.group(Samples.empty([2], 50), rng.integers(0, 12, 50))
    values = rng.normal(size=(50, columns))
    expected = [combine.reduce(values[span]) for span in people.spans()]
    assert np.allclose(people.pool(combine, values), expected)


def test_a_refined_curve_makes_a_heavy_tail_as_rare_as_a_normal_one():
    scores = np.random.default_rng(0).standard_t(4, size=200_000) / 20
    deviates = deviate_of(refine(DEVIATES, scores, len(scores), 1), scores)
    assert (scores > 3.5 * scores.std()).mean() > 5 * ndtr(-3.5)
    assert (deviates > 3.5).mean() == pytest.approx(ndtr(-3.5), rel=0.2)


def test_scores_count_by_their_evidence():
    scores = 1 + 2 * np.random.default_rng(0).normal(size=5000)
    levels = [score_at(refine(DEVIATES, scores, n, 10), 3) for n in (0, 2, 5, 5000)]
    assert levels == sorted(set(levels))
    assert (levels[0], levels[-1]) == pytest.approx((3, 7), abs=0.4)


def test_a_cluster_far_out_is_no_strangers_but_a_high_crowd_is():
    strangers = np.random.default_rng(0).normal(size=90)
    kept = of_strangers(DEVIATES, np.r_[strangers, [8.5, 9, 9, 10, 11]], 95, 3)
    assert kept.tolist() == [True] * 90 + [False] * 5
    assert of_strangers(DEVIATES, 4 + 2 * strangers, 90, 3).all()


@pytest.mark.parametrize("people", [1, 5, 1000, 1_000_000])
@pytest.mark.parametrize("fpir", [0.2, 0.01, 1e-5])
def test_the_threshold_is_that_of_the_best_of_so_many_normals(people, fpir):
    threshold = Thresholds(np.tile(DEVIATES, (2, 1)), None, 0, 0).at(fpir, people, np.zeros(1))
    each = ndtr(-(NORMAL_MEAN + NORMAL_STD * threshold))
    assert -np.expm1(people * np.log1p(-each)) == pytest.approx(fpir, rel=1e-6)
    assert ndtr(-rarity_of(np.array([threshold]), people)) == pytest.approx(fpir, rel=1e-6)


def test_a_loosened_curve_lets_in_that_many_times_more():
    assert ndtr(-score_at(loosened(DEVIATES, 1.4), 3)) == pytest.approx(1.4 * ndtr(-3), rel=0.01)
