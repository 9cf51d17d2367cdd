"""CSV files and workbooks, as spreadsheets save them."""

import unicodedata
from datetime import datetime
from io import BytesIO
from zipfile import ZipFile

import pytest

from app.intake.columns import Layout
from app.intake.dates import read_date
from app.intake.manifest import read_manifest
from models.errors import BadInput
from tests.hr_files import workbook, zipped

CLEAN = "identity,name,file\n007,Peña,photos/a.jpg\n007,Peña,photos/b.jpg\n8,B,photos/été.jpg\n"
PEOPLE = {"007": ("Peña", ["a.jpg", "b.jpg"]), "8": ("B", ["été.jpg"])}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.jpg", "b.jpg", "été.jpg"):
        (tmp_path / "photos" / name).touch()

    def read(content, **layout):
        path = tmp_path / "staff.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_manifest(path, Layout(**layout))

    return read


def found(intake):
    return {
        person.identity: (person.facts.get("name"), [e.files[0].name for e in person.entries])
        for person in intake.people
    }


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons in Windows-1252": CLEAN.replace(",", ";").encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Staff, by name;;\n;;\n" + CLEAN.replace(",", ";"),
    "a heading that is also a title": "Staff\n" + CLEAN,
    "workbook": workbook([line.split(",") for line in CLEAN.splitlines()]),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " ,\xa0"),
    "other titles": CLEAN.replace("identity,name,file", "Badge No.,Full Name,Image Path"),
    "repeated header": CLEAN.replace("8,", "identity,name,file\n8,"),
    "zeros kept by a formula": CLEAN.replace("007", '="007"'),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "backslashes": CLEAN.replace("photos/", ".\\photos\\"),
    "another machine's drive": CLEAN.replace("photos/", "C:\\Users\\hr\\Photos\\"),
    "a network share": CLEAN.replace("photos/", "\\\\files\\hr\\photos\\"),
    "copied as a path": CLEAN.replace("photos/a.jpg", '"""D:\\photos\\A.JPG"""'),
    "two photo columns": "id,name,photo 1,photo 2\n007,Peña,photos/a.jpg,photos/b.jpg\n"
    "8,B,photos/été.jpg\n",
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_gives_the_same_people(read, content):
    intake = read(content)
    assert (found(intake), intake.skipped) == (PEOPLE, [])


def test_a_photo_whose_name_macos_decomposed_is_found(read, tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "où.jpg")).touch()
    assert read("identity,file\n1,où.jpg").people


@pytest.mark.parametrize("plain_rows", [0, 150])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1250", "Dvořák"),
        ("cp1252", "Açãí"),
        ("cp1251", "Отдел"),
        ("cp932", "受付"),
        ("gbk", "门卫"),
        ("cp1250", "Łąka"),
        ("cp949", "안내"),
    ],
)
def test_a_code_page_is_told_from_one_name_and_shown(read, encoding, name, plain_rows):
    others = "".join(f"p{n};Night porter;photos/a.jpg\n" for n in range(plain_rows))
    intake = read(f"identity;name;file\n1;{name};photos/a.jpg\n{others}".encode(encoding))
    assert found(intake)["1"][0] == intake.sheet.example == name


def test_the_operators_encoding_wins(read):
    content = "identity;name;file\n1;Crème;photos/a.jpg\n".encode("cp1252")
    assert found(read(content, encoding="cp1252"))["1"][0] == "Crème"
    assert found(read(content, encoding="cp1250"))["1"][0] == "Crčme"
    for wrong in ("utf-8", "nonsense", "zlib"):
        with pytest.raises(BadInput, match=f"not {wrong} text"):
            read(content, encoding=wrong)


def test_titles_in_another_language_are_named_by_the_operator(read):
    content = CLEAN.replace("identity,name,file", "Ausweis,Name,Foto")
    with pytest.raises(BadInput, match="which column is the ID"):
        read(content)
    assert found(read(content, columns={"identity": "ausweis", "file": "Foto"})) == PEOPLE


