"""The closed-set protocols of the public benchmarks. A pack's labels say which of them apply."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from app.evaluation.datasets import UNKNOWN_CAMERA
from app.evaluation.datasets.stills import AT_USTC_SUBSETS, SYSU_SUBSET
from app.evaluation.datasets.tracklets import CASIA_CONDITIONS
from app.evaluation.metrics import PairScorer
from app.evaluation.retrieval import Ranking, Term, rank
from app.evaluation.samples import Split
from app.fusion.samples import Bools

SIDE_VIEW = 90
SYSU_DRAWS = 10
SYSU_SEARCHES = {"all search": (1, 2, 4, 5), "indoor search": (1, 2)}


@dataclass(frozen=True)
class Protocol:
    name: str
    queries: Bools
    galleries: list[Bools]
    """Each is searched apart from the others."""
    term: Term = "any"
    cross_modality: bool = False
    same_camera: bool = False
    """Whether a match from the query's own camera counts."""
    blind: tuple[int, int] | None = None
    """Queries from the first of these cameras meet nobody from the second."""

    def run(self, scorer: PairScorer, split: Split) -> Ranking:
        queries = split.queries.take(self.queries)
        labels = queries.labels
        if self.same_camera:
            labels = replace(labels, camera=np.full(len(labels), UNKNOWN_CAMERA))
        return rank(
            lambda rows: scorer(queries.take(rows)),
            labels,
            split.gallery.labels,
            self.term,
            self.cross_modality,
            self.galleries,
            self.blind,
        )


def general(split: Split) -> Protocol:
    everything = [np.ones(len(split.gallery), dtype=bool)]
    return Protocol("general", np.ones(len(split.queries), dtype=bool), everything)


def standard_protocols(split: Split) -> list[Protocol]:
    """Those beyond the general one."""
    subsets = set(split.queries.columns["subset"].tolist())
    if subsets <= set(AT_USTC_SUBSETS):
        return list(_any_time(split))
    if subsets <= set(CASIA_CONDITIONS.values()):
        return list(_walks(split))
    if subsets == {SYSU_SUBSET}:
        return list(_single_shot(split))
    if len(np.union1d(split.gallery.labels.outfit, split.queries.labels.outfit)) > 1:
        return [
            replace(general(split), name="same clothes", term="short"),
            replace(general(split), name="changed clothes", term="long"),
        ]
    return []


def _any_time(split: Split) -> Iterator[Protocol]:
    terms: tuple[Term, ...] = ("short", "long")
    for name, times in {"day": ["day"], "night": ["night"], "all-day": ["day", "night"]}.items():
        for term in terms:
            subsets = [f"{time}-{term}" for time in times]
            queries = np.isin(split.queries.columns["subset"], subsets)
            gallery = np.isin(split.gallery.columns["subset"], subsets)
            yield Protocol(f"{name}-{term}", queries, [gallery], term, name == "all-day")


def _single_shot(split: Split) -> Iterator[Protocol]:
    """SYSU-MM01: one picture of each person from each camera. Cameras 2 and 3 share a room."""
    labels, rng = split.gallery.labels, np.random.default_rng(0)
    shots = np.char.add(np.char.add(labels.camera.astype(str), " "), labels.identity)
    draws = np.zeros((SYSU_DRAWS, len(labels)), dtype=bool)
    for drawn in draws:
        order = rng.permutation(len(labels))
        drawn[order[np.unique(shots[order], return_index=True)[1]]] = True
    for name, cameras in SYSU_SEARCHES.items():
        galleries = list(draws & np.isin(labels.camera, cameras))
        yield replace(general(split), name=name, galleries=galleries, blind=(3, 2))


def _walks(split: Split) -> Iterator[Protocol]:
    """CASIA-B: the gallery is one angle of view at a time, and the camera is that angle."""
    asked, enrolled = split.queries.labels.camera, split.gallery.labels.camera
    views = [enrolled == view for view in np.unique(enrolled)]
    for condition in CASIA_CONDITIONS.values():
        queries = split.queries.columns["subset"] == condition
        side = queries & (asked == SIDE_VIEW)
        yield Protocol(f"{condition}, 90°", side, [enrolled == SIDE_VIEW], same_camera=True)
        yield Protocol(f"{condition}, across views", queries, views)
