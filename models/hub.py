"""Downloading from the Hugging Face hub, and saying why a download failed."""

import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import huggingface_hub
from huggingface_hub import constants

CONNECT_SECONDS = 6.0
"""It outlasts one dead name server. The hub's client alone would retry for minutes."""
PAUSES = (1.0, 3.0)
"""Seconds before each further try at a hub that is busy or drops the connection."""
RETRY_AFTER = 60.0
SETTINGS_FILES = ["*.json", "*.txt", "*.jinja"]
"""With `*.safetensors`, all that is taken of a repository: no pickles and no code."""

_outage = (0.0, "")
"""Until when the hub is not asked again, and why. It is waited for once, not for each model."""


class HubError(Exception):
    """Its text is the cause, as a clause."""


def download_file(repo: str, filename: str) -> Path:
    _ask(repo, filename)
    with _explained(repo):
        return Path(huggingface_hub.hf_hub_download(repo, filename, etag_timeout=_patience()))


def download_snapshot(repo: str, weights: bool = True) -> Path:
    _ask(repo, "config.json")
    with _explained(repo):
        folder = huggingface_hub.snapshot_download(
            repo,
            allow_patterns=[*SETTINGS_FILES, "*.safetensors"] if weights else SETTINGS_FILES,
            ignore_patterns=["onnx/*"],
            etag_timeout=_patience(),
        )
    return Path(folder)


def cached(repo: str, filename: str) -> Path | None:
    """It asks nobody, not even whether the file is still the newest."""
    with _explained(repo):
        found = huggingface_hub.try_to_load_from_cache(repo, filename)
    return Path(found) if isinstance(found, str) else None


def _patience() -> float:
    """Seconds for each answer. `models/__init__.py` sets the default."""
    return constants.HF_HUB_DOWNLOAD_TIMEOUT


def _ask(repo: str, filename: str) -> None:
    """Raise unless the hub offers the file."""
    global _outage
    if constants.HF_HUB_OFFLINE:
        raise HubError("HF_HUB_OFFLINE forbids downloads")
    if time.monotonic() >= _outage[0]:
        url = huggingface_hub.hf_hub_url(repo, filename)
        with _explained(repo):
            if not (fault := _connection_fault(url) or _answer_fault(url)):
                return
        _outage = (time.monotonic() + RETRY_AFTER, fault)
    raise HubError(f"{_outage[1]} for {repo}")


def _connection_fault(url: str) -> str | None:
    """No network shows as no connection. A hub that is merely slow connects, and answers late."""
    target, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(target.scheme) or proxies.get("all")
    if proxy and not proxy_bypass(target.netloc):
        target = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    address = (target.hostname, target.port or (443 if target.scheme == "https" else 80))
    reached: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def connect() -> None:
        try:
            socket.create_connection(address, CONNECT_SECONDS).close()
        except OSError:
            reached.put(False)
        else:
            reached.put(True)

    # A thread, since no socket timeout covers a name look-up that hangs.
    threading.Thread(target=connect, daemon=True).start()
    try:
        if reached.get(timeout=CONNECT_SECONDS):
            return None
    except queue.Empty:
        pass
    return "the hub cannot be reached"


def _answer_fault(url: str) -> str | None:
    """What is wrong with the hub as a whole. Its refusal of this one file is raised."""
    for pause in (0.0, *PAUSES):
        time.sleep(pause)
        asked = time.monotonic()
        try:
            huggingface_hub.get_hf_file_metadata(url, timeout=_patience())
            return None
        except Exception as error:  # The hub's client raises its HTTP library's errors too.
            if (status := _status(error)) and status < 500 and status != 429:
                raise
            if not status and time.monotonic() - asked >= _patience():
                return f"the hub gave no answer in {_patience():g} s"
            fault = f"the hub answers {status}" if status else f"the hub fails with '{error}'"
    return fault


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except huggingface_hub.errors.HFValidationError as error:
        raise HubError("no such path, and not the name of a repository on the hub") from error
    except Exception as error:
        if status := _status(error):
            raise HubError(f"the hub answers {status} for {repo}") from error
        # The HTTP library wraps the sockets' errors, so a bare one is the file system's.
        if isinstance(error, OSError) and error.errno:
            raise HubError(
                f"the cache at {constants.HF_HUB_CACHE} cannot be used: {error.strerror}; "
                "mend that, or name another folder with HF_HUB_CACHE"
            ) from error
        raise HubError(f"the download from {repo} failed: {error}") from error


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
