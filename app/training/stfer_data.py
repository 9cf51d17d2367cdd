"""What STFER trains on: the split, the pictures, their captions and their augmentation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.evaluation.datasets import UNKNOWN_CAMERA, Item
from app.evaluation.datasets.item import bad_dataset
from models.errors import BadInput
from models.person import Image
from workers.ingest import Limits
from workers.pipeline.images import decode_image

MOST_VALIDATION_SAMPLES = 2000
SHIFT = 10 / 256
"""Padding before the random crop, as a share of the height."""

Reader = Callable[[Path], Image]


def hold_out(items: Sequence[Item], share: float, seed: int) -> tuple[list[Item], list[Item]]:
    """Training and validation samples. The query and gallery splits are never used.

    Validation is the data set's own, or else a `share` of its training people.
    """
    rng = np.random.default_rng(seed)
    training = [item for item in items if item.split == "train"]
    validation = [item for item in items if item.split == "val"]
    people = sorted({item.identity for item in training})
    if len(people) < 2:
        raise bad_dataset(
            f"Expected at least 2 people to train on, found {len(people)}. "
            "Give each person a folder of whole-body crops."
        )
    if not validation and share > 0 and len(people) >= 4:
        count = int(np.clip(round(share * len(people)), 2, len(people) - 2))
        held = set(rng.choice(people, count, replace=False).tolist())
        validation = [item for item in training if item.identity in held]
        training = [item for item in training if item.identity not in held]
    kept = np.sort(rng.permutation(len(validation))[:MOST_VALIDATION_SAMPLES])
    return training, [validation[row] for row in kept]


def with_cameras(items: Sequence[Item]) -> list[Item]:
    """Give each sample of no known camera its own, so that it cannot be its own match."""
    return [
        replace(item, camera=UNKNOWN_CAMERA - 1 - row) if item.camera == UNKNOWN_CAMERA else item
        for row, item in enumerate(items)
    ]


def read_picture(path: Path) -> Image:
    """Decoded as the service would decode it."""
    try:
        return decode_image(path.read_bytes(), Limits()).pixels
    except OSError as error:
        raise bad_dataset(f"{path}: {error.strerror}.") from error
    except BadInput as error:
        raise bad_dataset(f"{path}: {error.detail}") from error


def middle_file(item: Item) -> Path:
    """The picture that stands for a tracklet in captions and validation."""
    return item.files[len(item.files) // 2]


def middle_picture(item: Item, read: Reader = read_picture) -> Image:
    return read(middle_file(item))


def augment(image: Image, erasing: float, rng: np.random.Generator) -> Image:
    """Pad and crop, mirror, and with the probability `erasing` cover a rectangle with noise."""
    height, width, _ = image.shape
    pad = round(SHIFT * height)
    top, left = rng.integers(2 * pad + 1, size=2)
    padded = np.pad(image, ((pad, pad), (pad, pad), (0, 0)))
    image = padded[top : top + height, left : left + width, :][:, :: rng.choice([1, -1])].copy()
    if rng.random() < erasing:
        area, aspect = rng.uniform(0.02, 1 / 3) * height * width, np.exp(rng.uniform(-1.2, 1.2))
        tall = min(round((area * aspect) ** 0.5), height)
        wide = min(round((area / aspect) ** 0.5), width)
        top, left = rng.integers(height - tall + 1), rng.integers(width - wide + 1)
        image[top : top + tall, left : left + wide] = rng.integers(256, size=(tall, wide, 3))
    return image
