"""Lays out LFW as people who stand before a camera, for `dprime embed` and `benchmarks.lingering`.

python -m benchmarks.lingering_photos LFW OUT

A stranger's views come from all their photos, so they differ more than those of one visit would.
A member is enrolled from one photo, and their views come from another.
"""

from pathlib import Path
from shutil import copy

import numpy as np
import typer
from PIL import Image, ImageFilter

MANY_PHOTOS = 10


def save_views(photos: list[Path], views: int, folder: Path, rng: np.random.Generator) -> None:
    """Each is tilted, shifted, shrunk, blurred and compressed by its own amount."""
    folder.mkdir(parents=True)
    for number in range(views):
        with Image.open(photos[rng.integers(len(photos))]) as photo:
            shift = tuple(rng.integers(-12, 13, 2).tolist())
            view = photo.rotate(rng.uniform(-10, 10), Image.Resampling.BICUBIC, translate=shift)
        side = round(view.width * rng.uniform(0.2, 0.8))
        view = view.resize((side, side), Image.Resampling.LANCZOS)
        view = view.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1)))
        view.save(folder / f"{number}.jpg", quality=int(rng.integers(40, 90)))


def main(
    lfw: Path,
    out: Path,
    strangers: int = 80,
    views: int = 200,
    enrolled: int = 900,
    members: int = 200,
    member_views: int = 6,
) -> None:
    rng = np.random.default_rng(0)
    people = [sorted(each.glob("*.jpg")) for each in sorted(lfw.iterdir()) if each.is_dir()]
    people = [people[n] for n in rng.permutation(len(people))]
    for photos in [each for each in people if len(each) >= MANY_PHOTOS][:strangers]:
        save_views(photos, views, out / "query" / photos[0].parent.name, rng)
    for n, photos in enumerate([each for each in people if 1 < len(each) < MANY_PHOTOS][:enrolled]):
        name = photos[0].parent.name
        (out / "gallery" / name).mkdir(parents=True)
        copy(photos[0], out / "gallery" / name)
        if n < members:
            save_views(photos[1:2], member_views, out / "query" / name, rng)


if __name__ == "__main__":
    typer.run(main)
