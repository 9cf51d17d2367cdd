"""`GET /backup`: whole and restorable, or plainly cut off."""

import io
import os
import zipfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from app.backup import archive
from app.store.database import unavailable
from dprime_client import Client, Unreachable
from tests.cli.terminal import Studio
from tests.cli.test_archive import contents, use_every_table
from tests.servers import ADMIN_KEY, eventually
from tests.service.site import ok, refused
from tests.store.builders import files_holding

MEGABYTES = 24
"""More than the sockets between the service and its reader can hold."""


@contextmanager
def large_site(folder, crowd, **settings):
    with Studio(folder, crowd, **settings) as site:
        for person in range(MEGABYTES):
            photo = site.photo("a.jpg", person, thumbnail=os.urandom(2**20)).read_bytes()
            facts = {"identity": f"badge-{person}", "name": f"Night porter {person}."}
            ok(site.client.post("/enroll", data=facts, files={"file": photo}))
        yield site


@contextmanager
def stalled(site, key=ADMIN_KEY):
    """A download that has begun, and is not being read. Yields its chunks."""
    with site.client_for(key) as admin, admin.stream("GET", "/backup") as reply:
        assert reply.status_code == 200
        chunks = reply.iter_bytes()
        assert next(chunks).startswith(b"PK")
        yield chunks


def is_free(site):
    with site.client.stream("GET", "/backup") as reply:
        return reply.is_success


def test_a_download_restores_and_is_recorded(dprime, tmp_path, crowd, database_url):
    with crowd.enrol_in(Studio(tmp_path, crowd, database_url=database_url)) as site:
        use_every_table(site, crowd)
        key = site.new_key("admin")
        with Client(site.url, key["key"]) as admin, Path("site.zip").open("wb") as file:
            admin.backup.download(file)
        [event] = site.get("/events", kind="export")["items"]
        assert (event["key_id"], event["details"]["identities"]) == (key["id"], 61)
    dprime("restore", "site.zip", "--data", "new")
    stored, restored = contents(database_url), contents("sqlite:///new/dprime.db")
    assert stored.pop("events") < restored.pop("events")
    assert stored == restored


def test_one_at_a_time_while_the_service_goes_on(dprime, tmp_path, crowd):
    with large_site(tmp_path, crowd) as site:
        with stalled(site):
            assert refused(site.client.get("/backup"), 409)["code"] == "backup_running"
            site.enrol("badge-99", crowd.sample(99))
            assert site.identify(crowd.sample(99))["identity"] == "badge-99"
            assert site.get("/events", kind="export")["total"] == 1
        eventually(lambda: is_free(site))


def test_a_revoked_key_is_cut_off(dprime, tmp_path, crowd):
    with large_site(tmp_path, crowd) as site:
        key = site.new_key("admin")
        with stalled(site, key["key"]) as chunks:
            ok(site.client.delete(f"/keys/{key['id']}"))
            with pytest.raises(httpx.RemoteProtocolError):
                list(chunks)
        assert is_free(site)


def test_a_slow_reader_cannot_hold_up_an_erasure_for_ever(dprime, tmp_path, crowd, caplog):
    settings = {"backup_seconds": 2, "client_timeout": 600, "database_timeout": 60}
    with large_site(tmp_path, crowd, **settings) as site:
        id = site.people()["badge-3"]["id"]
        with stalled(site) as chunks:
            ok(site.client.delete(f"/identities/{id}"))
            assert files_holding(site.settings.data, b"Night porter 3.") == []
            with pytest.raises(httpx.RemoteProtocolError):
                list(chunks)
    assert "DPRIME_BACKUP_SECONDS" in caplog.text


def test_an_error_leaves_nothing_that_opens_as_an_archive(dprime, tmp_path, crowd, monkeypatch):
    def to_line(row, write=archive.to_line):
        if "sequence" in row:
            raise unavailable()
        return write(row)

    monkeypatch.setattr(archive, "CHUNK_BYTES", 1)
    monkeypatch.setattr(archive, "to_line", to_line)
    with crowd.enrol_in(Studio(tmp_path, crowd)) as site, Client(site.url, ADMIN_KEY) as admin:
        with pytest.raises(Unreachable):
            admin.backup.download(downloaded := io.BytesIO())
        assert is_free(site)
    pipe = io.TextIOWrapper(piped := io.BytesIO())
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        dprime("export", "-", "--data", site.settings.data, code=1)
    for file in (downloaded, piped):
        assert file.getvalue().startswith(b"PK") and not zipfile.is_zipfile(file)
