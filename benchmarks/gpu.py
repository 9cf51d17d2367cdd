"""Each stage on a GPU against the same machine's CPU, in wall time.

python -m benchmarks.gpu CLIP --pool FILE [--model-dir DIR]

OMP_NUM_THREADS sets how many cores the CPU side may use.
"""

import time
from functools import partial
from pathlib import Path
from statistics import median

import av
import numpy as np
import typer

from app.gallery.index import new_store
from models.devices import uses_cuda
from models.person import Person
from models.sample import Sample, unit
from tests.workers.builders import photo
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder

PEOPLE, ROWS, DIM = 16, 1_000_000, 128


def seconds(work, rounds):
    times = []
    for _ in range(rounds + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times[1:])


def measure(clip, config):
    embedder = Embedder(config)
    with av.open(str(clip)) as container:
        frame = next(container.decode(video=0)).to_ndarray(format="rgb24")
    portrait = np.asarray(photo(zoom=2))
    faces = embedder.framer.find(portrait, "crop")[0].faces
    people = [Person(faces, [frame[:256, :128]])] * PEOPLE
    stages = {
        "Person detector, a frame": partial(embedder.framer.people.get().scan, frame),
        "Face detector, a frame": partial(embedder.framer.faces.detector.detect, frame),
    }
    for channel in embedder.pool.channels:
        if channel.kind != "gait":
            embed = embedder.backbones[channel.name].embed
            stages[f"{channel.backbone}, {PEOPLE} people"] = partial(embed, people)
    if uses_cuda("auto", "faiss"):
        rows = unit(np.random.default_rng(0).standard_normal((ROWS, DIM), np.float32))
        store = new_store(rows, gpu=config.device == "cuda")
        store.add(rows)
        stages[f"Index of {ROWS:,}, a query"] = partial(store.search, rows[:1], 256)
    times = {name: seconds(work, rounds=9) for name, work in stages.items()}
    return times | {"The clip": seconds(partial(embedder.embed, Sample((clip.read_bytes(),))), 1)}


def main(clip: Path, pool: Path | None = None, model_dir: Path | None = None) -> None:
    cpu, gpu = (measure(clip, IngestConfig(pool, model_dir, each)) for each in ("cpu", "cuda"))
    for name in cpu:
        times = f"CPU {1000 * cpu[name]:8.1f} ms, GPU {1000 * gpu[name]:8.1f} ms"
        print(f"{name:30} {times}, {cpu[name] / gpu[name]:5.1f}×")


if __name__ == "__main__":
    typer.run(main)
