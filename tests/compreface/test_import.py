"""`dprime import` from a mock with CompreFace's quirks, and from dprime's copy of its routes."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit
from uuid import UUID

import pytest

from app.api.compreface import PREFIX
from tests.cli.conftest import dprime as dprime
from tests.cli.conftest import studio as studio
from tests.compreface.calls import Stage
from tests.servers import ADMIN_KEY

KEY = "00000000-0000-0000-0000-000000000002"


class Mock(ThreadingHTTPServer):
    """Its pages hold two faces, whatever is asked. `faults` replace the replies to their paths."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.subjects, self.faces, self.photos = [], [], {}
        self.faults, self.asked = {}, []
        self.pages_overlap = False

    def add(self, subject, photo):
        """Returns the photo's path."""
        image_id = str(UUID(int=len(self.faces)))
        self.subjects += [subject] * (subject not in self.subjects)
        self.faces.append({"image_id": image_id, "subject": subject})
        self.photos[path := f"/faces/{image_id}/img"] = photo
        return path

    def answer(self, path, query, key):
        self.asked.append(path)
        if key != KEY:
            return 404, {"message": f"Recognition service with API Key {key} not found", "code": 10}
        if path in self.faults:
            return self.faults[path]
        if path == "/subjects":
            return 200, {"subjects": self.subjects}
        if path != "/faces":
            return 200, self.photos[path]
        faces = [f for f in self.faces if query.get("subject") in (None, f["subject"])]
        page = int(query["page"])
        start = 0 if self.pages_overlap else 2 * page
        return 200, {
            "faces": faces[start : start + 2],
            "page_number": page,
            "page_size": 2,
            "total_pages": (len(faces) + 1) // 2,
            "total_elements": len(faces),
        }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, query = url.path.removeprefix(PREFIX), dict(parse_qsl(url.query))
        status, body = self.server.answer(path, query, self.headers["x-api-key"])
        self.send_response(status)
        if status == 302:
            self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("COMPREFACE_API_KEY", KEY)
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def photo(studio, *people):
    return studio.photo("photo", *people).read_bytes()


def test_subjects_and_photos_are_copied_and_the_rest_is_listed(dprime, studio, mock):
    for subject, person in (("Night porter", 1), ("R&D/2", 2), ("Night porter", 1)):
        mock.add(subject, photo(studio, person))
    mock.add("R&D/2", photo(studio, 2, 3))
    mock.add("badge-4", b"")
    mock.faults[mock.add("badge-4", b"")] = 400, {"message": "Something went wrong", "code": 0}
    mock.subjects.append("badge-5")

    listed = dprime("import", f"{mock.url}{PREFIX}/", "--dry-run", "--json").json
    assert [len(person["samples"]) for person in listed["people"]] == [2, 2, 2]
    assert set(mock.asked) == {"/subjects", "/faces"} and studio.enrolled() == {}

    done = dprime("import", mock.url, "--json").json
    assert studio.enrolled() == {"Night porter": 2, "R&D/2": 1}
    assert (done["stored"], done["left_out"]) == (3, ["badge-4", "badge-5"])
    reasons = ["no_photos", "several_people", "photo_not_kept", "unreadable"]
    assert [remark["reason"] for remark in done["skipped"]] == reasons
    assert mock.faces[3]["image_id"] in Path("dprime-skipped.csv").read_text()
    assert dprime("import", mock.url, "--json").json["already_stored"] == 3


def test_pages_that_overlap_lose_nothing_unnoticed(dprime, mock):
    mock.pages_overlap = True
    for n in range(6):
        mock.add(f"badge-{n // 2}", b"a photo")
    run = dprime("import", mock.url, "--dry-run")
    assert "6 samples of 3 people" in run.out
    [only_note] = run.err.splitlines()
    assert only_note.startswith("Not compared with who is enrolled.")
    mock.add("badge-2", b"a photo")
    assert "1 photo that it did not list" in dprime("import", mock.url, "--dry-run").err


def test_it_goes_on_after_an_outage_and_keeps_no_secret(dprime, studio, mock, tmp_path):
    paths = [mock.add(f"badge-{n}", photo(studio, n)) for n in range(4)]
    mock.faults[paths[3]] = 502, b"Bad Gateway"
    stopped = dprime("import", mock.url, "--jobs", 1, code=1)
    assert "Stopped after 3 people" in stopped.err and "answered 502" in stopped.err
    [journal] = (tmp_path / "config/dprime/imports").iterdir()
    assert KEY not in journal.read_text() and "badge" not in journal.read_text()

    mock.faults.clear()
    mock.asked.clear()
    assert "Resuming" in dprime("import", mock.url).err
    assert [path for path in mock.asked if path in paths] == paths[3:]
    assert len(studio.enrolled()) == 4 and not journal.exists()


@pytest.mark.parametrize(
    ("key", "fault", "words"),
    [
        ("", None, "Set COMPREFACE_API_KEY"),
        ("s3cret\nkey", None, "Set COMPREFACE_API_KEY"),
        ("s3cret", None, "refused the key"),
        (KEY, (302, b""), "a redirect"),
        (KEY, (200, b"<html>"), "as CompreFace does"),
        (KEY, (404, b"Not found"), "as CompreFace does"),
        (KEY, (200, {"subjects": []}), "nobody in"),
    ],
)
def test_a_wrong_source_is_explained(dprime, mock, monkeypatch, key, fault, words):
    monkeypatch.setenv("COMPREFACE_API_KEY", key)
    mock.faults["/subjects"] = fault
    error = dprime("import", mock.url.replace("//", "//user:s3cret@"), code=1).err
    assert words in error and "s3cret" not in error and KEY not in error
    assert "/elsewhere" not in mock.asked


def test_so_is_a_wrong_address(dprime, mock):
    refusing = os.environ["DPRIME_URL"]
    assert "No answer from CompreFace" in dprime("import", refusing, code=1).err
    assert "should look like" in dprime("import", "http://", code=1).err
    assert "does not exist" in dprime("import", mock.url.removeprefix("http://"), code=2).err


def test_dprimes_own_routes_serve_as_a_source(dprime, studio, crowd, tmp_path, monkeypatch):
    monkeypatch.setenv("COMPREFACE_API_KEY", ADMIN_KEY)
    (tmp_path / "old").mkdir()
    with Stage(tmp_path / "old", crowd, keep_sources=True) as old:
        old.ingest.scenes = studio.ingest.scenes
        for person in (1, 1, 2):
            old.add(f"badge-{person}", person)
        dprime("import", old.url)
    assert studio.enrolled() == {"badge-1": 2, "badge-2": 1}
