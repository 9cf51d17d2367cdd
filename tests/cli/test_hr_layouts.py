"""Folders and ZIPs as HR lays them out. The command and the console must read them alike."""

import zipfile
from pathlib import Path

import pytest

from app.intake.archive import members
from app.intake.columns import Layout
from app.intake.plan import plan
from models.errors import BadInput
from tests.hr_files import understated, workbook, zipped
from tests.shared import shared_data

SHEET = b"Employee No,First name,Last name\n17,Night,Porter\n18,Day,Porter\n"
PATHS = b"id,photo\n17,photos/a.jpg\n18,b.jpg\n"
BOTH = {"17": ["0017.jpg"], "18": ["18.png"]}
LAYOUTS = {
    "flat": (
        {"0017.jpg": b"", "0017.pdf": b"", "b-18.JPG.jpg": b"", "19.0.png": b"", "notes.txt": b""},
        {"0017": ["0017.jpg", "0017.pdf"], "b-18": ["b-18.JPG.jpg"], "19": ["19.0.png"]},
        ["not_a_photo"],
    ),
    "flat, with macOS's litter": (
        {"photos/17.jpg": b"", "__MACOSX/photos/._17.jpg": b"", "photos/.DS_Store": b""},
        {"17": ["17.jpg"]},
        [],
    ),
    "flat, beside a folder": (
        {"17.jpg": b"", "18.jpg": b"", "old/19.jpg": b""},
        {"17": ["17.jpg"], "18": ["18.jpg"]},
        ["stray_folder"],
    ),
    "a folder each": (
        {"17/1.jpg": b"", "18/1.jpg": b"", "18/2.jpg": b"", "costs.csv": b"a,b"},
        {"17": ["1.jpg"], "18": ["1.jpg", "2.jpg"]},
        ["loose_file"],
    ),
    "a sheet beside its photos": ({"s.csv": SHEET, "0017.jpg": b"", "18.png": b""}, BOTH, []),
    "a sheet above": ({"s.csv": SHEET, "Badges/0017.jpg": b"", "Badges/18.png": b""}, BOTH, []),
    "a workbook, and a folder each": (
        {"s.xlsx": workbook([["ID"], [1], [2]]), "1/2.jpg": b""},
        {"1": ["2.jpg"]},
        ["no_file"],
    ),
    "two photos that could be 17": (
        {"s.csv": SHEET, "017.jpg": b"", "0017.jpg": b"", "18.png": b""},
        {"18": ["18.png"]},
        ["no_row", "no_row", "no_file"],
    ),
    "two rows that could be 017": (
        {"s.csv": b"id\n17\n0017", "017.jpg": b"", "0017.jpg": b""},
        {"0017": ["0017.jpg"]},
        ["no_row", "no_file"],
    ),
    "paths, and photos that moved": (
        {"s.csv": PATHS, "a.jpg": b"", "Staff photos/b.jpg": b""},
        {"17": ["a.jpg"], "18": ["b.jpg"]},
        [],
    ),
    "a path whose end is another person's": (
        {"s.csv": b"id,photo\n17,17/a.jpg\n18,18/a.jpg", "17/a.jpg": b""},
        {"17": ["a.jpg"]},
        ["file_not_found"],
    ),
}


def on_disk(dprime, files):
    for name, content in files.items():
        Path("hr", name).parent.mkdir(parents=True, exist_ok=True)
        Path("hr", name).write_bytes(content)
    return dry_run(dprime, "hr")


def in_a_zip(dprime, files):
    Path("hr.zip").write_bytes(zipped(files))
    return dry_run(dprime, "hr.zip")


def in_a_zip_of_the_folder(dprime, files):
    return in_a_zip(dprime, {f"hr/{name}": content for name, content in files.items()})


def dropped(_, files):
    sheets = {name: content for name, content in files.items() if content}
    found = plan(list(files), sheets, Layout(), [])
    people = {p.identity: [Path(photo.file).name for photo in p.photos] for p in found.people}
    return people, [remark.reason for remark in found.skipped]


def dry_run(dprime, *arguments):
    found = dprime("import", *arguments, "--dry-run", "--json").json
    people = {p["identity"]: [Path(each).name for each in p["samples"]] for p in found["people"]}
    return people, [remark["reason"] for remark in found["skipped"]]


@pytest.mark.parametrize("way", [on_disk, in_a_zip, in_a_zip_of_the_folder, dropped])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_same_people_however_it_comes(dprime, layout, way):
    files, *expected = LAYOUTS[layout]
    assert list(way(dprime, files)) == expected


def test_the_command_reads_peoples_folders_by_their_names_unless_it_is_given_the_sheet(dprime):
    files = {"s.csv": b"id\n1\n2", "1/a.jpg": b"", "3/a.jpg": b""}
    assert on_disk(dprime, files) == ({"1": ["a.jpg"], "3": ["a.jpg"]}, ["loose_file"])
    by_sheet = {"1": ["a.jpg"]}, ["no_row", "no_file"]
    assert dry_run(dprime, "hr/s.csv") == dropped(dprime, files) == by_sheet


