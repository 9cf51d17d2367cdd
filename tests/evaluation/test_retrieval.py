import numpy as np
import pytest

from app.evaluation import retrieval
from app.evaluation.baselines import channel_alone
from app.evaluation.protocols import standard_protocols
from app.evaluation.retrieval import Labels, Ranking, rank
from app.evaluation.samples import Split
from tests.evaluation.packs import labelled_pack, made_up_pack


def random_labels(rng, rows):
    return Labels(*(rng.integers(kinds, size=rows) for kinds in (9, 3, 2, 2)))


def by_sorting(scores, query, gallery, term, cross_modality):
    firsts, precisions = [], []
    for row in range(len(query)):
        same = gallery.identity == query.identity[row]
        dropped = same & (gallery.camera == query.camera[row])
        if term == "short":
            dropped |= same & (gallery.outfit != query.outfit[row])
        if term == "long":
            dropped |= same & (gallery.outfit == query.outfit[row])
        if cross_modality:
            dropped |= gallery.modality == query.modality[row]
        hits = [same[column] for column in np.argsort(-scores[row]) if not dropped[column]]
        if any(hits):
            firsts.append(hits[0])
            precisions.append(np.mean([np.mean(hits[: n + 1]) for n in np.flatnonzero(hits)]))
    return np.mean(firsts), np.mean(precisions), len(firsts)


@pytest.mark.parametrize("term", ["any", "short", "long"])
@pytest.mark.parametrize("cross_modality", [False, True])
def test_ranking_in_blocks_equals_a_full_sort(term, cross_modality, monkeypatch):
    monkeypatch.setattr(retrieval, "BLOCK_SCORES", 400)
    rng = np.random.default_rng(0)
    query, gallery = random_labels(rng, 50), random_labels(rng, 60)
    scores = rng.normal(size=(50, 60)) + (query.identity[:, None] == gallery.identity)

    def scorer(rows):
        assert scores[rows].size <= 400
        return scores[rows]

    found = rank(scorer, query, gallery, term, cross_modality)
    expected = by_sorting(scores, query, gallery, term, cross_modality)
    assert (found.rank1, found.mean_ap, found.queries) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([1, 1], (0, 0.5)), ([np.nan, np.nan], (0, 0)), ([-np.inf, 0], (0, 0)), ([0, np.nan], (1, 1))],
)
def test_ties_and_absent_scores_earn_nothing(scores, expected):
    def labels(*people):
        return Labels(np.array(people), *np.full((3, len(people)), -1))

    assert rank(lambda _: np.array([scores]), labels(1), labels(1, 2)) == Ranking(*expected, 1)


def rank1_by_protocol(rows, columns):
    split = Split.of(labelled_pack(rows, columns))
    scorer = channel_alone(0)(split.gallery).pairs
    results = {protocol.name: protocol.run(scorer, split) for protocol in standard_protocols(split)}
    return {name: (found.rank1, found.queries) for name, found in results.items() if found.queries}


def test_a_pack_without_labels_has_no_further_protocols():
    assert standard_protocols(Split.of(made_up_pack())) == []


def test_clothes_protocols():
    rows = [
        ("a", "query", 0, 1, "red"),
        ("a", "gallery", 5, 2, "red"),
        ("a", "gallery", 30, 2, "blue"),
        ("b", "gallery", 20, 2, "red"),
        ("c", "gallery", 90, 2, "red"),
    ]
    expected = {"same clothes": (1, 1), "changed clothes": (0, 1)}
    assert rank1_by_protocol(rows, ["camera", "outfit"]) == expected


def test_the_six_protocols_of_at_ustc():
    rows = [("c", "gallery", 180, 3, "1", "rgb", "day-short")]
    for time, modality, camera, angle in (("day", "rgb", 1, 0), ("night", "infrared", 9, 40)):
        for term, outfit, rival in (("short", "1", 100), ("long", "2", angle + 1)):
            rows += [
                ("a", "query", angle, camera, "1", modality, f"{time}-{term}"),
                ("a", "gallery", angle + 2, camera + 1, outfit, modality, f"{time}-{term}"),
                ("b", "gallery", rival, camera, "1", modality, f"{time}-{term}"),
            ]
    assert rank1_by_protocol(rows, ["camera", "outfit", "modality", "subset"]) == {
        "day-short": (1, 1),
        "day-long": (0, 1),
        "night-short": (1, 1),
        "night-long": (0, 1),
        "all-day-short": (1, 2),
        # The night query, at 40, is nearer to a's 2 than to b's 1. The day query meets 42 and 41.
        "all-day-long": (0.5, 2),
    }


def test_casia_b_searches_one_view_at_a_time():
    rows = [("a", "query", 0, 90, "bag")]
    for view, own, rival in ((90, 1, 2), (0, 30, 40), (18, 60, 50)):
        rows += [("a", "gallery", own, view, "normal"), ("b", "gallery", rival, view, "normal")]
        rows += [("c", "gallery", 170, view, "normal")]
    expected = {"bag, 90°": (1, 1), "bag, across views": (0.5, 2)}
    assert rank1_by_protocol(rows, ["camera", "subset"]) == expected


def test_sysus_third_camera_meets_nobody_from_the_second():
    gallery = [("a", 10, 1), ("b", 1, 2), ("c", 90, 1), ("c", 3, 5)]
    rows = [(person, "gallery", *rest, "sysu-mm01") for person, *rest in gallery]
    rows += [("a", "query", 0, camera, "sysu-mm01") for camera in (3, 6)]
    found = rank1_by_protocol(rows, ["camera", "subset"])
    assert found == {"all search": (0, 20), "indoor search": (0.5, 20)}


def test_sysu_draws_one_picture_of_each_person_from_each_camera():
    rows = [(p, "gallery", n, c, "sysu-mm01") for p in "abc" for c in (1, 4) for n in range(5)]
    pack = labelled_pack([*rows, ("a", "query", 0, 3, "sysu-mm01")], ["camera", "subset"])
    everywhere, _ = standard_protocols(Split.of(pack))
    draws = np.array(everywhere.galleries)
    assert (draws.reshape(10, 6, 5).sum(axis=2) == 1).all()
    assert len(np.unique(draws, axis=0)) == 10
