"""The open-set protocol of `dprime evaluate`, run through a real server's HTTP API.

python -m benchmarks.over_http PACK... [--trials 10]
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer

from app.bench.throwaway import throwaway_server, write_pool
from app.cli.display import show_table
from app.connection import Client
from app.evaluation.metrics import Searches
from app.evaluation.pack import load_pack
from app.evaluation.samples import Labelled, Split

BATCH = 256


def bodies(samples: Labelled) -> list[dict[str, Any]]:
    return [
        {"embeddings": {k: v.tolist() for k, v in each.vectors.items()}, "quality": each.quality}
        for each in samples.sightings()
    ]


def rates(client: Client, split: Split, trials: int) -> Iterator[tuple[float, float, float]]:
    """Each trial's FNIR at 1% FPIR, and the FPIR and miss rate of the service's own decisions."""
    queries = [body | {"admit": False, "top_k": 1} for body in bodies(split.queries)]
    enrolled: dict[str, str] = {}
    for trial in split.trials(trials):
        people = set(trial.gallery.people.tolist())
        for person in enrolled.keys() - people:
            client.request("DELETE", f"/identities/{enrolled.pop(person)}")
        for person in sorted(people - enrolled.keys()):
            own = bodies(trial.gallery.take(trial.gallery.identity == person))
            reply = client.request("POST", "/enroll", json={"identity": person, "samples": own})
            enrolled[person] = reply["id"]
        client.request("POST", "/profiles/refresh")

        results = []
        for first in range(0, len(queries), BATCH):
            batch = {"queries": queries[first : first + BATCH]}
            responses = client.request("POST", "/identify/batch", json=batch)["responses"]
            results += [response["results"][0] for response in responses]
        named = [
            each["candidates"][0]["identity"] if each["candidates"] else "" for each in results
        ]
        best = np.array([-np.inf if each["score"] is None else each["score"] for each in results])
        searches = Searches(best, np.array(named) == split.queries.identity, trial.mated)
        accepted = np.array([each["decision"] == "accept" for each in results])
        hits = (accepted & searches.right)[trial.mated]
        yield searches.fnir(), accepted[~trial.mated].mean(), 1 - hits.mean()


def main(packs: list[Path], trials: int = 10) -> None:
    rows = []
    for path in packs:
        split = Split.of(load_pack(path))
        pool = {channel.name: {"dim": channel.dim} for channel in split.gallery.channels}
        with (
            TemporaryDirectory() as folder,
            throwaway_server(write_pool(Path(folder), **pool)) as server,
            Client(server.url, server.key) as client,
        ):
            means = np.mean(list(rates(client, split, trials)), axis=0)
        rows.append((path.stem, *(f"{100 * rate:.1f}" for rate in means)))
    show_table(("Pack", "FNIR@1%FPIR", "FPIR", "Missed"), rows)


if __name__ == "__main__":
    typer.run(main)
