"""How often a stranger who lingers is accepted, per visit, and what members lose.

python -m benchmarks.lingering PACK [--people 20 --people 150] [--galleries 20] [--sface]

A visit is one person's queries in the pack, in a seeded order, under one track id. Galleries are
seeded draws, and the strangers are those who have no gallery row. `benchmarks.lingering_photos`
lays out photos for a pack in which a stranger has hundreds of queries.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from app.assembly import Service, open_service
from app.cli.display import show_table
from app.evaluation.pack import load_pack
from app.evaluation.samples import Labelled, Split
from app.fusion.samples import Ints
from app.service.looks import share_of
from app.service.submissions import Submission
from app.settings import Settings
from app.store import bulk, channels
from app.store.database import Database
from app.store.records import ExemplarRecord, IdentityRecord, new_id
from models.backbones.sface import FLOOR, FLOOR_RISE
from models.curve import shipped_curve
from models.sample import Sighting
from tests.service.site import StagedIngest, pool_of

MEMBER_LOOKS = 6
"""As many as a watcher sends."""

SFACE = {"kind": "face", "curve": shipped_curve("sface"), "floor": FLOOR, "floor_rise": FLOOR_RISE}

Pool = Mapping[str, Mapping[str, object]]


@dataclass
class Tally:
    visits: int = 0
    named: Counter[str] = field(default_factory=Counter)
    """Visits that were accepted: at their `first` look, at `any` look, and as a `visit`."""

    def shares(self, digits: int) -> list[str]:
        return [f"{self.named[k] / self.visits:.{digits}%}" for k in ("first", "any", "visit")]


@asynccontextmanager
async def serving(gallery: Labelled, pool: Pool, target: float) -> AsyncIterator[Service]:
    """Each person's id is their name in the pack."""
    with TemporaryDirectory() as folder:
        settings = Settings(
            data=Path(folder),
            database_url=None,
            redis_url=None,
            target_fpir=target,
            visit_wait=600,
            visit_seconds=3_600,
        )
        people = [IdentityRecord(id=name, identity=name) for name in gallery.people.tolist()]
        exemplars = [
            ExemplarRecord(
                identity_id=each.identity_id,
                vectors=each.vectors,
                quality=each.quality,
                digest=new_id(),
            )
            for each in gallery.exemplars()
        ]
        with closing(Database.open(settings.database)) as database, database.write() as write:
            channels.save(write, pool_of(pool).channels)
            bulk.insert_gallery(write, people, exemplars)
        async with open_service(settings, StagedIngest(pool)) as service:
            yield service


async def visits_of(
    service: Service, looks: list[Sighting], orders: list[Ints], member: str | None, tally: Tally
) -> None:
    """A member counts if they are named as themselves, and a stranger if as anyone."""
    identify = partial(service.mirror.gallery.identify, top_k=1)
    alone = identify(looks)
    loosest = service.settings.target_fpir * share_of(1)
    hopeful = {
        n
        for n, d in enumerate(alone)
        if d.accepted and identify([looks[n]], target_fpir=loosest)[0].accepted
    }
    for order in (each.tolist() for each in orders):
        # The service is spared the looks after the last that could pass, which are most of them.
        first = next((n for n in order if alone[n].reason != "unusable_sample"), order[0])
        last = max(place for place, n in enumerate(order) if n == first or n in hopeful)
        track = {"camera": "door", "track_id": new_id(), "admit": False, "top_k": 1}
        sent = [looks[n] for n in order[: last + 1]]
        queries = [Submission(embeddings=s.vectors, quality=s.quality, **track) for s in sent]
        reply, *_ = await service.identification.identify_batch(
            "benchmark", queries, lambda each: each
        )
        names = {
            "first": alone[first].matched,
            "any": next((alone[n].matched for n in order if alone[n].accepted), None),
            "visit": (await service.visits.show(reply.results[0].visit.id)).identity_id,
        }
        tally.visits += 1
        tally.named.update(rule for rule, name in names.items() if name and member in (None, name))


async def measure(
    split: Split, pool: Pool, people: int, target: float, galleries: int, visits: int
) -> tuple[Tally, Tally]:
    """Strangers and members. Each of them visits each gallery `visits` times."""
    rng, strangers, members = np.random.default_rng(0), Tally(), Tally()
    queries: dict[str, list[Sighting]] = {}
    for name, sighting in zip(split.queries.identity, split.queries.sightings(), strict=True):
        queries.setdefault(str(name), []).append(sighting)

    def orders(name: str, most: int | None = None) -> list[Ints]:
        return [rng.permutation(len(queries[name]))[:most] for _ in range(visits)]

    for _ in range(galleries):
        drawn = rng.choice(split.gallery.people, people, replace=False).tolist()
        gallery = split.gallery.take(np.isin(split.gallery.identity, drawn))
        async with serving(gallery, pool, target) as service:
            for name in sorted(queries.keys() - set(split.gallery.people)):
                await visits_of(service, queries[name], orders(name), None, strangers)
            for name in (name for name in drawn if name in queries):
                await visits_of(service, queries[name], orders(name, MEMBER_LOOKS), name, members)
    return strangers, members


def main(
    pack: Path,
    people: list[int] = [20, 60, 150],  # noqa: B006
    target: float = 0.01,
    galleries: Annotated[int, typer.Option(help="Of each size.")] = 20,
    visits: Annotated[int, typer.Option(help="By each person to each gallery.")] = 3,
    sface: Annotated[bool, typer.Option(help="Give `face` SFace's curve and floor.")] = False,
) -> None:
    split = Split.of(load_pack(pack))
    pool: dict[str, dict[str, object]] = {c.name: {"dim": c.dim} for c in split.gallery.channels}
    if sface:
        pool["face"] |= SFACE
    rows = []
    for size in people:
        strangers, members = asyncio.run(measure(split, pool, size, target, galleries, visits))
        rows.append((size, "strangers", strangers.visits, *strangers.shares(2)))
        rows.append((size, "members", members.visits, *members.shares(1)))
    show_table(("People", "Accepted", "Visits", "First look", "Any look", "Per visit"), rows)


if __name__ == "__main__":
    typer.run(main)
