"""`dprime people`."""

import csv
import io

import pytest

from tests.service.site import Site, ok

FORMULA, REVERSED = '=HYPERLINK("x")', "[b]Night\u202eporter"


@pytest.fixture
def site(site, dprime, crowd):
    site.enrol("0017", crowd.sample(1), crowd.sample(1), name=REVERSED, expires_at="2090-01-02")
    site.enrol("R&D/2", crowd.sample(2), name=FORMULA, consent="Açãí,\nform 7")
    site.enrol("00170", crowd.sample(3))
    dprime.connect(site)
    return site


@pytest.fixture
def answer(monkeypatch):
    """Someone at a terminal, who types `text`, though only once `meanwhile` has happened."""

    def set_answer(text, meanwhile=lambda: None):
        monkeypatch.setattr("sys.stdin.isatty", lambda: True)
        monkeypatch.setattr("typer.confirm", lambda _, err=False: (meanwhile(), text == "y")[1])

    return set_answer


def enrolled(site):
    return {person["identity"]: person["id"] for person in site.get("/identities")["items"]}


def test_the_list_is_safe_in_a_terminal_a_script_and_a_spreadsheet(site, dprime):
    _, first, *rest = dprime("people", "list").out.splitlines()
    identity, name, samples, _, until = first.split()
    assert (identity, name, samples, until) == ("0017", r"[b]Night\u202eporter", "2", "2090-01-02")
    assert len(rest) == 2

    assert dprime("people", "list", "--json").json == site.get("/identities")["items"]
    assert [each["identity"] for each in dprime("people", "list", "r&d", "--json").json] == [
        "R&D/2"
    ]
    assert "Nobody has this" in dprime("people", "list", "absent").err

    sheet = dprime("people", "list", "--csv").out
    *_, row = csv.DictReader(io.StringIO(sheet.removeprefix("\ufeff")))
    assert (row["name"], row["consent"]) == (f"'{FORMULA}", "Açãí,\nform 7")
    dprime("people", "list", "--csv", "--json", code=2)


def test_everyone_is_listed_however_many_pages_they_take(dprime, tmp_path, crowd):
    with crowd.enrol_in(Site(tmp_path), 450) as site:
        dprime.connect(site)
        assert len(dprime("people", "list").out.splitlines()) == 451


def test_it_erases_those_named_and_no_others(site, dprime):
    run = dprime("people", "erase", "0017", "R&D/2", " 0017", "--yes")
    assert FORMULA in run.out and run.out.count("Erased") == 2
    assert list(enrolled(site)) == ["00170"]


@pytest.mark.parametrize("unknown", ["17", "001", "r&d/2", "", " "])
def test_one_unknown_id_stops_it_all(site, dprime, unknown):
    run = dprime("people", "erase", "0017", unknown, "--yes", code=1)
    assert f"Nobody is enrolled as '{unknown}'" in run.err or not unknown.strip()
    assert len(enrolled(site)) == 3


def test_nobody_is_erased_without_a_yes(site, dprime, answer):
    assert "--yes" in dprime("people", "erase", "0017", code=1).err
    answer("n")
    assert "porter" in dprime("people", "erase", "0017", code=1).out
    assert len(enrolled(site)) == 3


def test_it_erases_who_was_shown_even_if_their_id_changes_hands(site, dprime, answer):
    ids = enrolled(site)

    def meanwhile():
        ok(site.client.patch(f"/identities/{ids['0017']}", json={"identity": "left"}))
        ok(site.client.patch(f"/identities/{ids['00170']}", json={"identity": "0017"}))
        ok(site.client.delete(f"/identities/{ids['R&D/2']}"))

    answer("y", meanwhile)
    assert "R&D/2 has meanwhile been erased" in dprime("people", "erase", "R&D/2", "0017").err
    assert enrolled(site) == {"0017": ids["00170"]}
