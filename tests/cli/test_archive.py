"""`export` and `restore`."""

import json
import random
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select

from app.backup.archive_format import FORMAT, TABLES, columns, to_line
from app.store import tables
from app.store.database import Database
from tests.cli.terminal import Studio, dump
from tests.servers import environment, eventually
from tests.service.site import Site
from tests.service.watching import as_told, logged, look, report, track, visits


def answers(site, queries):
    replies = site.post("/identify/batch", queries=[each | {"admit": False} for each in queries])
    return [reply["results"][0] for reply in replies["responses"]]


def assert_same(actual, expected):
    """Rows may be loaded in another order, which moves a sum's last digits."""
    for one, other in zip(actual, expected, strict=True):
        for name in ("decision", "reason", "id", "identity", "name", "calibrated"):
            assert one[name] == other[name]
        assert one["threshold"] == pytest.approx(other["threshold"], abs=1e-4)
        for ours, theirs in zip(one["candidates"], other["candidates"], strict=True):
            assert ours["exemplar_id"] == theirs["exemplar_id"]
            assert ours["score"] == pytest.approx(theirs["score"], abs=1e-4)


def contents(url):
    with closing(Database.open(url)) as database, database.read() as connection:
        return {
            table.name: set(map(to_line, connection.execute(select(*columns(table))).mappings()))
            for table in TABLES
        }


def use_every_table(site, crowd):
    photo = site.photo("a.jpg", 70, thumbnail=b"jpeg")
    facts = {"identity": "é/70", "name": "山", "consent": "a\nb", "metadata": '{"a": ["\\u0000"]}'}
    site.client.post("/enroll", data=facts, files={"file": photo.read_bytes()}).raise_for_status()
    site.post("/calibration", samples=[crowd.sample(n) for n in range(100, 220)])
    for person in (1, 2):
        site.identify(crowd.doubtful(site, person), track_id=f"track-{person}")
    look(site, crowd.sample(4))
    report(site, track(ended=True))
    site.post(f"/reviews/{site.get('/reviews')['items'][0]['id']}", verdict="deny")
    # After the last epoch, so that building a new one would give other scores.
    site.enrol("badge-3", crowd.sample(3))
    site.client.delete(f"/keys/{site.new_key('operator')['id']}").raise_for_status()
    return site.post("/keys", name="door", role="device", camera="door")["key"]


def test_sqlite_to_postgresql_and_back_gives_the_same_decisions_and_scores(
    dprime, crowd, tmp_path, postgres_url
):
    queries = [crowd.sample(person, noise) for person in range(50, 75) for noise in (0.3, 0.9)]
    with crowd.enrol_in(Studio(tmp_path, crowd, keep_sources=True)) as source:
        key = use_every_table(source, crowd)
        expected, built_at = answers(source, queries), source.get("/profiles")["built_at"]
        source.run(source.service.buffer.flush())
        original = contents(source.settings.database)
        dprime("export", "1.zip", "--data", source.settings.data)
    assert all(original.values())
    assert {(each["decision"], each["calibrated"]) for each in expected} == {
        ("accept", True),
        ("reject", True),
    }

    for step, url in enumerate([postgres_url, f"sqlite:///{tmp_path / 'back.db'}"], start=1):
        dprime.set(database_url=url)
        dprime("restore", f"{step}.zip")
        copy = contents(url)
        assert copy | {"events": copy["events"] & original["events"]} == original
        with Studio(tmp_path, crowd, database_url=url) as site, site.client_for(key) as camera:
            assert_same(answers(site, queries), expected)
            assert site.get("/profiles")["built_at"] == built_at
            assert camera.get("/me").json()["camera"] == "door"
        dprime("export", f"{step + 1}.zip")


@pytest.fixture
def archive(dprime, crowd, tmp_path):
    with Site(tmp_path / "source") as site:
        site.enrol("badge-1", crowd.sample(1), crowd.sample(1))
        site.new_key("camera")
    dprime("export", "site.zip", "--data", site.settings.data)
    return Path("site.zip")


@pytest.mark.parametrize(("option", "keys"), [("--keys", 2), ("--no-keys", 1)])
def test_a_running_empty_service_takes_a_restore(dprime, archive, site, crowd, option, keys):
    site.new_key("operator")
    dprime("restore", archive, "--data", site.settings.data, option)
    eventually(lambda: site.identify(crowd.sample(1))["identity"] == "badge-1")
    assert site.get("/keys")["total"] == keys
    site.enrol("badge-2", crowd.sample(2))
    assert site.get("/events", kind="enroll")["total"] == 2
    assert site.get("/events", kind="restore")["total"] == 1


def test_a_database_takes_its_own_archive_only_once_it_is_empty(dprime, archive, tmp_path):
    dprime.set(data=tmp_path / "source" / "data")
    before = dump(tmp_path / "source" / "data")
    assert "needs an empty gallery" in dprime("restore", archive, code=1).err
    assert dump(tmp_path / "source" / "data") == before
    with Site(tmp_path / "source") as site:
        site.client.delete(f"/identities/{site.get('/identities')['items'][0]['id']}")
    assert "Restored 1 person and 2 exemplars" in dprime("restore", archive).out


