"""Small galleries of real faces, from photo to decision.

python -m benchmarks.small_galleries [--lfw DIR] [--model-dir DIR] [--cache DIR]

People are drawn at random, enrolled, and everyone's other photos are identified. A photo in which
no face is found counts as a miss. The face channel is dlib's, with YuNet if it can be had.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from app.evaluation.orl import orl_photo
from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar, Policy
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder
from workers.transport import wire

METHODS = ("default", "paper")
LFW_PHOTOS = 5
ORL_GALLERIES = [(1, 1), (3, 1), (9, 1), (10, 1), (15, 1), (30, 1)]
LFW_GALLERIES = [(1, 2), (9, 2), (10, 2), (49, 2), (50, 2), (100, 2)]
"""People, and photos of each."""


def embed_photos(embedder, photos, cache):
    """Sightings by person, from paths by person."""
    if cache and cache.exists():
        found = wire.loads(cache.read_bytes())
    else:
        found = [[embedder.embed(Sample((p.read_bytes(),))) for p in paths] for paths in photos]
    if cache:
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(wire.dumps(found))
    results = [result for person in found for result in person]
    print(
        f"{len(photos)} people, {len(results)} photos: a face in "
        f"{sum(bool(r[0].vectors) for r in results)}, "
        f"more than one person in {sum(len(r) > 1 for r in results)}"
    )
    return [[result[0] for result in person] for person in found]


def trial(channels, method, people, enrolled):
    """`enrolled` lists photos by person. Returns (right, their photos, let in, strangers')."""
    gallery = Gallery(channels, Policy(method=method, admission="off"))
    gallery.apply(
        [
            Exemplar(f"{who}/{k}", str(who), photo.vectors, quality=photo.quality)
            for who, photos in enrolled.items()
            for k in photos
            if (photo := people[who][k]).vectors
        ]
    )
    gallery.install(gallery.build_epoch())
    queries = [
        (who, photo)
        for who, photos in enumerate(people)
        for k, photo in enumerate(photos)
        if k not in enrolled.get(who, ())
    ]
    counts = np.zeros(4, int)
    decisions = gallery.identify([photo for _, photo in queries])
    for (who, _), decision in zip(queries, decisions, strict=True):
        if who in enrolled:
            counts[:2] += decision.accepted and decision.candidates[0].identity_id == str(who), 1
        else:
            counts[2:] += decision.accepted, 1
    return counts


def report(channels, people, galleries, trials):
    print("people  photos" + "".join(f"  {m + ': accepted':>17}  strangers" for m in METHODS))
    for size, each in galleries:
        rng = np.random.default_rng(size)
        draws = [
            {
                int(who): rng.choice(len(people[who]), each, replace=False).tolist()
                for who in rng.choice(len(people), size, replace=False)
            }
            for _ in range(trials * (5 if size == 1 else 1))
        ]
        line = f"{size:6}  {each:6}"
        for method in METHODS:
            right, mated, let_in, strangers = sum(trial(channels, method, people, d) for d in draws)
            line += f"  {right / mated:17.1%}  {let_in / strangers:9.2%}"
        print(line, flush=True)


def main(
    lfw: Path | None = None,
    model_dir: Path | None = None,
    cache: Path | None = None,
    trials: int = 10,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pool = Path(folder) / "pool.toml"
        pool.write_text('[channels.face]\nbackbone = "dlib"\n')
        embedder = Embedder(IngestConfig(pool, model_dir))
    channels, detector = embedder.pool.channels, embedder.framer.faces.detector.name
    key = f"{detector}-{channels[0].fingerprint}"

    print(f"ORL, faces found by {detector}")
    photos = [[orl_photo(person, k) for k in range(1, 11)] for person in range(1, 41)]
    orl = embed_photos(embedder, photos, cache and cache / f"orl-{key}")
    for method in METHODS:
        counts = trial(channels, method, orl, {who: range(5) for who in range(30)})
        print("The demo's split, {}: {} of {} right, {} of {} strangers".format(method, *counts))
    report(channels, orl, ORL_GALLERIES, trials)

    if lfw:
        print(f"LFW, the first {LFW_PHOTOS} photos of every second person who has as many")
        folders = [sorted(folder.glob("*.jpg")) for folder in sorted(lfw.iterdir())]
        photos = [paths[:LFW_PHOTOS] for paths in folders if len(paths) >= LFW_PHOTOS][::2]
        people = embed_photos(embedder, photos, cache and cache / f"lfw-{key}")
        report(channels, people, LFW_GALLERIES, trials)


if __name__ == "__main__":
    typer.run(main)
