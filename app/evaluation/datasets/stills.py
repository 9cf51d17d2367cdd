"""The public data sets whose samples are single images."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from app.evaluation.datasets.item import (
    Item,
    Split,
    bad_dataset,
    folders,
    images,
    name_fields,
    table_rows,
)

AT_USTC_FOLDER = re.compile(r"p(\d+)-d\d+-c(\d+)", re.IGNORECASE)
AT_USTC_SUBSETS = ("day-short", "day-long", "night-short", "night-long")
AT_USTC_LAST_RGB_CAMERA = 8
AT_USTC_FLAGS: list[tuple[Split, str]] = [("train", ""), ("val", "")]
AT_USTC_FLAGS += [("query", subset) for subset in AT_USTC_SUBSETS]
AT_USTC_FLAGS += [("gallery", subset) for subset in AT_USTC_SUBSETS]
PRCC_CAMERAS = "ABC"
SYSU_SUBSET = "sysu-mm01"
SYSU_CAMERAS, SYSU_INFRARED = range(1, 7), (3, 6)


def _images_by_split(root: Path, names: dict[str, Split]) -> Iterator[tuple[Path, Split]]:
    for name, split in names.items():
        if (root / name).is_dir():
            yield from ((path, split) for path in images(root / name))


def read_market(root: Path) -> Iterator[Item]:
    for path, split in _images_by_split(
        root, {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"}
    ):
        person, camera = name_fields(path, r"(-1|\d+)_c(\d+)", "0677_c4s3_062404_01.jpg")
        if person == "-1":
            continue
        # The distractors share the number 0, but they are not one person.
        identity = person if int(person) else path.stem
        yield Item((path,), identity, split, int(camera))


def read_cuhk03(root: Path) -> Iterator[Item]:
    """CUHK03-NP is two copies of Market's layout. Papers test the one with a detector's boxes."""
    return read_market(root / "detected" if (root / "detected").is_dir() else root)


def prcc_folder(root: Path) -> Path:
    return root / "rgb" if (root / "rgb").is_dir() else root


def read_prcc(root: Path) -> Iterator[Item]:
    """Cameras A and B saw the same clothes, and C others."""

    def item(path: Path, split: Split, camera: str) -> Item:
        outfit = "changed" if camera == "C" else "first"
        return Item((path,), path.parent.name, split, PRCC_CAMERAS.index(camera) + 1, outfit)

    def photos(folder: Path) -> list[Path]:
        people = folders(folder) if folder.is_dir() else []
        return [path for person in people for path in images(person)]

    root = prcc_folder(root)
    splits: tuple[Split, ...] = ("train", "val")
    for split in splits:
        for path in photos(root / split):
            (camera,) = name_fields(path, "([ABC])_", "A_cropped_rgb001.jpg")
            yield item(path, split, camera.upper())
    for camera in PRCC_CAMERAS:
        for path in photos(root / "test" / camera):
            yield item(path, "gallery" if camera == "A" else "query", camera)


def read_sysu(root: Path) -> Iterator[Item]:
    """Of the tested people, the infrared pictures are the queries."""
    parts: dict[str, tuple[Split, Split, str]] = {
        "train": ("train", "train", ""),
        "val": ("val", "val", ""),
        "test": ("gallery", "query", SYSU_SUBSET),
    }
    for name, (by_day, by_night, subset) in parts.items():
        for person, camera in product(_sysu_people(root / "exp" / f"{name}_id.txt"), SYSU_CAMERAS):
            folder = root / f"cam{camera}" / person
            for path in images(folder) if folder.is_dir() else ():
                if camera in SYSU_INFRARED:
                    yield Item((path,), person, by_night, camera, "", "infrared", subset)
                else:
                    yield Item((path,), person, by_day, camera, "", "rgb", subset)


def _sysu_people(listing: Path) -> list[str]:
    words = " ".join(word for _, line in table_rows(listing) for word in line)
    numbers = words.replace(",", " ").split()
    if wrong := [number for number in numbers if not number.isdecimal()]:
        raise bad_dataset(f"{listing}: expected numbers such as 6,10,17, got '{wrong[0]}'.")
    return [f"{number:04d}" for number in sorted({*map(int, numbers)})]


def read_ltcc(root: Path) -> Iterator[Item]:
    for path, split in _images_by_split(
        root, {"train": "train", "query": "query", "test": "gallery"}
    ):
        person, outfit, camera = name_fields(path, r"(\d+)_(\d+)_c(\d+)_", "144_1_c11_011239.png")
        yield Item((path,), person, split, int(camera), outfit)


def read_at_ustc(root: Path) -> Iterator[Item]:
    for folder in folders(root):
        if not (match := AT_USTC_FOLDER.fullmatch(folder.name)):
            continue
        person, outfit = match.groups()
        for path in images(folder):
            camera, flag = map(int, name_fields(path, r"cam(\d+)-f(\d+)-", "cam01-f0-0050.jpg"))
            if flag >= len(AT_USTC_FLAGS):
                raise bad_dataset(f"Expected a flag from f0 to f9, got f{flag} in {path}.")
            split, subset = AT_USTC_FLAGS[flag]
            infrared = camera > AT_USTC_LAST_RGB_CAMERA
            yield Item(
                (path,), person, split, camera, outfit, "infrared" if infrared else "rgb", subset
            )
