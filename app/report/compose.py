"""Puts a report together from a period's records. It blocks, and reads nothing itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.report.cameras import by_camera
from app.report.errors import Errors
from app.report.people import Enrolled, seldom_recognised
from app.report.step import best_step
from app.report.visits import VIEWS, Visits
from app.store.looks import Look, Ruled
from dprime_client.contract.report import Report, ViewTally

MOST_PEOPLE = 100


@dataclass(frozen=True, kw_only=True)
class Records:
    since: float
    until: float
    truncated: bool = False
    looks: Sequence[Look]
    verdicts: Sequence[Ruled] = ()
    people: Mapping[str, Enrolled]
    """Everyone, unless most have no visit. Then at least those who have one."""
    enrolled: int
    target_fpir: float


def compose(records: Records) -> Report:
    looks, verdicts, target = records.looks, records.verdicts, records.target_fpir
    visits = Visits.of(looks, verdicts, target)
    people = seldom_recognised(visits, records.people, records.enrolled)
    unseen = sum(each.reason == "never_recognised" for each in people) / max(records.enrolled, 1)
    errors = by_sighting = Errors.of(visits, unseen)
    if any(look.visit_id for look in looks):
        apart = [look._replace(visit_id=None) for look in looks]
        by_sighting = Errors.of(Visits.of(apart, verdicts, target), unseen)
    cameras, view, is_named = by_camera(visits, unseen), visits.view, visits.is_named
    return Report(
        since=records.since,
        until=records.until,
        truncated=records.truncated,
        sightings=len(looks),
        visits=len(visits),
        recognised=is_named.sum(),
        **(errors.figures() if errors else {}),
        sighting_miss_rate=by_sighting.figures()["miss_rate"] if by_sighting else None,
        ruled_misses=visits.is_ruled_missed.sum(),
        ruled_wrong=visits.is_wrong.sum(),
        enrolled=records.enrolled,
        people_recognised=len(records.people.keys() & set(visits.named[~visits.is_wrong])),
        views=[
            ViewTally(
                view=name,
                visits=(view == k).sum(),
                recognised=is_named[view == k].sum(),
                **(errors.figures(k) if errors else {}),
            )
            for k, name in enumerate(VIEWS)
            if k in view
        ],
        cameras=cameras,
        people=people[:MOST_PEOPLE],
        seldom_recognised=len(people),
        step=best_step(visits, errors, cameras, people, records.enrolled),
    )
