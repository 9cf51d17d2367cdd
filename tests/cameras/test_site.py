from urllib.parse import unquote, urlsplit

import pytest

from models.errors import SetupError
from tests.cameras.servers import PASSWORD
from workers.cameras.site import read_site

URL = 'url = "rtsp://viewer:hunter2@camera.example/main"'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.toml").write_bytes(text.encode(encoding))
    return read_site(tmp_path / "site.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_camera_with_every_key(tmp_path, encoding):
    text = (
        f'[cameras."Entrée"]\r\n{URL}\r\ntarget_fpir = 0.001\r\nzone = [[0, 0], [1, 0], [0.5, 1]]'
    )
    site = read(tmp_path, text, encoding)
    camera = site.cameras["Entrée"]
    assert (camera.target_fpir, camera.zone) == (0.001, [(0, 0), (1, 0), (0.5, 1)])
    assert "hunter2" not in repr(site) + site.model_dump_json()


def test_variables_are_escaped_where_a_url_needs_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST", "camera.example:8554")
    monkeypatch.setenv("WHOLE", "rtsp://a:b%40c@camera.example/main?x=1")
    site = read(
        tmp_path,
        '[cameras.a]\nurl = "RTSP://u:${CAMERA_PASSWORD}@${HOST}/main?p=${CAMERA_PASSWORD}"\n'
        '[cameras.b]\nurl = "${WHOLE}"',
    )
    first, second = (camera.url.get_secret_value() for camera in site.cameras.values())
    parts = urlsplit(first)
    assert first.startswith("rtsp://") and (parts.hostname, parts.port) == ("camera.example", 8554)
    assert unquote(parts.password) == unquote(parts.query)[2:] == PASSWORD
    assert second == "rtsp://a:b%40c@camera.example/main?x=1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[cameras.a]\nurl = "rtsp://u:${UNSET_WORD}@h/"', "UNSET_WORD, which is not set"),
        ('[cameras.a]\nurl = "rtsp://u:hunter2#1@h/"', "must come from a variable"),
        ('[cameras.a]\nurl = "rtsp://u:12/hunter2@h/"', "must come from a variable"),
        ('[cameras.a]\nurl = "file://h/hunter2"', "should start with one of rtsp://"),
        ('[cameras.a]\nurl = "u:hunter2@h/main"', "should look like rtsp://"),
        ('[cameras.a]\nurl = ["rtsp://u:hunter2@h/"]', "`cameras.a.url` should be a valid string"),
        ("[cameras.a]\nurl = rtsp://u:hunter2@h/", r"not valid TOML.*line 2"),
        (f"[cameras]\n{URL}", r"should be a table, as in \[cameras.NAME\]"),
        (f"[[cameras]]\n{URL}", r"should be a table, as in \[cameras.NAME\]"),
        (f"[camera.a]\n{URL}", "`camera` is not one of cameras"),
        (f'[cameras.a]\n{URL}\npassword = "hunter2"', "`cameras.a.password` is not one of url"),
        (f'[cameras." "]\n{URL}', "Expected some text"),
        (f'[cameras.a]\n{URL}\n[cameras." a"]\n{URL}', "two names that differ only"),
        (f"[cameras.a]\n{URL}\ntarget_fpir = 1", "should be less than 1"),
        (f"[cameras.a]\n{URL}\nzone = [[0, 0], [640, 0], [640, 480]]", "share of the picture"),
        (f"[cameras.a]\n{URL}\nzone = [0.1, 0.1, 0.9, 0.9]", r"list of \[x, y\] corners"),
        (f"[cameras.a]\n{URL}\nzone = [[0, 0], [1, 1]]", "three or more corners"),
        (f"[cameras.a]\n{URL}\nzone = [[0, 0], [1, 0], [0, 1], [1, 1]]", "in their order"),
    ],
)
def test_a_fault_is_named_and_no_password_is_repeated(tmp_path, text, cause):
    with pytest.raises(SetupError, match=cause) as caught:
        read(tmp_path, text)
    assert "hunter2" not in caught.value.detail and caught.value.__context__ is None


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(SetupError, match="save it again as UTF-8"):
        read(tmp_path, f"[cameras.a]\n{URL}", "utf-16")
