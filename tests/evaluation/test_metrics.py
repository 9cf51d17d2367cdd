import numpy as np
import pytest

from app.evaluation import retrieval
from app.evaluation.baselines import channel_alone
from app.evaluation.metrics import Searches, Spread, search, true_accept_rate
from app.evaluation.samples import Split
from tests.evaluation.packs import made_up_pack


def searches(strangers, mates, right):
    mated = np.arange(len(strangers) + len(mates)) >= len(strangers)
    correct = np.concatenate([np.zeros(len(strangers)), right]).astype(bool)
    return Searches(np.concatenate([strangers, mates]), correct, mated)


def test_a_hit_ranks_first_and_reaches_the_threshold():
    found = searches(np.arange(250.0), [248, 247.9, 300, 300], [True, True, True, False])
    assert found.threshold() == 248
    assert found.fnir() == 0.5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_strangers_who_tie_at_the_threshold_are_not_all_let_in(dtype):
    found = searches(np.ones(250, dtype), np.array([1, 1, 1, 2], dtype), [True] * 4)
    assert found.fnir() == 0.75


def test_few_strangers_give_their_highest_score_and_none_give_no_figure():
    assert searches([1.0, 3.0], [2.0], [True]).threshold() == 3
    assert np.isnan(searches([], [2.0], [True]).fnir())


def test_the_spread_is_the_sample_deviation_of_what_was_measured():
    assert Spread.of([1, np.nan, 3]) == Spread(2, pytest.approx(2**0.5))


def test_rates_in_blocks_equal_those_of_the_whole_matrix(monkeypatch):
    monkeypatch.setattr(retrieval, "BLOCK_SCORES", 1000)
    pack = made_up_pack()
    pack.embeddings["face"][::7] = np.nan
    split = Split.of(pack)
    scorer = channel_alone(0)(split.gallery).pairs
    scores = np.nan_to_num(scorer(split.queries), nan=-9)
    same = split.queries.identity[:, None] == split.gallery.identity

    impostors = np.sort(scores[~same])[::-1]
    expected = (scores[same] > impostors[len(impostors) // 100]).mean()
    assert true_accept_rate(scorer, split) == pytest.approx(expected)
    first = np.take_along_axis(same, scores.argmax(axis=1)[:, None], axis=1)[:, 0]
    assert np.array_equal(search(scorer, split).right, first & split.queries.present[:, 0])


def test_trials_follow_the_papers_seeded_draws():
    split = Split.of(made_up_pack(people=11))
    rng = np.random.default_rng(0)
    for trial in split.trials(3):
        kept = rng.permutation(sorted(set(split.gallery.identity)))[:8]
        assert trial.gallery.people.tolist() == sorted(kept)
        assert trial.mated.sum() == 8 * 4