def test_a_sheet_takes_its_photos_from_a_zip(dprime, studio):
    photos = {f"{name}.jpg": studio.photo(name, int(name)).read_bytes() for name in ("0017", "18")}
    Path("export.zip").write_bytes(zipped(photos))
    Path("hr").mkdir()
    Path("hr/staff.csv").write_bytes(SHEET)
    assert "pass --photos" in dprime("import", "hr/staff.csv", code=1).err
    dprime("import", "hr/staff.csv", "--photos", "export.zip")
    assert [sample.frames[0] for sample in sorted_samples(studio, photos)] == [*photos.values()]
    assert {id: p["name"] for id, p in studio.people().items()} == {
        "17": "Night Porter",
        "18": "Day Porter",
    }


def sorted_samples(studio, photos):
    return sorted(studio.ingest.samples, key=lambda each: [*photos.values()].index(each.frames[0]))


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Dvořák"), ("cp850", "Müller"), ("cp866", "Охрана")]
)
def test_a_zips_names_are_read_though_it_does_not_say_how(dprime, encoding, name):
    raw = name.encode(encoding)
    content = zipped({f"{'x' * len(raw)}.jpg": b""}).replace(b"x" * len(raw), raw)
    Path("hr.zip").write_bytes(content)
    assert list(dry_run(dprime, "hr.zip")[0]) == [name]


def with_password():
    content = bytearray(zipped({"17.jpg": b"photo"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return bytes(content)


BAD_ZIPS = {
    "leads out": lambda: zipped({"17.jpg": b"", "../18.jpg": b""}),
    "'/tmp/17.jpg' leads out": lambda: zipped({"/tmp/17.jpg": b""}),
    "'C:/17.jpg' leads out": lambda: zipped({"C:\\17.jpg": b""}),
    "would unpack to 20,000,000": lambda: zipped({"17.jpg": bytes(20_000_000)}),
    "has a password": with_password,
    "packed in an unusual way": lambda: zipped({"17.jpg": b""}, zipfile.ZIP_BZIP2),
    "cut short": lambda: zipped({"17.jpg": b"photo"})[:-9],
}


@pytest.mark.parametrize("words", BAD_ZIPS)
def test_a_bad_zip_is_refused_whole_with_the_cause(dprime, words):
    Path("hr.zip").write_bytes(content := BAD_ZIPS[words]())
    assert words in dprime("import", "hr.zip", "--dry-run", code=1).err
    with pytest.raises(BadInput, match=words):
        members(content[-400:], len(content))


def test_a_file_that_outgrows_its_stated_size_is_skipped(dprime, studio):
    Path("hr.zip").write_bytes(understated("17.jpg", bytes(20_000_000)))
    [remark] = dprime("import", "hr.zip", "--json", code=1).json["skipped"]
    assert (remark["reason"], studio.ingest.samples) == ("unreadable", [])


def test_a_cell_cannot_lead_from_a_zip_or_a_request_to_the_disk(dprime):
    Path("secret.jpg").touch()
    paths = (Path("secret.jpg").absolute(), "secret.jpg", "../secret.jpg", "../../desk/secret.jpg")
    rows = "".join(f"{n},{path}\n" for n, path in enumerate(paths))
    files = {"s.csv": f"id,file\n{rows}9,9.jpg".encode(), "9.jpg": b""}
    for way in (in_a_zip, dropped):
        assert way(dprime, files) == ({"9": ["9.jpg"]}, ["file_not_found"] * 4)


@pytest.mark.parametrize(
    ("sheet", "advice"),
    [
        ("Ausweis,Foto\n1,a.jpg", "--column identity=TITLE"),
        ("id,name,full name\n1,a,b", "--column name=TITLE"),
        ("id,expires\n1,01/02/2999", "--dates dmy or --dates mdy"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(dprime, sheet, advice):
    Path("staff.csv").write_text(sheet)
    assert advice in dprime("import", "staff.csv", code=1).err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("photos", {"0017": None}),
        ("photos.zip", {"0017": None}),
        ("staff.xlsx", {"0017": None}),
        ("badge-scan.pdf", {"badge-scan": None}),
        ("ids-with-point.csv", {"1017": None}),
        ("ids-with-commas.csv", {"1017": None}),
        ("date-serial.csv", {"1017": "2030-12-31"}),
        ("date-day-first.csv", {"1017": "2030-12-31", "1018": "2031-03-04"}),
    ],
)
def test_the_forms_that_users_report(dprime, name, expected):
    found = dprime("import", shared_data("hr") / name, "--dry-run", "--json").json["people"]
    assert {p["identity"]: p.get("expires_at", "")[:10] or None for p in found} == expected
