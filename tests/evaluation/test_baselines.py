from types import SimpleNamespace

import numpy as np
import pytest

from app.evaluation.baselines import RULES, GalleryPairs, baseline
from app.evaluation.metrics import true_accept_rate
from app.evaluation.samples import Split
from tests.evaluation.packs import made_up_pack

GENUINE = np.array([[0.6, 1.0], [0.4, 0.5]], dtype=np.float32)
IMPOSTOR = np.array([[0.0, 0.4], [0.1, 0.3]], dtype=np.float32)
PAIRS = SimpleNamespace(genuine=GENUINE, impostor=IMPOSTOR, scores=(GENUINE, IMPOSTOR))


@pytest.mark.parametrize(
    ("name", "both", "second_alone"),
    [
        ("min", 0.3, 0.3),
        ("max", 0.8, 0.3),
        ("mean", 0.55, 0.3),
        ("z-score", (3 + 1) / 2, 1),
        ("min-max", (0.8 + 0.5) / 2, 0.5),
        ("asym-ao", 1 / (1 + 0.25 + 1 / 0.8**1.2), 0.5),
    ],
)
def test_fixed_rules_by_hand(name, both, second_alone):
    cosines = np.array([[0.8, np.nan, np.nan], [0.3, 0.3, np.nan]], dtype=np.float32)
    expected = [both, second_alone, np.nan]
    assert RULES[name](PAIRS)(cosines) == pytest.approx(expected, abs=1e-5, nan_ok=True)


def test_rhe_scales_to_the_genuine_mean_plus_one_deviation():
    genuine = np.array([[0.5, 0.5, 0.5, 0.9]], dtype=np.float32)
    pairs = SimpleNamespace(genuine=genuine, scores=(genuine, IMPOSTOR[:1]))
    top = 0.6 + 0.03**0.5
    assert RULES["rhe"](pairs)(np.array([[0, top]])) == pytest.approx([0, 1], abs=1e-5)


def test_gallery_pairs_are_distinct_and_unordered():
    pairs = GalleryPairs(Split.of(made_up_pack(people=5)).gallery)
    assert pairs.genuine.shape == (2, 5 * 3)
    assert pairs.impostor.shape == (2, 15 * 12 // 2)


@pytest.mark.parametrize("name", ["weighted-sum", "bssf"])
def test_fitted_weights_set_a_useless_channel_aside(name):
    split = Split.of(made_up_pack(noise={"face": 0.8, "static": 50}))
    fitted, equal = (
        true_accept_rate(baseline(n)(split.gallery).pairs, split) for n in (name, "z-score")
    )
    assert fitted > equal + 0.2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", RULES)
def test_a_gallery_of_single_exemplars_with_an_empty_channel_still_scores(name):
    pack = made_up_pack(exemplars=1)
    pack.embeddings["body"][pack.split == "gallery"] = np.nan
    split = Split.of(pack)
    scores = baseline(name)(split.gallery).pairs(split.queries)
    assert np.isfinite(scores).all()
    faces = split.queries.cosines(split.gallery)[..., 0]
    assert np.corrcoef(scores.ravel(), faces.ravel())[0, 1] > 0.99
