"""How long `dprime import` takes over a pack, and what a camera notices meanwhile.

    python -m benchmarks.importing [--people 20000] [--each 2] [--against CHECKOUT]

Each checkout's command fills its own empty server. The camera sends ten searches a second, and the
idle times are taken in the same way afterwards, once the last epoch is built. With `--against`, it
exits with 1 unless this one is ten times as fast.
"""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer

from app.bench.population import Population
from app.bench.service import Connection, peak_memory
from app.bench.throwaway import DPRIME, environment_for, throwaway_server, write_pool
from app.cli.display import note, say, show_table
from app.evaluation.pack import Pack

DIMS = {"face": 512, "body": 128}
PAUSE, IDLE_SECONDS = 0.1, 30
LEAST_GAIN = 10


def write_pack(population: Population, people: int, each: int, path: Path) -> None:
    owners, samples = zip(*population.samples(people, each, seed=0), strict=True)
    identity = np.array([f"person-{owner}" for owner in owners])
    embeddings = {name: np.array([sample[name] for sample in samples]) for name in DIMS}
    Pack(identity, np.full(len(owners), "gallery"), embeddings).save(path)


def searches(camera: Connection, queries: list[bytes], is_over: Callable[[], bool]) -> list[float]:
    times = []
    for query in cycle(queries):
        times.append(camera.post("/identify", query)[0])
        time.sleep(PAUSE)
        if is_over():
            break
    return times


def measure(
    pack: Path, people: int, queries: list[bytes], checkout: Path | None
) -> dict[str, float]:
    pool = write_pool(pack.parent, **{name: {"dim": dim} for name, dim in DIMS.items()})
    with throwaway_server(pool, checkout=checkout) as server, closing(Connection(server)) as camera:
        environment = environment_for(checkout) | {
            "DPRIME_URL": server.url,
            "DPRIME_KEY": server.key,
            "XDG_CONFIG_HOME": str(pack.parent),  # for the journal
        }
        process, report = psutil.Process(server.pid), pack.with_name("report.json")
        started, before = time.perf_counter(), sum(process.cpu_times()[:2])
        with report.open("wb") as output:
            command = [*DPRIME, "import", str(pack), "--json"]
            with subprocess.Popen(command, env=environment, cwd=pack.parent, stdout=output) as run:
                busy = searches(camera, queries, lambda: run.poll() is not None)
        seconds, used = time.perf_counter() - started, sum(process.cpu_times()[:2]) - before
        if run.returncode or (outcome := json.loads(report.read_bytes()))["people"] != people:
            raise SystemExit(f"The import failed: {report.read_text()[:500]}")
        camera.post("/profiles/refresh")
        until = time.perf_counter() + IDLE_SECONDS
        idle = searches(camera, queries, lambda: time.perf_counter() > until)
        return {
            "Seconds": seconds,
            "Server's processor seconds": used,
            "Server's peak MB": peak_memory(server.pid) / 1e6,
            "Warnings": len(outcome["warnings"]),
            "Busy median, ms": 1000 * float(np.median(busy)),
            "Busy p99, ms": 1000 * float(np.quantile(busy, 0.99)),
            "Idle p99, ms": 1000 * float(np.quantile(idle, 0.99)),
            "Busy p99 over idle": float(np.quantile(busy, 0.99) / np.quantile(idle, 0.99)),
        }


def main(
    people: Annotated[int, typer.Option(min=100)] = 20_000,
    each: Annotated[int, typer.Option(min=1, help="Samples of each person.")] = 2,
    against: Annotated[Path | None, typer.Option(exists=True, file_okay=False)] = None,
) -> None:
    population = Population.invented(DIMS)
    queries = [
        json.dumps({"embeddings": vectors, "admit": False}, default=np.ndarray.tolist).encode()
        for _, vectors in population.samples(100, 1, seed=1)
    ]
    columns = {}
    with TemporaryDirectory(prefix="dprime-bench-") as folder:
        write_pack(population, people, each, pack := Path(folder) / "people.npz")
        for name, checkout in ({"This": None} | ({"Other": against} if against else {})).items():
            note(f"Importing with {checkout or 'this checkout'}…", style="")
            columns[name] = measure(pack, people, queries, checkout)
    show_table(
        ("", *columns),
        [(row, *(f"{c[row]:.1f}" for c in columns.values())) for row in columns["This"]],
    )
    if against:
        gain = columns["Other"]["Seconds"] / columns["This"]["Seconds"]
        say(f"This one is {gain:.1f} times as fast.")
        raise typer.Exit(int(gain < LEAST_GAIN))


if __name__ == "__main__":
    typer.run(main)
