"""The published figures, on real embeddings of virtual people."""

import pytest

from app.evaluation.compare import fnir, open_set
from app.evaluation.fusion import DEFAULT, EQUAL, PAPER
from app.evaluation.methods import choose_methods
from app.evaluation.pack import load_pack
from app.evaluation.samples import Split
from tests.shared import shared_data

PACKS = shared_data("packs")


@pytest.mark.parametrize(
    ("pack", "equal", "paper", "default"),
    [
        ("two-cues", 0.548, 0.651, 0.32),
        ("weak-cue", 0.894, 0.883, 0.569),
        ("three-cues", 0.697, 0.796, 0.237),
    ],
)
def test_the_reference_figures_hold_and_default_beats_every_other(pack, equal, paper, default):
    split = Split.of(load_pack(PACKS / f"{pack}.npz"))
    found = {method: open_set(method, split) for method in (EQUAL, PAPER, DEFAULT)}
    assert fnir(found[EQUAL]).mean == pytest.approx(equal, abs=0.01)
    assert fnir(found[PAPER]).mean == pytest.approx(paper, abs=0.01)
    assert fnir(found[DEFAULT]).mean <= default

    # The lead is far wider than the spread between trials, so the first of them is enough here.
    for name, method in choose_methods(split.gallery, []).items():
        if method != DEFAULT:
            (first, *_) = found.get(method) or open_set(method, split, trials=1)
            assert found[DEFAULT][0].fnir() < first.fnir(), name
