import numpy as np
import pytest

from app.evaluation.fusion import PAPER
from app.evaluation.samples import Split
from app.evaluation.separability import APPROACHES, MEASURES, discriminant, logistic
from tests.evaluation.packs import made_up_pack

FITTED = [name for name in APPROACHES if name != "equal weights"]


def profiles(method, pack):
    return method.fit(Split.of(pack).gallery)[1].profiles


@pytest.mark.parametrize(
    ("name", "value"),
    [("genuine mean", 0.6), ("genuine − impostor mean", 0.35), ("AUC", 7 / 8), ("1 − EER", 0.75)],
)
def test_the_measures_by_hand(name, value):
    genuine, impostor = np.array([0.8, 0.4]), np.array([0.0, 0.2, 0.3, 0.5])
    assert MEASURES[name](genuine, impostor) == pytest.approx(value)


@pytest.mark.parametrize("classifier", [discriminant, logistic])
def test_a_classifier_finds_the_gap_over_the_variance(classifier):
    rng = np.random.default_rng(0)
    genuine, impostor = (rng.normal(mean, [1, 2], (n, 2)) for mean, n in ((1, 5000), (0, 20000)))
    assert classifier(genuine, impostor) == pytest.approx([1, 0.25], abs=0.07)


@pytest.mark.parametrize("name", FITTED)
def test_each_person_leans_on_the_channel_that_sets_them_apart(name):
    pack = made_up_pack(exemplars=6, noise={"face": 0.6, "body": 0.6})
    weak_body = pack.identity < "badge-015"
    for channel, rows in (("body", weak_body), ("face", ~weak_body)):
        pack.embeddings[channel][rows] = np.random.default_rng(1).normal(size=(rows.sum(), 24))
    weights = profiles(APPROACHES[name], pack).weights
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights.argmax(axis=1).tolist() == [0] * 15 + [1] * 15


@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_takes_the_mean_and_variance_of_dprime(name):
    mine, usual = (profiles(each, made_up_pack()).dprime for each in (APPROACHES[name], PAPER))
    assert (mine.mean(), mine.std()) == pytest.approx((usual.mean(), usual.std()), abs=1e-4)
    assert not np.allclose(mine, usual, atol=0.01)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", FITTED)
def test_single_exemplars_and_a_missing_channel_leave_equal_weights(name):
    pack = made_up_pack(exemplars=1)
    pack.embeddings["body"][:10] = np.nan
    assert profiles(APPROACHES[name], pack).weights == pytest.approx(0.5)
