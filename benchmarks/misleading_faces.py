"""Turned and covered faces, from photo to decision at the service's own threshold.

python -m benchmarks.misleading_faces turned|covered|bare|real|empty POOL [--photos DIR]

The models lie beside the pool file. `--photos` has a folder for each person, as LFW does, and
without it the ORL faces are used. Only every second person is taken, since the limits in
`models/detectors` were chosen on the others. For `real`, it holds photos of people in masks.
"""

import io
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import typer

from app.evaluation.orl import orl_photo
from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar, Policy
from models.alignment import align
from models.person import Face
from models.sample import Sample, Sighting
from tests.covers import BEARDED, STYLES, covered
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder

DRAWS = 20
app = typer.Typer()


@dataclass
class Seen:
    face: Face
    sighting: Sighting


def load(pool):
    return Embedder(IngestConfig(pool, pool.parent))


def read(path):
    with PIL.Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def people_in(photos, count, each):
    """By person, a photo to enrol and then others."""
    if photos is None:
        return [[read(orl_photo(p, n)) for n in (1, 6, 8, 10)[:each]] for p in range(1, 41)]
    folders = [sorted(folder.glob("*.jpg")) for folder in sorted(photos.iterdir())][1::2]
    enough = [paths[:each] for paths in folders if len(paths) >= each]
    return [[read(path) for path in paths] for paths in enough[:count]]


def face_in(embedder, image):
    return next((p.faces[0] for p in embedder.framer.find(image, "auto") if p.faces), None)


def see(embedder, image):
    """The face channel of the largest person who has a face."""
    for person in embedder.framer.find(image, "auto"):
        sighting = embedder.embed_people([person])[0].only(["face"])
        if sighting.vectors:
            return Seen(person.faces[0], sighting)
    return None


def decide(embedder, enrolled, queries, size):
    """The shares of members and strangers who are named. A photo with no face names nobody."""
    counts = np.zeros(4)
    asked = [(who, seen) for who, own in enumerate(queries) for seen in own]
    for seed in range(DRAWS):
        members = np.random.default_rng(seed).permutation(len(queries))[:size].tolist()
        gallery = Gallery(embedder.pool.channels, Policy(admission="off"))
        stored = {str(who): enrolled[who].sighting for who in members if enrolled[who]}
        gallery.apply([Exemplar(k, k, s.vectors, quality=s.quality) for k, s in stored.items()])
        gallery.refresh()
        decisions = gallery.identify([s.sighting if s else Sighting({}) for _, s in asked])
        for (who, _), decision in zip(asked, decisions, strict=True):
            right = decision.matched == str(who)
            counts += (right, 1, 0, 0) if who in members else (0, 0, decision.accepted, 1)
    return f"{counts[0] / counts[1]:.1%} / {counts[2] / counts[3]:.1%}"


