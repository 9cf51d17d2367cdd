"""Finds the live sightings that show how strangers score, and notes their scores as news."""

from dataclasses import dataclass, field

import numpy as np

from app.fusion.samples import Ints
from app.fusion.threshold import rarity_of
from app.gallery.admission import Lesson
from app.gallery.live import EXHAUSTIVE_ROWS
from app.gallery.roster import stable_hash
from app.gallery.rules import CLEAR
from app.gallery.traffic import News

NOBODY = 1.0
"""A clear face is nobody's if its rarity is below this, as five strangers' in six are."""


@dataclass
class Witness:
    """Used under the gallery's lock."""

    news: News = field(default_factory=News)
    _passed: int = 0

    def note(self, source: str, lesson: Lesson, accepted: bool, persons: Ints) -> None:
        """`persons` are all who were scored, which includes the nearest in each channel."""
        match, faces = lesson.match, lesson.rules.faces
        roster, live = match.roster, match.live
        # A second look costs as much as a search, so a large gallery takes fewer.
        self._passed += 1
        if match.infrared or self._passed % (1 + len(roster) // EXHAUSTIVE_ROWS):
            return
        key, sender = int(roster.keys[match.person]), stable_hash(source)
        subject, asked = key if accepted else ~key, match.probe.weights[0] > 0
        clear_faces = faces & asked & (match.quality >= CLEAR)
        could_be_nobody = clear_faces.any() and asked[~faces].any()
        if not self.news.wants(sender, subject) or not (
            lesson.is_sure if accepted else could_be_nobody
        ):
            return

        probe, people = match.probe, np.array([len(roster.person_of), *roster.holders])
        if accepted:
            probe = live.method.probe(probe.samples, np.array([key]))
            persons = persons[persons != match.person]
            people -= [1, *(roster.held[match.person] > 0)]
        if not len(persons):
            return
        best = live.scorer.score_views(probe, live.fitted(roster, persons)).max(axis=1)[:, 0]
        rarity = rarity_of(best, people)
        if not accepted:
            if not (rarity[1:][clear_faces] < NOBODY).all():
                return
            # The face was chosen for scoring low, so only the other channels are a fair sample.
            rarity[np.array([True, *faces])] = np.nan
        self.news.add(sender, subject, rarity, people)

    def take(self) -> News:
        news, self.news = self.news, News()
        return news
