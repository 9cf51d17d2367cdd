from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from app.evaluation import studies
from app.evaluation.compare import closed_set
from app.evaluation.fusion import PAPER
from app.evaluation.methods import FUSIONS, LEARNERS
from app.evaluation.query import combination, fusion_agent, qme
from app.evaluation.query.perceptron import Perceptron
from app.evaluation.query.worth import learn_worth, rank_target
from app.evaluation.samples import Split
from tests.evaluation.packs import labelled_pack, made_up_pack


@pytest.fixture(scope="module")
def split():
    """Half the queries have a face that is noise, and says so. A tenth have none."""
    pack = made_up_pack(people=100, strangers=20, noise={"face": 0.4, "body": 1.1})
    rng, faces = np.random.default_rng(1), pack.embeddings["face"]
    luck = np.where(pack.split == "query", rng.random(len(pack)), 1)
    faces[luck < 0.6] = rng.normal(size=faces[luck < 0.6].shape)
    faces[luck < 0.1] = np.nan
    pack.quality["face"][luck < 0.6] /= 4
    return Split.of(pack)


def test_nobody_who_teaches_is_tested_and_everyone_is_tested_once(split):
    def people(half):
        return {*half.gallery.identity, *half.queries.identity}

    lessons = studies.lessons(split, None)
    for teachers, tested in lessons:
        assert not people(teachers) & people(tested)
        assert (len(tested.gallery.people), len(people(tested))) == (50, 60)
    assert people(lessons[0][1]) | people(lessons[1][1]) == people(split)


def test_the_target_follows_the_rank_of_the_person_not_of_the_exemplar():
    gallery = [("a", 0), ("a", 1), ("a", 2), ("b", 20), ("c", 40)]
    rows = [(name, "gallery", angle) for name, angle in gallery]
    split = Split.of(labelled_pack(rows + [(name, "query", 0) for name in "abc"], []))
    assert rank_target(split, 0).tolist() == [1, 0.5, 0]


def test_worth_tells_other_peoples_poor_faces_from_good_ones(split):
    teachers, tested = split.halves
    queries = tested.queries
    face, quality = learn_worth(teachers)(queries)[:, 0], queries.quality[:, 0]
    assert (face[~queries.present[:, 0]] == 0).all()
    assert face[quality < 0.5].max() < 0.3 < 0.8 < face[quality > 0.5].min()
    weights = qme.weights(teachers)(queries)
    assert weights == pytest.approx(np.column_stack([face, 1 - face]))


def test_the_experts_gradient_is_that_of_qmes_loss():
    rng = np.random.default_rng(0)
    inputs, shares, genuine = rng.normal(size=(40, 3)), rng.random((1, 40)), rng.random(40) < 0.3
    network = Perceptron.start(inputs, 5, rng)

    def loss(numbers):
        fused = shares[0] * network.holding(numbers)(inputs)
        return np.maximum(fused[~genuine], 0).mean() + np.maximum(1 - fused[genuine], 0).mean()

    outputs, backward = network.with_gradient(inputs)
    value, [outer] = qme.margin_loss(outputs[None], shares, genuine)
    assert value == pytest.approx(loss(network.numbers))
    assert backward(outer) == pytest.approx(approx_fprime(network.numbers, loss), abs=1e-5)


def test_fusion_agents_rule_by_hand():
    face, body, unchosen = [0.9, 0.3, 0.0, np.nan], [0.2, 0.6, 0.1, np.nan], [1, 1, 0, 1]
    cosines = np.array([face, body, unchosen]).T[None]
    fused = fusion_agent.fuse(cosines, np.array([[True, True, False]]), np.array([0]), top=1)
    z_face, z_body = 0.5 / np.std(face[:3]), 0.3 / np.std(body[:3])
    expected = np.array([0.9 + z_face * 0.9, 0.3 + z_body * 0.6, 0, np.nan]) / 3
    assert fused[0] == pytest.approx(expected, nan_ok=True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_beats_weights_that_ignore_the_query(split, name):
    teachers, tested = split.halves
    learnt, blind = (m(tested.gallery) for m in (LEARNERS[name](teachers), FUSIONS["paper"]))
    assert closed_set(learnt, tested).rank1 > closed_set(blind, tested).rank1 + 0.1


def test_table_a1s_rules_meet_where_they_should(split):
    teachers, tested = split.halves
    weights = qme.weights(teachers)
    rules = combination.rules(weights)

    def scores(method):
        return replace(method, calibrated=False)(tested.gallery).pairs(tested.queries)

    product = combination.joined(weights, np.multiply)
    assert scores(product) == pytest.approx(scores(rules["product"]), abs=1e-4)
    mixed = 0.25 * scores(PAPER) + 0.75 * scores(rules["query only"])
    assert scores(rules["sum, λ = 0.25"]) == pytest.approx(mixed, abs=1e-4)
    best = combination.reciprocal_ranks(PAPER, PAPER)(tested.gallery).people(tested.queries)
    assert np.unique(best[0])[::-1] == pytest.approx(2 / (61 + np.arange(50)))
