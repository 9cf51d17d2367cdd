"""A site trains its own STFER through a real server, from its visits to the switch.

python -m benchmarks.site_training MARKET LFW --pool POOL --folder NEW [-- options of `train site`]

Each member is a body from Market-1501's test split and a face from LFW. A visit is one pass before
one camera. Market's people never change clothes, so the days are an evening and the next morning.
The later visits show no face, teach nothing, and are tried before the switch and after it.
"""

import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import typer

from app.bench.throwaway import DPRIME, environment_for, throwaway_server
from app.cli.display import counted, say, show_table
from app.evaluation.datasets import read_dataset
from app.evaluation.datasets.item import folders, images
from app.training.site.pool import POOL
from dprime_client import Client, Sample

Pass = list[Path]

GAP = 1000
"""Frames between two passes before one camera: 40 seconds."""
PASSES, VIEWS = 7, 4
MORNING, LATER = 2, 2
"""Of each member's last passes."""


def passes(market: Path) -> dict[str, list[Pass]]:
    """Each person's, by recording and frame."""
    seen = defaultdict(list)
    for item in read_dataset(market):
        if item.split == "gallery" and item.identity.isdigit():  # Distractors are not.
            _, place, frame, _ = item.files[0].stem.split("_")
            seen[item.identity].append((place, int(frame), item.files[0]))
    found = {}
    for person, views in seen.items():
        own: list[list[tuple[str, int, Path]]] = []
        for view in sorted(views):
            if not own or own[-1][-1][0] != view[0] or view[1] - own[-1][-1][1] > GAP:
                own.append([])
            own[-1].append(view)
        own.sort(key=lambda each: (each[0][0][2:], each[0][1]))
        found[person] = [[file for *_, file in each[:VIEWS]] for each in own]
    return found


@contextmanager
def serving(pool: Path, data: Path) -> Iterator[Client]:
    with (
        throwaway_server(pool, data, settings={"DPRIME_KEEP_CROPS": "true"}) as server,
        Client(server.url, server.key) as client,
    ):
        yield client


def live(client: Client, members: dict[str, list[Pass]], faces: list[list[Path]]) -> None:
    """Enrol a face each, and send the visits at which it shows."""
    midnight = datetime.now().astimezone().replace(hour=0, minute=0) - timedelta(days=1)
    visits = []
    for (person, own), photos in zip(members.items(), faces[: len(members)], strict=True):
        client.enroll(person, photos[:3], framing="crop")
        early = len(own) - LATER - MORNING
        for number, (views, face) in enumerate(zip(own[:-LATER], cycle(photos[3:]))):
            hours = 5 * number / early - 6 if number < early else 7 + number - early
            visits.append((midnight + timedelta(hours=hours), [face, *views]))
    sure = 0
    for at, frames in counted(sorted(visits), "Visits", len(visits)):
        [result] = client.identify(Sample(frames), framing="crop", captured_at=at)
        sure += result.admission.admitted
    say(f"{sure:,} of {len(visits):,} visits were sure.")


def errors(client: Client, members: dict[str, list[Pass]], strangers: list[Pass]) -> list[str]:
    def named(views: Pass) -> str | None:
        return client.identify(Sample(views), framing="crop", admit=False)[0].identity

    client.profiles.refresh()
    later = [(person, named(views)) for person, own in members.items() for views in own[-LATER:]]
    missed = [name != person for person, name in later]
    wrong = [name not in (person, None) for person, name in later]
    let_in = [named(views) is not None for views in strangers]
    return [f"{np.mean(each):.1%} of {len(each):,}" for each in (missed, wrong, let_in)]


def main(
    context: typer.Context,
    market: Path,
    lfw: Path,
    pool: Path = typer.Option(),  # noqa: B008
    folder: Path = typer.Option(),  # noqa: B008
    people: int | None = None,
    seed: int = 0,
) -> None:
    found, rng = passes(market), np.random.default_rng(seed)
    regulars = rng.permutation([person for person, own in found.items() if len(own) >= PASSES])
    members = {person: found[person] for person in regulars[:people].tolist()}
    strangers = [own[rng.integers(len(own))] for p, own in found.items() if p not in members]
    faces = [photos for each in folders(lfw) if len(photos := images(each)) >= 5]
    data, run = folder / "data", folder / "run"

    def dprime(*arguments: object) -> None:
        command = [*DPRIME, *map(str, arguments), "--data", str(data)]
        subprocess.run(command, check=True, env=environment_for(None))

    with serving(pool, data) as client:
        live(client, members, faces)
    started = time.monotonic()
    dprime("train", "site", "--pool", pool, "--out", run, *context.args)
    say(f"Training and its test took {(time.monotonic() - started) / 60:.0f} minutes.")
    with serving(pool, data) as client:  # Only now, so that no vector expires between the two.
        rows = [["Before", *errors(client, members, strangers)]]
    if (run / POOL).exists():
        dprime("reembed", "--pool", run / POOL, "--yes")
        with serving(run / POOL, data) as client:
            rows.append(["After", *errors(client, members, strangers)])
    show_table(("Later visits", "Missed", "Named wrongly", "Strangers let in"), rows)


if __name__ == "__main__":
    cli = typer.Typer(add_completion=False)
    cli.command(context_settings={"allow_extra_args": True})(main)
    cli()
