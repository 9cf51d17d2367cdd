"""What it costs to look at the cameras, and how soon a frame comes.

python -m benchmarks.previews [--streams 8] [--full-hd]

Every stream plays an empty room, where looking is the largest share of the cost.
"""

import time

import numpy as np
import typer

from benchmarks.cameras import EMPTY, cpu, processes, running_site
from dprime_client import Client

PAGE_PAUSE = 0.5
"""Seconds that the console waits between two requests."""


def main(streams: int = 8, seconds: float = 60, full_hd: bool = False) -> None:
    with (
        running_site(streams, EMPTY, full_hd) as (service, rtsp, _),
        Client(service.url, service.key) as client,
    ):
        parts = [processes(service, rtsp)[name] for name in ("watcher", "API")]
        time.sleep(10)
        waits, sizes = [], []
        for is_looking in (False, True):
            before, start = np.array([*map(cpu, parts)]), time.monotonic()
            while (asked := time.monotonic()) < start + seconds:
                if is_looking:
                    sizes += [len(each.jpeg) for each in client.cameras.previews(*rtsp.clips)]
                    waits.append(time.monotonic() - asked)
                time.sleep(PAGE_PAUSE)
            watcher, api = (np.array([*map(cpu, parts)]) - before) / (asked - start)
            print(f"Looking: {is_looking}. Cores: watcher {watcher:.3f}, API {api:.3f}.")
    print(f"{len(sizes)} of {streams * len(waits)} frames came, of {np.mean(sizes) / 1e3:.0f} kB.")
    print(f"Wait in s: first {waits[0]:.2f}, median {np.median(waits):.2f}, most {max(waits):.2f}.")


if __name__ == "__main__":
    typer.run(main)
