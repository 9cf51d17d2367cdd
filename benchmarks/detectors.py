"""What an empty 1080p frame costs through the whole pipeline, with YOLOX and with DETR.

python -m benchmarks.detectors PICTURE [--pool FILE] [--model-dir DIR] [--runs N]

PICTURE shows a place with nobody in it. Of a clip, the first frame is taken. Set OMP_NUM_THREADS=1,
since CPU time counts threads that wait.
"""

import io
import statistics
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import av
import cv2
import typer

from models.detectors.lazy import LazyPersonDetector
from models.pool_file import read_detectors
from models.sample import Framing, Sample
from workers.ingest import IngestConfig
from workers.pipeline import stills
from workers.pipeline.embedder import Embedder

STAGES = ("decode", "face network", "people", "other")


def frame_of(picture: Path) -> bytes:
    with av.open(str(picture)) as container:
        image = next(container.decode(video=0)).to_image(width=1920, height=1080)
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def measure(embedder: Embedder, sample: Sample) -> Counter[str]:
    """CPU seconds of one call: in all, and by stage."""
    spent: Counter[str] = Counter()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **named)
            spent[stage] += time.process_time() - start
            return result

        return call

    parts = [
        ("decode", stills, "decode_image"),
        ("face network", embedder.framer.faces.detector, "detect"),
        ("people", embedder.framer.people.get(), "scan"),
    ]
    with ExitStack() as patches:
        for stage, owner, name in parts:
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        sightings = timed("all", embedder.embed)(sample)
    if any(sighting.vectors for sighting in sightings):
        raise SystemExit("Someone was found in the picture. Give an empty one.")
    spent["other"] = spent["all"] - sum(spent[stage] for stage in STAGES)
    return spent


def main(
    picture: Path, pool: Path | None = None, model_dir: Path | None = None, runs: int = 5
) -> None:
    cv2.setNumThreads(1)
    frame = frame_of(picture)
    embedder = Embedder(IngestConfig(pool, model_dir, "cpu"))
    if embedder.framer.faces is None:
        raise SystemExit("The face detector did not load.")
    detectors = {}
    for name in ("yolox", "detr"):
        detectors[name] = LazyPersonDetector([name], read_detectors(pool).yolox, model_dir, "cpu")
        if detectors[name].get() is None:
            raise SystemExit(detectors[name].warning)
    print(f"Faces are found by {embedder.framer.faces.detector.name}.", detectors["yolox"].note)
    print(f"Median CPU seconds of {runs} runs")
    print(f"{'framing':9}{'detector':9}", *(f"{stage:>12}" for stage in ("all", *STAGES)))

    framing: Framing
    for framing in ("auto", "full"):
        totals = {}
        for name, detector in detectors.items():
            embedder.framer.people = detector
            # The first run allocates memory.
            _, *timings = (
                measure(embedder, Sample((frame,), framing=framing)) for _ in range(runs + 1)
            )
            medians = [statistics.median(t[stage] for t in timings) for stage in ("all", *STAGES)]
            totals[name] = medians[0]
            print(f"{framing:9}{name:9}", *(f"{seconds:12.3f}" for seconds in medians))
        print(f"{framing}: YOLOX costs 1/{totals['detr'] / totals['yolox']:.1f} of DETR")


if __name__ == "__main__":
    typer.run(main)
