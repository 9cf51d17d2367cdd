"""The time and memory that embedding a clip takes, against the time that it plays.

python -m benchmarks.clip CLIP [--pool FILE] [--model-dir DIR] [--thumbnails DIR]

On a busy machine, set OMP_NUM_THREADS=1 and read the CPU time.
"""

import threading
import time
from pathlib import Path
from unittest.mock import patch

import av
import psutil
import typer

from models.sample import Sample
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder


def watch_memory(readings, done):
    while not done.wait(0.1):
        readings.append(psutil.Process().memory_info().rss / 2**20)


def main(
    clip: Path,
    pool: Path | None = None,
    model_dir: Path | None = None,
    thumbnails: Path | None = None,
) -> None:
    with av.open(str(clip)) as container:
        plays, frames = container.duration / av.time_base, container.streams.video[0].frames
    embedder = Embedder(IngestConfig(pool, model_dir))
    print("Channels:", ", ".join(f"{c.name} ({c.backbone})" for c in embedder.pool.channels))

    start = time.process_time()
    detector = embedder.framer.people.get()
    if detector is None:
        raise SystemExit("The person detector did not load.")
    print(f"Loading the person detector, once: {time.process_time() - start:.1f} s of CPU")

    memory, done = [], threading.Event()
    threading.Thread(target=watch_memory, args=(memory, done), daemon=True).start()
    looks, detect = [], detector.detect

    def counted(image):
        looks.append(time.process_time())
        return detect(image)

    wall, cpu = time.perf_counter(), time.process_time()
    with patch.object(detector, "detect", counted):
        sightings = embedder.embed(Sample((clip.read_bytes(),), thumbnail=True))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    done.set()

    for number, sighting in enumerate(sorted(sightings, key=lambda s: s.seen), 1):
        first, last = sighting.seen
        print(f"{first:6.1f}–{last:5.1f} s  {sighting.quality}  missing {sighting.missing}")
        if thumbnails:
            thumbnails.mkdir(parents=True, exist_ok=True)
            (thumbnails / f"{number}.jpg").write_bytes(sighting.thumbnail)
    print(f"{len(sightings)} tracks. The detector saw {len(looks)} of {frames} frames.")
    print(f"Play {plays:.0f} s, CPU {cpu:.0f} s ({cpu / plays:.2f}×), wall {wall:.0f} s")
    size = -(-len(memory) // 4)
    peaks = [f"{max(memory[i : i + size]):.0f}" for i in range(0, len(memory), size)]
    print(f"Peak memory in each quarter of the run: {', '.join(peaks)} MB")


if __name__ == "__main__":
    typer.run(main)
