"""How well people are followed through a clip whose true tracks are known.

python -m benchmarks.tracking CLIP TRUTH [--pool FILE] [--model-dir DIR]

TRUTH has a line for each box: frame (from 1), id, left, top, width, height.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import typer
from scipy.optimize import linear_sum_assignment

from models.geometry import box_between, corners, iou
from workers.ingest import IngestConfig
from workers.pipeline.eyes import DetectorEyes
from workers.pipeline.loading import load_framer
from workers.video.frame import Frame
from workers.video.tracker import Tracker

SAME_BOX = 0.5


@dataclass
class Scores:
    tracks: int
    idf1: float
    purity: float
    """Of the boxes that are on somebody, the share that are on their track's main person."""


def follow(clip, framer, skip=0):
    """For each track, its box in every frame from its first to its last. Gaps are filled evenly."""
    tracker, seen = Tracker(DetectorEyes(framer)), defaultdict(dict)
    with av.open(str(clip)) as container:
        rate = float(container.streams.video[0].average_rate)
        for index, source in enumerate(container.decode(video=0)):
            if index < skip:
                continue
            tracker.step(frame := Frame(source, index / rate))
            for track in tracker.tracks:
                if track.trail.time == frame.time:
                    seen[track][index] = np.multiply(corners(track.trail.spot.box), frame.scale)
    paths = []
    for boxes in seen.values():
        frames = range(min(boxes), max(boxes) + 1)
        sides = [np.interp(frames, list(boxes), side) for side in np.array([*boxes.values()]).T]
        paths.append({frame: box_between(*box) for frame, *box in zip(frames, *sides, strict=True)})
    return paths


def read_truth(file):
    truth = defaultdict(dict)
    for frame, person, left, top, width, height in np.loadtxt(file, delimiter=",")[:, :6]:
        truth[int(frame) - 1][int(person)] = box_between(left, top, left + width, top + height)
    return truth


def score(paths, truth):
    people = sorted({person for boxes in truth.values() for person in boxes})
    matches, nearest = np.zeros((len(paths), len(people))), [Counter() for _ in paths]
    for row, path in enumerate(paths):
        for frame, box in path.items():
            overlaps = {person: iou(box, true) for person, true in truth[frame].items()}
            near = [person for person, overlap in overlaps.items() if overlap >= SAME_BOX]
            matches[row, [people.index(person) for person in near]] += 1
            if near:
                nearest[row][max(near, key=overlaps.get)] += 1
    hits = matches[linear_sum_assignment(matches, maximize=True)].sum()
    boxes = sum(map(len, paths)) + sum(map(len, truth.values()))
    own = sum(max(counts.values(), default=0) for counts in nearest)
    return Scores(len(paths), 2 * hits / boxes, own / sum(counts.total() for counts in nearest))


def main(clip: Path, truth: Path, pool: Path | None = None, model_dir: Path | None = None) -> None:
    framer = load_framer(IngestConfig(pool, model_dir))
    # Starting a frame later puts every look on other frames, which shows what is luck.
    for skip in (0, 1):
        found = score(follow(clip, framer, skip), read_truth(truth))
        print(
            f"From frame {skip + 1}: {found.tracks} tracks, IDF1 {found.idf1:.3f}, "
            f"{found.purity:.1%} of boxes on their track's main person"
        )


if __name__ == "__main__":
    typer.run(main)
