import hashlib
from pathlib import Path

import pytest

from models.errors import SetupError
from models.weights import find_file, fingerprint
from tests.models.mock_hub import MockHub

FIND = """
import resource, sys
from models.errors import SetupError
from models.weights import *
def tell(find, *arguments):
    try:
        print(find(*arguments))
    except SetupError as error:
        print(error.detail)
def file(): tell(find_file, "a.onnx", None, "owner/name")
def snapshot(): tell(find_snapshot, "owner/name", None)
"""
FILES = {"a.onnx": b"w" * 9000, "config.json": b"{}", "model.safetensors": b"w" * 9000}


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path, FILES) as running:
        yield running


def find(hub, script, **variables):
    return hub.run("-c", FIND + script, **variables).splitlines()


def test_the_model_folder_comes_before_the_hub(tmp_path, hub):
    (tmp_path / "a.onnx").write_bytes(b"weights")
    (tmp_path / "vit").mkdir()
    digest = hashlib.sha256(b"weights").hexdigest()
    script = f"""
print(find_file("a.onnx", Path({str(tmp_path)!r}), "owner/name", {digest!r}))
print(find_snapshot("owner/vit", Path({str(tmp_path)!r})))
"""
    assert find(hub, script) == [str(tmp_path / "a.onnx"), str(tmp_path / "vit")]
    assert hub.requests == []
    with pytest.raises(SetupError, match="should have the SHA-256 00"):
        find_file("a.onnx", tmp_path, sha256="00")


@pytest.mark.parametrize("mishaps", [[1.6, 1.6], [503], ["drop"]], ids=str)
def test_a_slow_or_busy_hub_is_waited_for(hub, mishaps):
    hub.mishaps = list(mishaps)
    (path,) = find(hub, "file()")
    assert path.endswith("a.onnx") and Path(path).read_bytes() == FILES["a.onnx"]


def test_a_silent_hub_is_waited_for_once(hub):
    hub.mishaps = [60.0] * 9
    answers = find(hub, "file(); snapshot()", HF_HUB_DOWNLOAD_TIMEOUT="1")
    assert ["no answer in 1 s for owner/name" in each for each in answers] == [True, True]
    assert len(hub.requests) == 1


def test_a_name_server_that_hangs_is_waited_for_once(hub):
    script = """
import socket, threading, models.hub
models.hub.CONNECT_SECONDS = 0.2
socket.getaddrinfo = lambda *_: (print("looked up"), threading.Event().wait())
file(); snapshot()
"""
    looked_up, *answers = find(hub, script)
    assert looked_up == "looked up"
    assert ["cannot be reached for owner/name" in each for each in answers] == [True, True]


def test_a_hub_behind_a_proxy_is_reached(hub):
    script = """
import socket
look_up = socket.getaddrinfo
def only_the_proxy(host, *rest):
    if host != "127.0.0.1":
        raise socket.gaierror
    return look_up(host, *rest)
socket.getaddrinfo = only_the_proxy
file()
"""
    (path,) = find(hub, script, HF_ENDPOINT="http://hub.invalid")
    assert path.endswith("a.onnx")


def test_a_refusal_is_named_and_spoils_no_other_download(hub):
    hub.mishaps = [403]
    refused, folder = find(hub, "file(); snapshot()")
    assert "the hub answers 403 for owner/name" in refused
    assert (Path(folder) / "model.safetensors").exists()


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    cache = tmp_path / "file" / "cache"
    answers = find(hub, "file(); snapshot()", HF_HUB_CACHE=str(cache))
    cause = f"the cache at {cache} cannot be used: Not a directory"
    assert [cause in each for each in answers] == [True, True]


def test_a_cache_that_fills_up_is_named(hub):
    (answer,) = find(hub, "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); file()")
    assert "cannot be used: File too large" in answer


def test_downloads_can_be_held_back(hub):
    held, offline = find(hub, "with without_downloads(): file()\nfile()", HF_HUB_OFFLINE="1")
    assert "dprime models pull" in held and "HF_HUB_OFFLINE" in offline
    assert hub.requests == []


def test_a_fingerprint_covers_contents_and_not_names(tmp_path):
    for name, content in (("a", b"1"), ("b", b"1"), ("c", b"2")):
        (tmp_path / name).write_bytes(content)
    assert fingerprint(tmp_path / "a", "rgb") == fingerprint(tmp_path / "b", "rgb")
    others = [(tmp_path / "c", "rgb"), (tmp_path / "a", "bgr"), (tmp_path / "a", "r", "gb")]
    assert fingerprint(tmp_path / "a", "rgb") not in {fingerprint(*parts) for parts in others}
