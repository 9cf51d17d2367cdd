"""How long a restart takes with a large gallery, beside another checkout on the same data.

    python -m benchmarks.restart [--exemplars 1000000] [--against CHECKOUT] [--runs 3] [--keep DIR]

A million exemplars take 6 GB of disk for each checkout, and minutes to prepare. `--keep` leaves
them in a folder for the next run. With `--against`, it exits with 1 if this one takes over half.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from app.bench.population import Population
from app.bench.service import peak_memory, prepare
from app.bench.throwaway import throwaway_server
from app.cli.bench import DIMS
from app.cli.display import note, say, show_table

MOST = 0.5


def restart(folder: Path, checkout: Path | None) -> tuple[float, float, float]:
    """Seconds until it serves, the processor's seconds, and its peak memory in gigabytes."""
    started = time.perf_counter()
    with throwaway_server(folder / "pool.toml", folder, checkout) as server:
        seconds, used = time.perf_counter() - started, psutil.Process(server.pid).cpu_times()
        return seconds, used.user + used.system, peak_memory(server.pid) / 1e9


def main(
    exemplars: Annotated[int, typer.Option(min=1000)] = 1_000_000,
    against: Annotated[Path | None, typer.Option(exists=True, file_okay=False)] = None,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    keep: Path | None = None,
) -> None:
    checkouts = {"this": None} | ({f"other-{against.name}": against} if against else {})
    with TemporaryDirectory(prefix="dprime-bench-") as scratch:
        folders = {name: (keep or Path(scratch)) / f"{name}-{exemplars}" for name in checkouts}
        for name, folder in folders.items():
            if not (folder / "prepared").exists():
                note(f"Preparing {folder.name}…", style="")
                prepare(Population.invented(DIMS), exemplars, folder, checkouts[name])
                (folder / "prepared").touch()
        # In turns, so that a slow minute on the machine falls on both.
        rounds = [[restart(folders[n], each) for n, each in checkouts.items()] for _ in range(runs)]
    medians = [list(map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]
    show_table(
        ("Checkout", "Seconds", "Processor seconds", "Peak GB"),
        [(n, *(f"{x:.2f}" for x in row)) for n, row in zip(checkouts, medians, strict=True)],
    )
    if against:
        ratios = [ours / theirs for ours, theirs in zip(*medians, strict=True)]
        say("This over the other: time {:.2f}, processor {:.2f}, memory {:.2f}.".format(*ratios))
        raise typer.Exit(int(ratios[0] > MOST))


if __name__ == "__main__":
    typer.run(main)