def test_a_restore_does_not_bring_back_a_key_that_this_database_revoked(dprime, archive, tmp_path):
    with Site(tmp_path / "source") as site:
        site.client.delete(f"/identities/{site.get('/identities')['items'][0]['id']}")
        site.client.delete(f"/keys/{site.get('/keys')['items'][0]['id']}")
        dprime("restore", archive, "--data", site.settings.data)
        assert site.get("/keys")["total"] == 0


def test_a_restored_visit_is_over_and_sends_no_message(dprime, crowd, tmp_path):
    with crowd.enrol_in(Site(tmp_path / "source", visit_wait=60)) as site:
        visit = look(site, crowd.sample(1))["visit"]
    dprime("export", "site.zip", "--data", site.settings.data)
    dprime("restore", "site.zip", "--data", tmp_path / "data")
    with Site(tmp_path) as site:
        assert as_told(visits(site)) == [visit | {"ended_at": visit["seen_at"]}]
        assert logged(site) == []


def edited(archive, member, change):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile("edited.zip", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            if (text := change(text) if name == member else text) is not None:
                new.writestr(name, text)
    return "edited.zip"


def with_field(**fields):
    return lambda text: "".join(
        json.dumps(json.loads(x) | fields) + "\n" for x in text.splitlines()
    )


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("manifest.json", lambda _: json.dumps({"format": FORMAT + 1}), "Upgrade dprime"),
        ("manifest.json", lambda _: None, "manifest.json cannot be read"),
        ("events.jsonl", lambda _: None, "events.jsonl cannot be read"),
        ("exemplars.jsonl", lambda text: text.partition("\n")[2], "expected 2 rows, found 1"),
        ("exemplars.jsonl", with_field(vectors={"face": "AAAAAA=="}), "does not fit its channel"),
        ("identities.jsonl", with_field(created_at="May"), "`created_at` should be"),
        ("identities.jsonl", with_field(height=2), "should have the fields"),
    ],
)
def test_a_newer_or_altered_archive_creates_nothing(dprime, archive, member, change, words):
    assert words in dprime("restore", edited(archive, member, change), code=1).err
    assert not Path("data").exists()


def test_a_fault_found_halfway_is_rolled_back(dprime, archive, database_url):
    dprime.set(database_url=database_url)
    orphans = edited(archive, "exemplars.jsonl", with_field(identity_id="nobody"))
    assert "contradict" in dprime("restore", orphans, code=1).err
    assert not any(contents(database_url).values())


def test_cuts_and_flipped_bits_are_refused_or_harmless(dprime, archive):
    whole, rng = archive.read_bytes(), random.Random(0)
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        Path("cut.zip").write_bytes(whole[:length])
        assert "damaged" in dprime("restore", "cut.zip", code=1).err
    with zipfile.ZipFile(archive) as listing:
        entry = listing.getinfo("exemplars.jsonl")
    for _ in range(10):
        flipped = bytearray(whole)
        flipped[entry.header_offset + rng.randrange(100, entry.compress_size)] ^= 1
        Path("flipped.zip").write_bytes(flipped)
        assert "damaged" in dprime("restore", "flipped.zip", code=1).err
    assert "is whole" in dprime("restore", archive, "--check").out
    assert not Path("data").exists()


def test_an_archive_is_private_and_replaces_only_an_archive(dprime, archive, tmp_path):
    assert archive.stat().st_mode & 0o077 == 0
    dprime.set(data=tmp_path / "source" / "data")
    assert "--force" in dprime("export", archive, code=1).err
    database = tmp_path / "source" / "data" / "dprime.db"
    assert "not an archive" in dprime("export", database, "--force", code=1).err
    assert "Cannot write" in dprime("export", "no/such/folder.zip", code=1).err
    assert dprime("export", archive, "--force", "--json").json["rows"]["exemplars"] == 2


def test_a_failed_export_leaves_the_earlier_archive(dprime, archive, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    before = archive.read_bytes()
    monkeypatch.setattr("app.backup.archive.to_line", disk_full)
    dprime.set(data=tmp_path / "source" / "data")
    assert "No space left" in dprime("export", archive, "--force", code=1).err
    assert list(Path().iterdir()) == [archive] and archive.read_bytes() == before


def test_exports_into_a_pipe(dprime, archive, tmp_path):
    command = [sys.executable, "-m", "app.cli", "export", "-"]
    settings = environment(data=tmp_path / "source" / "data")
    archive.write_bytes(subprocess.run(command, env=settings, capture_output=True).stdout)
    assert dprime("restore", archive, "--json").json["rows"]["exemplars"] == 2


def test_every_table_is_archived_or_belongs_to_one_database():
    left_out = set(tables.metadata.tables) - {table.name for table in TABLES}
    sending = {"messages", "outputs", "announcements"}
    short_lived = {"held", "rulings", "crops"}
    assert (
        left_out == {"counters", "changes", "leases", "cameras", "tallies"} | sending | short_lived
    )
