"""Importing over people who are enrolled: their details, and who has left."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from app.intake.columns import Layout
from app.intake.plan import plan
from dprime_client.contract.people import Person
from tests.hr_files import workbook

NAMES = {"0017": "Night porter", "18": "Day porter", "b-19": "Cook", "20": "Gardener"}
LIST = "id,name,file,expires\n0017,Night porter,a.jpg\n18,Day porter,a.jpg\n"


def planned(sheet, *files):
    blank = {"metadata": {}, "consent": None, "created_at": datetime.now(UTC), "expires_at": None}
    enrolled = [Person(id=id, identity=id, name=name, **blank) for id, name in NAMES.items()]
    sheets = {"s.csv": sheet if isinstance(sheet, bytes) else sheet.encode()} if sheet else {}
    return plan(files or ["a.jpg"], sheets, Layout(), enrolled)


@pytest.mark.parametrize(
    "row",
    [
        "b-19,Cook,a.jpg",
        "b-19,Cook,",
        "b-19,Cook,missing.jpg",
        "b-19,Cook,a.jpg,someday",
        "b-19,Cook,a.jpg,2001-01-01",
        "b-19,Cook,a.jpg\nb-19,Chef,a.jpg",
        "B-19,,a.jpg",
        "919,Cook,a.jpg",
    ],
)
def test_any_row_that_may_be_theirs_keeps_a_person(row):
    assert [person.identity for person in planned(LIST + row).leavers] == ["20"]


@pytest.mark.parametrize(
    "source",
    [
        ["id,name,file\n"],
        ["id,file\nx,a.jpg\ny,a.jpg"],
        [LIST + ",Cook,a.jpg"],
        [LIST + "#REF!,Cook,a.jpg"],
        [LIST + "1.2E+11,Cook,a.jpg"],
        [LIST + "Cook,the,b-19,a.jpg,2999-01-01"],
        [workbook([["ID"], [18]], Kitchen=[["ID"], ["b-19"]])],
        [None, "18/a.jpg", "kitchen/b-19/a.jpg"],
        [None, "18/a.jpg", "20/a.jpg", "b-19.jpg"],
        [None, "18.jpg", "20.jpg", "kitchen/b-19.jpg"],
    ],
    ids=range(10),
)
def test_a_source_that_may_be_misread_has_no_leavers(source):
    found = planned(*source)
    assert (found.leavers, bool(found.leavers_unknown)) == ([], True)


def test_an_id_that_lost_its_zeros_is_the_same_person_unless_the_name_differs():
    [person] = planned("id,name,file\n17.0,Night porter,a.jpg").people
    assert (person.identity, person.enrolled.id, person.changes) == ("0017", "0017", [])
    found = planned("id,name,file\n17,Driver,a.jpg")
    assert (found.people, found.skipped[0].reason) == ([], "similar_id")
    assert "0017" not in [person.identity for person in found.leavers]


@pytest.fixture
def staff(dprime, studio):
    """Enrols four, and writes a list of the first `n`."""
    for person, id in enumerate(NAMES):
        studio.photo(f"photos/{id}.jpg", person)

    def write(n):
        rows = [f"{id},{name},Form 7,2999-01-01" for id, name in NAMES.items()]
        Path("staff.csv").write_text("\n".join(["id,name,consent,expires", *rows[:n]]))

    write(4)
    dprime("import", "staff.csv")
    return write


def test_leavers_are_listed_and_erased_only_when_asked(dprime, studio, staff):
    staff(3)
    assert "Gardener" not in dprime("import", "staff.csv").out
    assert "20  Gardener" in dprime("import", "staff.csv", "--sync").out
    erase = ("import", "staff.csv", "--erase-leavers")
    assert "20  Gardener" in dprime(*erase, "--yes", "--dry-run").out
    assert "pass --yes" in dprime(*erase, code=1).err
    assert len(studio.people()) == 4
    assert dprime(*erase, "--yes", "--json").json["erased"] == ["20"]
    assert studio.people().keys() == {"0017", "18", "b-19"}


def test_a_short_list_erases_nobody_unasked(dprime, studio, staff):
    erase = ("import", "staff.csv", "--erase-leavers", "--yes")
    staff(0)
    assert "Nobody was erased" in dprime(*erase, "--max-leavers", 9, code=1).err
    staff(1)
    assert "--max-leavers 3" in dprime(*erase, code=1).err
    assert len(studio.people()) == 4
    dprime(*erase, "--max-leavers", 3)
    assert studio.people().keys() == {"0017"}


def test_only_those_who_were_shown_are_erased(dprime, studio, staff, crowd, monkeypatch):
    def while_the_question_is_open(*_, **__):
        studio.client.delete(f"/identities/{studio.people()['20']['id']}")
        studio.enrol("20", crowd.sample(8), name="New gardener")
        studio.enrol("21", crowd.sample(9))
        return True

    staff(2)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", while_the_question_is_open)
    assert dprime("import", "staff.csv", "--erase-leavers", "--json").json["erased"] == ["b-19"]
    assert studio.people().keys() == {"0017", "18", "20", "21"}


def test_each_change_of_a_detail_is_shown_and_a_blank_changes_nothing(dprime, studio, staff):
    def details():
        return {
            id: (p["name"], p["consent"], p["expires_at"][:4]) for id, p in studio.people().items()
        }

    before = details()
    Path("photos/18.jpg").unlink()
    Path("staff.csv").write_text("id,name,consent,expires\n0017,Head porter,,\n18,,,2998-01-01")
    for option in ("--dry-run", "--keep-details"):
        assert (
            "0017, name: Night porter -> Head porter" in dprime("import", "staff.csv", option).err
        )
        assert details() == before
    assert "18, expires_at: 2999-01-01" in dprime("import", "staff.csv").err
    changed = {"0017": ("Head porter", "Form 7", "2999"), "18": ("Day porter", "Form 7", "2998")}
    assert details() == before | changed