def test_a_name_is_the_identity_only_if_nothing_else_could_be(read):
    assert found(read("name,file\nA,photos")) == {"A": ("A", ["a.jpg", "b.jpg", "été.jpg"])}
    with pytest.raises(BadInput, match="name, Nummer"):
        read("name,Nummer,file\nA,1,photos/a.jpg\nA,2,photos/b.jpg")


@pytest.mark.parametrize(
    ("rows", "reasons"),
    [
        (",A,photos/a.jpg", ["no_identity"]),
        ("Total: 3", ["no_file"]),
        ("1,A,photos/z.jpg", ["file_not_found"]),
        ("1,A," + "x" * 5000, ["file_not_found"]),
        ("1,A,a\0b", ["file_not_found"]),
        ("1,A, B,photos/a.jpg", ["extra_cells"]),
        ("1.23457E+11,A,photos/a.jpg", ["rounded_identity"]),
        ("1,A,photos/a.jpg\n1,B,photos/b.jpg", ["conflicting_rows"] * 2),
        ("1,A,gone/a.jpg", ["ambiguous_path"]),
        ("1,A,C:\\1\\photos\\a.jpg\n2,B,C:\\2\\photos\\a.jpg", ["ambiguous_path"] * 2),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_bad_row_is_skipped_by_number_and_spoils_no_other(read, rows, reasons):
    intake = read(f"{CLEAN}{rows}\n")
    assert found(intake) == PEOPLE
    assert [remark.reason for remark in intake.skipped] == reasons
    assert intake.skipped[0].sample.startswith("row 5")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no row has a title"),
        (b"PK\x03\x04\xff", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        ("badge,person,file\n", "'badge' and 'person' could be the same"),
        ("identity,file,expires\n1,photos,01/02/2999", "row 2.*01 February or 02 January"),
        ('identity,file\n1,"photos/a.jpg\n2,photos/b.jpg\n', "quote.*not closed"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_with_the_cause(read, content, words):
    with pytest.raises(BadInput, match=words):
        read(content)


@pytest.mark.parametrize(
    ("text", "order", "moment"),
    [
        ("2030-01-02", "dmy", "2030-01-02T00:00:00+00:00"),
        ("2030/1/2 18:30", None, "2030-01-02T18:30:00+00:00"),
        ("2030年1月2日", None, "2030-01-02T00:00:00+00:00"),
        ("2030-01-02T08:00+09:00", None, "2030-01-02T08:00:00+09:00"),
        ("02.01.2030", None, "2030-01-02T00:00:00+00:00"),
        ("2-Jan-2030", None, "2030-01-02T00:00:00+00:00"),
        ("12/31/2030", None, "2030-12-31T00:00:00+00:00"),
        ("02/01/2030", "dmy", "2030-01-02T00:00:00+00:00"),
        ("02/01/2030", "mdy", "2030-02-01T00:00:00+00:00"),
    ],
)
def test_dates(text, order, moment):
    assert read_date(text, order) == moment


@pytest.mark.parametrize("text", ["2030", "May 2030", "47484", "never", "31/02/2030"])
def test_part_of_a_date_is_not_completed(text):
    with pytest.raises(BadInput, match="whole date"):
        read_date(text, None)


def expiries(read, *cells, **layout):
    rows = "".join(f"{n},photos/a.jpg,{cell}\n" for n, cell in enumerate(cells))
    intake = read(f"id,file,expires\n{rows}", **layout)
    return [person.facts.get("expires_at", "never")[:16] for person in intake.people]


def test_a_column_of_dates_settles_its_order(read):
    assert expiries(read, "04/03/2131", "31/12/2130")[0] == "2131-03-04T00:00"
    assert expiries(read, "04/03/2131", "12/31/2130")[0] == "2131-04-03T00:00"
    assert expiries(read, "04/03/2131", dates="mdy") == ["2131-04-03T00:00"]
    for others in (["05/06/2131"], ["31/12/2130", "12/31/2130"], ["2130-12-31"], ["45/12/2130"]):
        with pytest.raises(BadInput, match=r"row 2.*04 March or 03 April"):
            expiries(read, "04/03/2131", *others)


def test_excels_serials_and_an_open_end_are_dates(read):
    assert expiries(read, 73415, 73415.75, "31.12.9999") == [
        "2100-12-31T00:00",
        "2100-12-31T18:00",
        "never",
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (
            ["1017.0", "1,018", "1\xa0019", "1020,00", "0021"],
            ["1017", "1018", "1019", "1020", "0021"],
        ),
        (["2.0", "2.1"], ["2.0", "2.1"]),
        (["1.017", "10 17", "12,34", "v1.0"], ["1.017", "10 17", "12,34", "v1.0"]),
    ],
)
def test_an_id_loses_only_what_a_spreadsheet_added(read, written, meant):
    assert list(found(read("id;file\n" + "".join(f"{id};photos\n" for id in written)))) == meant


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("First Name,Last Name", "Night,Porter"),
        ("Surname,Forename", "Porter,Night"),
        ("Name,Surname", "Night,Porter"),
        ("Name,Surname", "Night Porter,Porter"),
        ("Full name,First name,Last name", "Night Porter,N.,Porter"),
        ("Full name,First name,Last name", "#N/A,Night,Porter"),
    ],
)
def test_a_name_may_come_in_parts(read, titles, cells):
    assert found(read(f"id,{titles},file\n1,{cells},photos"))["1"][0] == "Night Porter"


def test_a_workbook_is_read_as_excel_shows_it(read):
    rows = [
        ["Staff"],
        [],
        ["Employee No", "Name", "Photo", "Expires"],
        [17, "Dvořák", "photos/a.jpg", datetime(2131, 3, 4)],
        [1018.0, "#N/A", "photos/b.jpg", 73415],
        [12345678901234567, "Rounded", "photos/b.jpg"],
    ]
    intake = read(workbook(rows, {"A4": "0000"}, Notes=[["Ask reception"]]))
    assert {person.identity: person.facts for person in intake.people} == {
        "0017": {"name": "Dvořák", "expires_at": "2131-03-04T00:00:00+00:00"},
        "1018": {"expires_at": "2100-12-31T00:00:00+00:00"},
    }
    assert [(r.sample, r.reason) for r in intake.skipped] == [("row 6", "rounded_identity")]


def test_a_second_worksheet_of_people_is_neither_read_nor_passed_over_in_silence(read):
    content = workbook([["ID", "Photo"], [1, "photos"]], Left=[["ID", "Photo"], [2, "photos"]])
    intake = read(content)
    assert (list(found(intake)), intake.skipped[0].sample) == (["1"], "worksheet Left")
    intake = read(content, worksheet="Left")
    assert (list(found(intake)), intake.skipped) == (["2"], [])


def rewritten(content, old, new):
    with ZipFile(BytesIO(content)) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    assert old in parts[sheet]
    return zipped(parts | {sheet: parts[sheet].replace(old, new)})


def test_a_workbooks_stated_size_is_not_trusted(read):
    content = workbook([["ID", "Photo"], [1, "photos"], [2, "photos"]])
    assert list(found(read(rewritten(content, b"A1:B3", b"A1:B2")))) == ["1", "2"]
    with pytest.raises(BadInput, match="too large"):
        read(rewritten(content, b"</sheetData>", b" " * 2**26 + b"</sheetData>"))


def test_a_rows_options_come_in_one_order_so_that_a_journal_knows_them(read):
    [person] = read(b"id,file,framing,modality,camera\n1,photos/a.jpg,Crop,RGB,door").people
    options = [("camera", "door"), ("modality", "rgb"), ("framing", "crop")]
    assert list(person.entries[0].options.items()) == options
