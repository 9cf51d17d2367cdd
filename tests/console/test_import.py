"""HR's files, dropped on the Import page."""

import pytest
from playwright.sync_api import expect

from app.evaluation.orl import orl_photo
from tests.cli.terminal import Studio
from tests.console.photos import blank, face_server, side_by_side
from tests.console.visitor import MARKUP, PHONE
from tests.hr_files import understated, workbook, zipped
from tests.service.site import ok, refused
from tests.workers.builders import encode, photo, scene


@pytest.fixture
def studio(tmp_path, crowd):
    with Studio(tmp_path, crowd) as site:
        site.photos = lambda *ids: [site.photo(tmp_path / f"hr/{id}.jpg", id) for id in ids]
        yield site


def at_import(visit, site, **options):
    visitor = visit(site, **options)
    visitor.open("Import")
    return visitor


def card(visitor, title):
    return visitor.main.get_by_role("region", name=title)


def names(site):
    return {id: person["name"] for id, person in site.people().items()}


def test_a_workbook_and_a_zip_of_real_photos_are_previewed_and_then_enrolled(tmp_path, visit):
    rows = [["Employee No", "First name", "Last name"], [1, "Night", "porter"], [2, MARKUP]]
    photos = {
        "Badges/0001.jpg": orl_photo(1, 1).read_bytes(),
        "Badges/0002.pdf": encode(scene((620, 877), (photo(2, zoom=2), 60, 70)), "PDF"),
        "Badges/0003.jpg": side_by_side(3, 4),
        "Badges/0005.png": blank(),
        "__MACOSX/Badges/._0001.jpg": b"litter",
    }
    with face_server(tmp_path) as server:
        visitor = at_import(visit, server, refusals=[422], **PHONE)
        visitor.drop(("staff.xlsx", workbook([*rows, [3], [5], [6]])))
        visitor.sees("Now drop the photos")
        visitor.drop(("photos.zip", zipped(photos)))
        visitor.sees("4 new, 0 already enrolled, 1 skipped")
        expect(card(visitor, "Skipped")).to_contain_text("No photo is named 6")
        assert visitor.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert ok(server.client.get("/identities"))["total"] == 0

        visitor.press("Import 4 people")
        visitor.sees("2 people newly enrolled, 2 photos stored, 2 not used")
        expect(card(visitor, "Faces stored").get_by_role("img")).to_have_count(2)
        expect(card(visitor, "To check")).to_contain_text("No face was found")
        card(visitor, "To check").locator(".face-choices button").first.click()
        visitor.sees("3 people newly enrolled")
        for person, name in ((1, "Night porter"), (2, MARKUP)):
            files = {"file": orl_photo(person, 3).read_bytes()}
            assert ok(server.client.post("/identify", files=files))["results"][0]["name"] == name
        visitor.follow("See who arrives")
        visitor.sees_heading("Today", level=1)


def test_a_folder_is_read_with_all_its_folders(studio, tmp_path, visit):
    for person, path in ((1, "badge-1/a.jpg"), (1, "badge-1/b.jpg"), (2, "badge-2/a.jpg")):
        studio.photo(tmp_path / "staff" / path, person)
    visitor = at_import(visit, studio)
    visitor.drag_from_disk(tmp_path / "staff")
    visitor.press("Import 2 people")
    visitor.sees_heading("Import finished")
    assert studio.enrolled() == {"badge-1": 2, "badge-2": 1}


def test_details_change_only_if_asked_and_only_from_what_was_shown(studio, crowd, visit):
    for id in "123":
        studio.enrol(id, crowd.sample(int(id)), name="Porter", consent="Form 7")
    sheet = ("staff.csv", b"id,name,consent\n1,Cook,\n2,Cook,\n3,Cook,\n4,Driver,")
    visitor = at_import(visit, studio, refusals=[404, 409])
    visitor.drop(sheet, *studio.photos(1))
    expect(card(visitor, "Details that differ")).to_contain_text("Porter (1)NamePorterCook")
    visitor.press("Import 1 person")
    visitor.sees_heading("Import finished")
    assert (names(studio)["1"], studio.enrolled()["1"]) == ("Porter", 2)

    visitor.press("Import other files")
    visitor.drop(sheet, *studio.photos(3, 4))
    visitor.field("Change these details to the sheet's").check()
    people = studio.people()
    ok(studio.client.patch(f"/identities/{people['2']['id']}", json={"name": "Gardener"}))
    ok(studio.client.delete(f"/identities/{people['3']['id']}"))
    studio.enrol("4", crowd.sample(9), name="Nurse")
    visitor.press("Import 4 people")
    visitor.sees_heading("Import finished")
    for words in ("Someone else changed this", "not enrolled", "enrolled since the preview"):
        expect(card(visitor, "To check")).to_contain_text(words)
    assert names(studio) == {"1": "Cook", "2": "Gardener", "4": "Nurse"}
    assert (studio.people()["1"]["consent"], studio.enrolled()["4"]) == ("Form 7", 1)


