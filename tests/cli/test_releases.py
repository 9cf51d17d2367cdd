"""Stored data opens in every later release.

Each folder of `releases` holds one made-up site of twelve people, as an archive and as a dump of
its SQLite database. Never change those files. When the format or the schema changes, add a folder.
"""

import json
import math
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from app.backup.archive_format import FORMAT, TABLES, columns, member
from app.store import pictures
from tests.service.site import Site, ok
from tests.service.watching import as_told

RELEASES = sorted(Path(__file__).with_name("releases").iterdir(), key=lambda path: int(path.name))
CHANNELS = {"face": {"dim": 16, "floor": 0.8}, "body": {"dim": 8}}


def check_site(folder, release, is_database=False):
    expected = json.loads((release / "expected.json").read_text())
    with Site(folder, CHANNELS, event_days=36_500, crop_days=36_500, visit_wait=60) as site:
        with site.client_for(expected["key"]) as camera:
            (result,) = ok(camera.post("/identify", json=expected["sample"]))["results"]
        assert (result["identity"], result["id"]) == ("badge-0", expected["id"])
        best = result["candidates"][0]
        assert best["channels"]["face"]["similarity"] > 0.9

        person = site.get(f"/identities/{expected['id']}/export")
        facts = person["name"], person["consent"], person["metadata"], person["expires_at"][:4]
        assert facts == ("Café 山", "form 7", {"team": "ops"}, "3000")
        (kept,) = (each for each in person["exemplars"] if each["id"] == expected["exemplar_id"])
        assert (kept["frames"], kept["thumbnail"]) == (["b25l", "dHdv"], "dGh1bWJuYWls")

        crops = [crop["jpeg"] for crop in person["crops"]]
        assert crops == (expected.get("crops", []) if is_database else [])

        (found,) = site.get("/identities", q="CAFE")["items"]
        assert found["id"] == expected["id"]
        lasting = site.run(site.service.database.read(pictures.thumbnail, kept["id"], math.inf))
        assert lasting == b"thumbnail"

        totals = [site.get(path)["total"] for path in ("/identities", "/calibration", "/reviews")]
        assert totals == [12, 3, 1]
        assert site.get("/events", kind="enroll")["total"] == 12
        assert site.enrol("badge-0", expected["sample"])["skipped"][0]["reason"] == "duplicate"
        assert as_told(site.get("/visits")["items"]) == expected.get("visits", [])
        assert person["visits"] == expected.get("visits", [])[:1]
        if "device_key" in expected:
            with site.client_for(expected["device_key"]) as device:
                assert ok(device.get("/me"))["camera"] == "door"
            assert site.get("/events", kind="revoke_key")["items"][0]["key_name"] == "night desk"
        if "listener_key" in expected:
            with site.client_for(expected["listener_key"]) as listener:
                assert as_told(ok(listener.get("/visits"))["items"]) == expected["visits"]
        outputs = [[it["name"], it["sent"], it["waiting"]] for it in site.get("/outputs")["items"]]
        assert outputs == (expected.get("outputs", []) if is_database else [])
        if is_database and "verdict" in expected:
            ok(site.client.delete(f"/verdicts/{expected['verdict']['id']}"))
            site.post(f"/events/{expected['verdict']['event_id']}/deny")
        visit = site.identify(expected["sample"], camera="door", track_id="new")["visit"]
        assert visit["identity"] == "badge-0"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_old_archive_is_restored(dprime, tmp_path, database_url, release):
    dprime.set(database_url=database_url)
    dprime("restore", release / "archive.zip")
    check_site(tmp_path, release)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_an_old_database_is_served(dprime, tmp_path, release):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "dprime.db")) as connection:
        connection.executescript((release / "database.sql").read_text(encoding="utf-8"))
    check_site(tmp_path, release, is_database=True)


def test_the_format_number_rises_when_the_archives_fields_change():
    with zipfile.ZipFile(RELEASES[-1] / "archive.zip") as archive:
        assert json.loads(archive.read("manifest.json"))["format"] == FORMAT
        for table in TABLES:
            first = json.loads(archive.read(member(table)).splitlines()[0])
            assert set(first) == {column.name for column in columns(table)}
