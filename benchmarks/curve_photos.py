"""Lays out the photos that the shipped face curves are made from, for `dprime curve`.

python -m benchmarks.curve_photos LFW OUT [--people FILE]

Each person gives their first photo, and two smaller JPEG copies of it, as cameras would.
"""

import shutil
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

SCALES = ((0.15, 0.35), (0.35, 0.8))


def main(
    lfw: Path,
    out: Path,
    people: Annotated[Path | None, typer.Option(help="Only these folders, one a line.")] = None,
) -> None:
    rng = np.random.default_rng(0)
    names = people.read_text().split() if people else sorted(each.name for each in lfw.iterdir())
    for name in names:
        photo = min((lfw / name).glob("*.jpg"))
        (out / name).mkdir(parents=True)
        shutil.copy(photo, out / name / "0.jpg")
        with Image.open(photo) as image:
            for number, scales in enumerate(SCALES, 1):
                side = round(image.width * rng.uniform(*scales))
                small = image.resize((side, side), Image.Resampling.LANCZOS)
                small.save(out / name / f"{number}.jpg", quality=int(rng.integers(40, 90)))


if __name__ == "__main__":
    typer.run(main)