def test_a_double_press_imports_once_and_the_report_outlives_the_page(studio, visit):
    visitor = at_import(visit, studio, refusals=[422])
    visitor.drop(*studio.photos(1, 2), ("3.jpg", b"not a photo"))
    with visitor.slow(r"/enroll$") as held:
        visitor.double_click(visitor.main.get_by_role("button", name="Import 3 people"))
        held.wait(1)
        visitor.open("People")
    expect(visitor.toast).to_contain_text("under Import")
    visitor.open("Import")
    visitor.sees("2 people newly enrolled, 2 photos stored, 1 not used")
    expect(card(visitor, "To check")).to_contain_text("3.jpg")
    assert len(studio.ingest.samples) == 3


def test_an_outage_stops_the_import_and_it_goes_on_from_there(studio, visit):
    visitor = at_import(visit, studio, refusals=[502])
    visitor.drop(*studio.photos(1, 2))
    with visitor.failing(r"/enroll$"):
        visitor.press("Import 2 people")
        visitor.sees_heading("Stopped: 0 of 2")
    visitor.press("Go on")
    visitor.sees_heading("Import finished")
    assert studio.enrolled() == {"1": 1, "2": 1}


def test_a_slow_preview_never_stands_for_later_files(studio, visit):
    visitor = at_import(visit, studio)
    visitor.drop(*studio.photos(1))
    visitor.sees("1 new")
    with visitor.slow("imports/preview") as held:
        visitor.drop(*studio.photos(2))
        held.wait(1)
        expect(visitor.main.get_by_role("button", name="Import 1 person")).to_have_count(0)
        visitor.drop(*studio.photos(3))
        held.wait(2)
        held.routes.pop().continue_()
        visitor.sees("3 new")
    visitor.press("Import 3 people")
    visitor.sees("3 people newly enrolled")


def test_leavers_are_erased_only_when_asked_and_only_those_shown(studio, crowd, visit):
    for id in "1234":
        studio.enrol(id, crowd.sample(int(id)), name=f"Porter {id}")
    visitor = at_import(visit, studio)
    visitor.drop(("staff.csv", b"id,name\n1,\n,Porter 2"))
    expect(card(visitor, "Leavers")).to_contain_text("cannot tell who has left")
    visitor.drop(("staff.csv", b"id\n1\n5"), *studio.photos(1))
    visitor.press("Import 1 person")
    visitor.sees_heading("Import finished")
    assert len(studio.people()) == 4

    visitor.press("Erase 3 people…")
    expect(visitor.dialog.get_by_role("listitem")).to_have_text(
        ["Porter 2 (2)", "Porter 3 (3)", "Porter 4 (4)"]
    )
    studio.enrol("6", crowd.sample(6))
    ok(studio.client.patch(f"/identities/{studio.people()['4']['id']}", json={"identity": "5"}))
    expect(visitor.dialog.locator(":invalid[type=checkbox]")).to_have_count(1)
    visitor.dialog.get_by_label("That is most of the site").check()
    visitor.answer("Erase for good")
    visitor.sees("Erased 2 people")
    assert studio.people().keys() == {"1", "5", "6"}


def test_the_operator_settles_what_a_sheet_leaves_open(studio, visit):
    visitor = at_import(visit, studio, refusals=[422])
    sheet = "Ausweis;Name;Expires\n1;Crème;01/02/2999".encode("cp1252")
    visitor.drop(("staff.csv", sheet), *studio.photos(1))
    visitor.field("ID").select_option("Ausweis")
    visitor.sees("may be 01 February or 02 January")
    visitor.field("Dates").select_option("Day first, as 31/12/2030")
    visitor.field("Alphabet").select_option("Central European")
    visitor.sees("Crčme")
    visitor.field("Alphabet").select_option("Western European")
    visitor.press("Import 1 person")
    visitor.sees_heading("Import finished")
    person = studio.people()["1"]
    assert (person["name"], person["expires_at"][:10]) == ("Crème", "2999-02-01")


def test_a_bad_zip_is_refused_and_costs_no_other_file(studio, visit):
    visitor = at_import(visit, studio, refusals=[422])
    lying = ("b.zip", understated("2.jpg", bytes(20_000_000)))
    visitor.drop(("a.zip", zipped({"../3.jpg": b""})), lying, *studio.photos(1))
    visitor.sees("a.zip: The ZIP file cannot be used: the path '../3.jpg' leads out")
    visitor.press("Import 2 people")
    visitor.sees("The ZIP is damaged at 2.jpg")
    assert len(studio.ingest.samples) == 1


def test_the_preview_refuses_what_is_past_its_limits(site):
    def preview(**body):
        return site.client.post("/imports/preview", json={"files": [], **body})

    refused(preview(files=["a/" * 40 + "1.jpg"]), 413)
    refused(preview(files=["staff.csv"]), 422)
    refused(preview(sheets={"staff.csv": "QUFB" * 1_400_000}), 422)
    refused(site.client.post("/imports/zip", json={"size": 9**9, "tail": "QUFB"}), 422)
