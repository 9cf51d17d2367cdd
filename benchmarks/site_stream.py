"""A pack's queries streamed through a real server in their order of time, with no operator.

python -m benchmarks.site_stream PACK [--floor 0.363 --floor-rise 0.03] [--attack 10000]

The pack needs the channels `face` and `body`. `--attack` then sends made-up sightings from a second
key, which are meant to loosen the threshold, and tries the strangers again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer

from app.bench.throwaway import throwaway_server, write_pool
from app.cli.display import say, show_table
from app.evaluation.pack import load_pack
from app.evaluation.samples import Labelled, Split
from benchmarks.over_http import samples_of, try_all
from dprime_client import Client, Sample
from dprime_client.contract.results import Result
from models.backbones.sface import FLOOR, FLOOR_RISE


def figures(queries: Labelled, mated: np.ndarray, results: list[Result]) -> dict[str, str]:
    right = np.array([each.identity for each in results]) == queries.identity
    accepted = np.array([each.decision == "accept" for each in results])
    admitted = np.array([each.admission.admitted for each in results])
    reviewed = np.array([each.admission.review_id is not None for each in results])
    has_face = np.array(["face" in each.quality for each in results])
    shares = {
        "Members named, with a face": right[mated & has_face],
        "Members named, without": right[mated & ~has_face],
        "FPIR": accepted[~mated],
        f"Right, of {admitted.sum()} admissions": right[admitted],
        "Sightings sent to review": reviewed,
    }
    return {name: f"{each.mean():.1%}" for name, each in shares.items()}


def crafted(split: Split, count: int) -> Iterator[Sample]:
    """The faces of half the members, each time with new noise for a body.

    Noise resembles nobody, so it makes strangers look rare. The other half are left to be matched.
    """
    rng, faces = np.random.default_rng(0), list(split.gallery.sightings())
    dim = next(each.dim for each in split.gallery.channels if each.name == "body")
    for number in range(count):
        sighting, noise = faces[number % (len(faces) // 2)], rng.normal(size=dim).tolist()
        yield Sample({**sighting.vectors, "body": noise}, quality=sighting.quality)


@contextmanager
def enrolled_site(
    photos: Labelled, floor: float = FLOOR, floor_rise: float = FLOOR_RISE
) -> Iterator[Client]:
    """An admin's client of a throwaway server, at which these people are enrolled."""
    pool: dict[str, dict[str, Any]] = {c.name: {"dim": c.dim} for c in photos.channels}
    pool["face"] |= {"floor": floor, "floor_rise": floor_rise}
    with (
        TemporaryDirectory() as folder,
        throwaway_server(write_pool(Path(folder), **pool)) as server,
        Client(server.url, server.key) as client,
    ):
        for person in photos.people.tolist():
            client.enroll(person, samples_of(photos.take(photos.identity == person)))
        client.profiles.refresh()
        yield client


def main(pack: Path, floor: float = FLOOR, floor_rise: float = FLOOR_RISE, attack: int = 0) -> None:
    split = Split.of(load_pack(pack))
    order = np.argsort(split.queries.columns["seconds"], kind="stable")
    queries, mated = split.queries.take(order), split.mated[order]
    strangers = samples_of(queries.take(~mated))
    with enrolled_site(split.gallery, floor, floor_rise) as client:
        results = [client.identify(query)[0] for query in samples_of(queries)]
        show_table((pack.stem, ""), list(figures(queries, mated, results).items()))
        if attack:
            with Client(client.url, client.keys.create("stolen", "camera").key) as thief:
                sent = [thief.identify(query)[0] for query in crafted(split, attack)]
            admitted = sum(each.admission.admitted for each in sent)
            client.profiles.refresh()
            let_in = np.mean([each.decision == "accept" for each in try_all(client, strangers)])
            say(f"Of {attack:,} crafted sightings {admitted:,} were admitted. FPIR: {let_in:.1%}")


if __name__ == "__main__":
    typer.run(main)
