"""What a visit adds to a call of `/identify`, on SQLite and PostgreSQL.

python -m benchmarks.tracked_calls [--rounds 300]

The calls carry embeddings, so that the models' time hides nothing. The kinds take turns.
"""

import os
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from app.cli.display import show_table
from tests.servers import Postgres
from tests.service.crowd import Crowd
from tests.service.site import Site

BATCH = 64


def measure(database_url: str | None, rounds: int) -> dict[str, float]:
    """The median milliseconds of each kind of call."""
    crowd, seconds = Crowd(), defaultdict(list)

    def timed(kind: str, path: str, **body: object) -> None:
        started = time.perf_counter()
        site.post(path, **body)
        seconds[kind].append(time.perf_counter() - started)

    with (
        TemporaryDirectory() as folder,
        crowd.enrol_in(Site(Path(folder), database_url=database_url, visit_wait=60)) as site,
    ):
        for n in range(rounds):
            member, stranger = (crowd.sample(who) | {"admit": False} for who in (1, 99))
            track = {"camera": "door", "track_id": n, "per_visit": True}
            timed("No track", "/identify", **member)
            timed("A look that rejects", "/identify", **stranger, **track)
            timed("A look that identifies", "/identify", **member, **track)
            if n % 10 == 0:
                tracks = [member | track | {"track_id": f"{n}-{k}"} for k in range(BATCH)]
                timed(f"A batch of {BATCH}, no tracks", "/identify/batch", queries=[member] * BATCH)
                timed(f"A batch of {BATCH} that identify", "/identify/batch", queries=tracks)
    return {kind: 1000 * float(np.median(each)) for kind, each in seconds.items()}


def main(rounds: int = 300) -> None:
    with Postgres() as server:
        sqlite, postgres = measure(None, rounds), measure(server.new_database(), rounds)
    rows = [(kind, f"{sqlite[kind]:.1f}", f"{postgres[kind]:.1f}") for kind in sqlite]
    show_table(("Median ms", "SQLite", "PostgreSQL"), rows)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    typer.run(main)
