import cv2
import numpy as np
import pytest

from app.evaluation.datasets import Item, detect_layout, read_dataset, split_for_testing
from app.evaluation.datasets.masks import read_masks
from models.errors import BadInput


def tree(root, *names, **texts):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    for name, text in texts.items():
        (root / f"{name}.txt").write_bytes(text.encode())
    return root


def read(root, layout, *fields):
    assert detect_layout(root) == layout
    return [tuple(getattr(item, field) for field in fields) for item in read_dataset(root)]


def test_a_folder_per_person(tmp_path):
    clutter = (".DS_Store", "a/Thumbs.db", "a/._1.JPG", "__MACOSX/a/1.jpg")
    tree(tmp_path, "a/1.JPG", "a/run/10.png", "a/run/9.png", "cafe\u0301/1.webp", *clutter)
    assert read(tmp_path, "people", "identity", "split", "files") == [
        ("a", "train", (tmp_path / "a/1.JPG",)),
        ("a", "train", (tmp_path / "a/run/9.png", tmp_path / "a/run/10.png")),
        ("caf\u00e9", "train", (tmp_path / "cafe\u0301/1.webp",)),
    ]


def test_people_sorted_into_splits(tmp_path):
    tree(tmp_path, "train/a/1.jpg", "query/b/1.jpg", "gallery/b/2.jpg")
    expected = [("a", "train"), ("b", "query"), ("b", "gallery")]
    assert read(tmp_path, "people", "identity", "split") == expected


def test_the_first_half_of_each_person_is_enrolled():
    items = [Item((), identity, "train") for identity in "aaab"]
    splits = [item.split for item in split_for_testing(items)]
    assert splits == ["gallery", "gallery", "query", "gallery"]


def test_market_drops_junk_and_keeps_distractors_apart(tmp_path):
    test = [f"bounding_box_test/{name}.jpg" for name in ("-1_c1s1_1", "0000_c2s1_1", "0000_c2s1_2")]
    tree(tmp_path, "bounding_box_train/0677_c4s3_062404_01.jpg", "query/0001_c1s1_1.jpg", *test)
    assert read(tmp_path, "market1501", "identity", "split", "camera") == [
        ("0677", "train", 4),
        ("0001", "query", 1),
        ("0000_c2s1_1", "gallery", 2),
        ("0000_c2s1_2", "gallery", 2),
    ]


def test_cuhk03_is_read_with_the_detectors_boxes(tmp_path):
    for boxes, person in (("detected", "0003"), ("labeled", "0004")):
        tree(tmp_path / boxes, f"query/{person}_c1_21.png", f"bounding_box_test/{person}_c2_26.png")
    expected = [("0003", "query", 1), ("0003", "gallery", 2)]
    assert read(tmp_path, "cuhk03", "identity", "split", "camera") == expected
    assert {item.identity for item in read_dataset(tmp_path / "labeled", "cuhk03")} == {"0004"}


@pytest.mark.parametrize("start", ["", "rgb"])
def test_prcc(tmp_path, start):
    tested = (f"rgb/test/{camera}/001/cropped_rgb001.jpg" for camera in "ABC")
    tree(tmp_path, "rgb/train/092/C_cropped_rgb001.jpg", "rgb/val/092/B_1.jpg", *tested)
    tree(tmp_path, "sketch/train/092/A_1.jpg")
    assert read(tmp_path / start, "prcc", "identity", "split", "camera", "outfit") == [
        ("092", "train", 3, "changed"),
        ("092", "val", 2, "first"),
        ("001", "gallery", 1, "first"),
        ("001", "query", 2, "first"),
        ("001", "query", 3, "changed"),
    ]


def test_sysu_mm01(tmp_path):
    shots = ["cam1/0001", "cam3/0001", "cam4/0334", "cam2/0006", "cam6/0006", "cam1/0099"]
    tree(tmp_path, "exp/available_id.mat", *(f"{shot}/0001.jpg" for shot in shots))
    tree(tmp_path / "exp", train_id="1,2", val_id="\ufeff334\r\n", test_id="6, 10\n")
    assert read(tmp_path, "sysu-mm01", "identity", "split", "camera", "modality") == [
        ("0001", "train", 1, "rgb"),
        ("0001", "train", 3, "infrared"),
        ("0334", "val", 4, "rgb"),
        ("0006", "gallery", 2, "rgb"),
        ("0006", "query", 6, "infrared"),
    ]
    tree(tmp_path / "exp", test_id="6;10")
    with pytest.raises(BadInput, match=r"test_id.txt: expected numbers.*'6;10'"):
        read_dataset(tmp_path)