def backdrop(width, height, rng):
    """Blotches of colour, with grain."""
    blotches = rng.integers(40, 200, (height // 60, width // 60, 3), np.uint8)
    smooth = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.add(smooth, rng.integers(0, 8, smooth.shape, np.uint8))


def in_room(image, rng):
    room = backdrop(1280, 960, rng)
    x, y = rng.integers(100, 600, 2)
    room[y : y + image.shape[0], x : x + image.shape[1]] = image
    return room


@app.command()
def turned(pool: Path, photos: Path | None = None, people: int = 60, room: bool = False) -> None:
    """With `--room`, each photo is a small part of a 1280×960 picture."""
    embedder, rng = load(pool), np.random.default_rng(0)
    images = people_in(photos, people, 2)
    if room:
        images = [[in_room(image, rng) for image in own] for own in images]
    print("degrees  found  as upright  members / strangers named: upright enrolled, turned  CPU ms")
    ways = []
    for turns in range(4):
        started = time.process_time()
        ways.append([[see(embedder, np.rot90(i, turns).copy()) for i in own] for own in images])
        cost = (time.process_time() - started) / len(images) / 2
        now, upright = ([seen for own in way for seen in own] for way in (ways[-1], ways[0]))
        same = [
            bool(a and a.sighting.vectors["face"] @ b.sighting.vectors["face"] > 0.99)
            for a, b in zip(now, upright, strict=True)
            if b
        ]
        named = [
            decide(
                embedder, [own[0] for own in way], [own[1:] for own in ways[-1]], len(images) // 2
            )
            for way in (ways[0], ways[-1])
        ]
        found = np.mean([seen is not None for seen in now])
        print(
            f"{90 * turns:7} {found:6.1%} {np.mean(same):11.1%} ",
            *named,
            f"{cost * 1000:.0f}",
            sep="   ",
        )


@app.command("covered")
def covered_faces(pool: Path, photos: Path | None = None, people: int = 60, size: int = 10) -> None:
    """Everyone wears the same cover, which is the worst case. `size` people are enrolled."""
    embedder = load(pool)
    images = people_in(photos, people, 2 if photos else 3)
    bare = [[see(embedder, image) for image in own] for own in images]
    first = [own[0] for own in bare]
    print("bare:", decide(embedder, first, [own[1:] for own in bare], size))
    print("cover  found  flagged  median quality  members / strangers named, with enrolled:")
    print("       covered photos; bare ones in place of those flagged; bare photos")
    for seed, style in enumerate(STYLES):
        worn = [
            [
                seen
                and see(
                    embedder,
                    covered(image, seen.face.landmarks, style, np.random.default_rng(seed)),
                )
                for image, seen in zip(own, faces, strict=True)
            ]
            for own, faces in zip(images, bare, strict=True)
        ]
        faces = [seen.face for own in worn for seen in own if seen]
        if not faces:
            print(f"{style:14} none found")
            continue
        sent = [own[0] for own in worn]
        kept = [a if a and not a.face.covered else b for a, b in zip(sent, first, strict=True)]
        named = [decide(embedder, g, [own[1:] for own in worn], size) for g in (sent, kept, first)]
        print(
            f"{style:14} {len(faces) / sum(map(len, worn)):6.1%}",
            _flagged(faces),
            *named,
            sep="   ",
        )


@app.command()
def bare(pool: Path, photos: Path | None = None, people: int = 1000) -> None:
    """How many bare faces are taken for covered ones."""
    embedder, rng = load(pool), np.random.default_rng(0)
    images = [image for own in people_in(photos, people, 1 if photos else 4) for image in own]
    faces = [face for image in images if (face := face_in(embedder, image))]
    aligned = np.array([align(face.image, face.landmarks).mean(axis=2) for face in faces])
    cheeks = np.median(aligned[:, 62:74, 30:82], axis=(1, 2))
    chins = np.median(aligned[:, 100:, 36:76], axis=(1, 2))
    tenth = len(faces) // 10
    groups = {
        "all": faces,
        "darkest cheeks": [faces[i] for i in np.argsort(cheeks)[:tenth]],
        "darkest chins for their cheeks": [faces[i] for i in np.argsort(chins / cheeks)[:tenth]],
    }
    if photos is None:
        bearded = [read(orl_photo(p, n)) for p in BEARDED for n in range(1, 11)]
        groups["bearded"] = [face for image in bearded if (face := face_in(embedder, image))]
    changes = {
        "grey": lambda image: np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3),
        "like infrared": lambda image: _like_infrared(image, rng),
        "a quarter of the light": lambda image: image // 4,
        "a third of the size": lambda image: np.asarray(PIL.Image.fromarray(image).reduce(3)),
    }
    for name, change in changes.items():
        groups[name] = [face for image in images if (face := face_in(embedder, change(image)))]
    for name, group in groups.items():
        print(f"{name:32} {len(group):5} faces", _flagged(group))


@app.command()
def real(pool: Path, photos: Path) -> None:
    embedder = load(pool)
    found = [face_in(embedder, read(path)) for path in sorted(photos.iterdir())[1::2]]
    faces = [face for face in found if face]
    unflagged = np.mean([face.quality >= 0.5 for face in faces])
    print(f"{len(faces)} faces in {len(found)} photos", _flagged(faces), f"{unflagged:.1%} clear")


@app.command()
def empty(pool: Path, repeats: int = 20) -> None:
    """The CPU time of a 1080p JPEG with nobody in it."""
    embedder, file = load(pool), io.BytesIO()
    PIL.Image.fromarray(backdrop(1920, 1080, np.random.default_rng(0))).save(file, "JPEG")
    for framing in ("auto", "full"):
        sample = Sample((file.getvalue(),), framing=framing)
        embedder.embed(sample)
        started = time.process_time()
        for _ in range(repeats):
            embedder.embed(sample)
        print(f"{framing}: {(time.process_time() - started) / repeats * 1000:.0f} ms")


def _like_infrared(image, rng):
    """Skin is pale and even in near infrared, and a night camera is soft and grainy."""
    pale = cv2.GaussianBlur(255 * (image[..., 0] / 255) ** 0.6, (0, 0), 0.8)
    return np.dstack([np.clip(pale + rng.normal(0, 5, pale.shape), 0, 255).astype(np.uint8)] * 3)


def _flagged(faces):
    share, quality = np.mean([f.covered for f in faces]), np.median([f.quality for f in faces])
    return f"{share:6.1%} flagged, quality {quality:.2f}"


if __name__ == "__main__":
    app()
