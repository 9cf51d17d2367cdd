"""The CPU time that a clip takes through `POST /identify`, against the time that it plays.

python -m benchmarks.clip CLIP [--pool FILE] [--model-dir DIR]
"""

import tempfile
from pathlib import Path

import av
import psutil
import typer

from tests.servers import Dprime


def cpu_seconds(service):
    api = psutil.Process(service.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (api, *api.children()))


def main(clip: Path, pool: Path | None = None, model_dir: Path | None = None) -> None:
    with av.open(str(clip)) as container:
        plays = container.duration / av.time_base
    with tempfile.TemporaryDirectory() as folder:
        pool, model_dir = (path and path.absolute() for path in (pool, model_dir))
        with Dprime(folder, pool, model_dir=model_dir) as service:
            before = cpu_seconds(service)
            reply = service.client.post("/identify", content=clip.read_bytes(), timeout=None)
            cpu = cpu_seconds(service) - before
    results = reply.raise_for_status().json()["results"]
    for result in sorted(results, key=lambda result: result["seen"]):
        first, last = result["seen"]
        print(f"{first:6.1f}–{last:5.1f} s  {result['quality']}  missing {result['missing']}")
    print(f"{len(results)} tracks. It plays {plays:.0f} s, and takes {cpu:.1f} s of CPU.")
    print(f"That is {cpu / plays:.2f} of a core.")


if __name__ == "__main__":
    typer.run(main)
