"""Reads labelled data sets from disk. docs/datasets.md describes each layout."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from app.evaluation.datasets.item import UNKNOWN_CAMERA, Item, bad_dataset, folders, images
from app.evaluation.datasets.people import read_people, split_for_testing
from app.evaluation.datasets.stills import (
    AT_USTC_FOLDER,
    prcc_folder,
    read_at_ustc,
    read_cuhk03,
    read_ltcc,
    read_market,
    read_prcc,
    read_sysu,
)
from app.evaluation.datasets.tracklets import CASIA_WALK, read_casia_b, read_ccvid, read_mevid

__all__ = ["LAYOUTS", "UNKNOWN_CAMERA", "Item", "read_dataset", "split_for_testing"]

LAYOUTS: dict[str, Callable[[Path], Iterable[Item]]] = {
    "people": read_people,
    "market1501": read_market,
    "cuhk03": read_cuhk03,
    "ltcc": read_ltcc,
    "prcc": read_prcc,
    "sysu-mm01": read_sysu,
    "ccvid": read_ccvid,
    "mevid": read_mevid,
    "at-ustc": read_at_ustc,
    "casia-b": read_casia_b,
    # For backbones that were not trained on it: every subject is a test subject.
    "casia-b-all": partial(read_casia_b, last_trained=0),
}


def detect_layout(root: Path) -> str:
    children = folders(root)
    names = {child.name for child in children}
    if names & {"bounding_box_train", "bounding_box_test"}:
        return "market1501"
    if (root / "detected" / "bounding_box_test").is_dir():
        return "cuhk03"
    if all((prcc_folder(root) / "test" / camera).is_dir() for camera in "AC"):
        return "prcc"
    if (root / "exp" / "test_id.txt").is_file():
        return "sysu-mm01"
    if names & {"bbox_train", "bbox_test"}:
        return "mevid"
    if any((root / f"{split}.txt").is_file() for split in ("train", "gallery")):
        return "ccvid"
    if any(images(root / name) for name in names & {"train", "test"}):
        return "ltcc"
    if any(AT_USTC_FOLDER.fullmatch(name) for name in names):
        return "at-ustc"
    subjects = (child for child in children if child.name.isdecimal())
    if any(CASIA_WALK.fullmatch(walk.name) for child in subjects for walk in folders(child)):
        return "casia-b"
    return "people"


def read_dataset(root: Path, layout: str = "auto") -> list[Item]:
    """Every sample under `root`, in an order that does not depend on the file system."""
    if layout == "auto":
        layout = detect_layout(root)
    if layout not in LAYOUTS:
        raise bad_dataset(f"Expected the layout auto, {', '.join(LAYOUTS)}, got '{layout}'.")
    items = list(LAYOUTS[layout](root))
    if not items:
        raise bad_dataset(
            f"Found no images in {root}, read as the '{layout}' layout. "
            "docs/datasets.md shows what each layout expects."
        )
    return items
