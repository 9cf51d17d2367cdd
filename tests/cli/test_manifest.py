"""CSV files as spreadsheets save them."""

import unicodedata

import pytest

from app.importing.manifest import Layout, read_manifest
from app.importing.sheet import read_date
from models.errors import BadInput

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


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "Отдел"),
        ("cp932", "受付"),
        ("gbk", "门卫"),
        ("cp1250", "Łąka"),
        ("cp949", "안내"),
    ],
)
def test_another_code_page_is_shown_but_not_guessed(read, encoding, name):
    content = f"identity;name;file\n1;{name};photos/a.jpg\n".encode(encoding)
    with pytest.raises(BadInput, match=f"--encoding.*{encoding}: {name}"):
        read(content)
    assert found(read(content, encoding=encoding)) == {"1": (name, ["a.jpg"])}


def test_titles_in_another_language_are_named_by_the_operator(read):
    content = CLEAN.replace("identity,name,file", "Ausweis,Name,Foto")
    with pytest.raises(BadInput, match="--column identity="):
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
        (b"", "no row has the titles"),
        (b"PK\x03\x04\xff", "Save it as CSV"),
        ("badge,person,file\n", "'badge' and 'person' could be the identity"),
        ("identity,file,expires\n1,photos,01/02/2999", "row 2.*--dates"),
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