def test_ltcc(tmp_path):
    tree(tmp_path, "train/144_1_c11_011239.png", "query/002_3_c2_1.png", "test/002_4_c5_1.png")
    assert read(tmp_path, "ltcc", "identity", "split", "outfit", "camera") == [
        ("144", "train", "1", 11),
        ("002", "query", "3", 2),
        ("002", "gallery", "4", 5),
    ]


def test_ccvid_with_lists_saved_on_windows(tmp_path):
    tree(
        tmp_path,
        *("session1/001_01/1.jpg", "session1/001_01/2.jpg", "session3/001_02/1.jpg"),
        query="\ufeffsession1\\001_01\t001\tu1\r\n\r\n",
        gallery="session3/001_02 001 u2\n",
    )
    assert read(tmp_path, "ccvid", "identity", "split", "outfit", "camera") == [
        ("001", "query", "u1", 1),
        ("001", "gallery", "u2", 14),
    ]
    assert len(read_dataset(tmp_path)[0].files) == 2


MEVID_FRAMES = [f"0201O003C330T004F0019{frame}.jpg" for frame in range(3)]


def mevid(root, tracks):
    frames = [f"bbox_test/0201/{name}" for name in MEVID_FRAMES]
    names = "\n".join(MEVID_FRAMES)
    return tree(root, *frames, test_name=names, track_test_info=tracks, query_IDX="2.0e+00\n")


def test_mevid_counts_empty_tracklets_in_its_query_rows(tmp_path):
    mevid(tmp_path, "0.0e+00 1.0e+00 2.01e+02 3.0 330.0\n2 1 201 3 330\n2 2 201 4 331\n")
    files = tuple(tmp_path / "bbox_test/0201" / name for name in MEVID_FRAMES)
    assert read(tmp_path, "mevid", "identity", "split", "outfit", "camera", "files") == [
        ("0201", "gallery", "3", 330, files[:2]),
        ("0201", "query", "4", 331, files[2:]),
    ]


def test_at_ustc(tmp_path):
    shots = ["cam01-f0", "cam02-f1", "cam08-f3", "cam09-f4", "cam16-f9"]
    tree(tmp_path, *(f"p001-d01-c02/{shot}-0050.jpg" for shot in shots))
    assert read(tmp_path, "at-ustc", "split", "subset", "modality", "outfit") == [
        ("train", "", "rgb", "02"),
        ("val", "", "rgb", "02"),
        ("query", "day-long", "rgb", "02"),
        ("query", "night-short", "infrared", "02"),
        ("gallery", "night-long", "infrared", "02"),
    ]


def test_casia_b(tmp_path):
    walks = ["074/nm-01/000", "075/cl-01/180", "075/nm-04/090", "075/nm-05/090"]
    tree(tmp_path, *(f"{walk}/1.png" for walk in walks), "075/bkgrd/090/1.png")
    assert read(tmp_path, "casia-b", "split", "subset", "camera", "silhouettes") == [
        ("train", "normal", 0, True),
        ("query", "coat", 180, True),
        ("gallery", "normal", 90, True),
        ("query", "normal", 90, True),
    ]
    assert read_dataset(tmp_path, "casia-b-all")[0].split == "gallery"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda root: root / "absent", "readable folder"),
        (lambda root: tree(root, "notes.doc"), "no images"),
        (lambda root: tree(root, "bounding_box_test/me.jpg"), "0677_c4s3.*me.jpg"),
        (lambda root: tree(root, "p1-d1-c1/cam01-f10-1.jpg"), "got f10"),
        (lambda root: tree(root, train="\nsession1/001_01 001"), "line 2"),
        (lambda root: mevid(root, "0 1 201 nan 330"), "5 numbers"),
        (lambda root: mevid(root, "0 3 201 3 330"), "lists 3 frames"),
    ],
)
def test_a_fault_is_named(tmp_path, build, message):
    with pytest.raises(BadInput, match=message):
        read_dataset(build(tmp_path))


def test_a_strip_equals_its_frames(tmp_path):
    frames = np.random.default_rng(0).integers(2, size=(3, 8, 5), dtype=np.uint8)
    files = [tmp_path / name for name in ("0.png", "1.png", "2.png", "strip-3.png", "strip-5.png")]
    for path, image in zip(files, [*frames, *[np.vstack(frames) * 255] * 2], strict=True):
        cv2.imwrite(str(path), image)
    for chosen in (files[:3], files[3:4]):
        assert np.array_equal(read_masks(Item(tuple(chosen), "a", "train")), frames * 255)
    with pytest.raises(BadInput, match="height of 24"):
        read_masks(Item((files[4],), "a", "train"))
    with pytest.raises(BadInput, match="cannot be read"):
        read_masks(Item((tree(tmp_path, "empty.png") / "empty.png",), "a", "train"))
