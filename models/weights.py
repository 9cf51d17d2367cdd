"""Finding weights: the model folder first, then the hub's local cache, then the hub."""

import hashlib
import json
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from models.errors import SetupError

HUB_PATIENCE = 3.0
"""Seconds for the hub's first answer. Its client alone would retry for minutes."""
HUB_RETRY_AFTER = 60.0
SNAPSHOT_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja"]
"""No pickles and no code."""

_hub_silent_until = 0.0
_may_download = ContextVar("may_download", default=True)


@contextmanager
def without_downloads() -> Iterator[None]:
    """Within this, only weights that are already on the machine are found."""
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def may_download() -> bool:
    return _may_download.get()


def find_file(
    filename: str, model_dir: Path | None, repo: str | None = None, sha256: str | None = None
) -> Path:
    """One file, given as a path or as a name in the model folder or the hub's `repo`."""
    path = next((p for p in _local_places(filename, model_dir) if p.is_file()), None)
    if path is None:
        if repo is None:
            raise _not_found(filename, model_dir, "no such file")
        path = _download_file(repo, filename, model_dir)
    if sha256 is not None and (actual := _digest(path)) != sha256:
        raise SetupError(
            "bad_weights",
            f"{path} should have the SHA-256 {sha256}, but has {actual}. "
            "Delete it and fetch it again.",
        )
    return path


def find_snapshot(repo_or_path: str, model_dir: Path | None) -> Path:
    """A model's folder. In the model folder, `owner/name` may be stored as that or as `name`."""
    places = _local_places(repo_or_path, model_dir)
    if model_dir is not None and not Path(repo_or_path).is_absolute():
        places.append(model_dir / Path(repo_or_path).name)
    if path := next((place for place in places if place.is_dir()), None):
        return path

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repo_or_path, "config.json")
        if isinstance(cached, str) and _has_all_weights(Path(cached).parent):
            return Path(cached).parent
        _ask_hub(repo_or_path, "config.json")
        return Path(
            snapshot_download(
                repo_or_path, allow_patterns=SNAPSHOT_FILES, ignore_patterns=["onnx/*"]
            )
        )
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise _not_found(repo_or_path, model_dir, _hub_problem(repo_or_path, error)) from error


def fingerprint(*parts: Path | str) -> str:
    """A short digest of texts, and of the contents of files and of folders of safetensors."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            digest.update(hashlib.sha256(part.encode()).digest())
            continue
        files = sorted(part.glob("*.safetensors")) if part.is_dir() else [part]
        if not files:
            raise SetupError("no_weights", f"{part} should hold a .safetensors file, but has none.")
        for file in files:
            digest.update(bytes.fromhex(_digest(file)))
    return digest.hexdigest()[:16]


def _local_places(name: str, model_dir: Path | None) -> list[Path]:
    path = Path(name).expanduser()
    return [path] if model_dir is None else [model_dir / path, path]


def _has_all_weights(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return (folder / "model.safetensors").exists()
    shards = json.loads(index.read_bytes())["weight_map"].values()
    return all((folder / shard).exists() for shard in set(shards))


def _download_file(repo: str, filename: str, model_dir: Path | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(repo, filename), str):
            return Path(cached)
        _ask_hub(repo, filename)
        return Path(hf_hub_download(repo, filename))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise _not_found(filename, model_dir, _hub_problem(repo, error)) from error


def _ask_hub(repo: str, filename: str) -> None:
    """Raise unless the hub offers the file at once. Silence is waited for once, not per model."""
    global _hub_silent_until
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(repo, filename)
    if not may_download() or time.monotonic() < _hub_silent_until:
        raise ConnectionError
    answers: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()

    def ask() -> None:
        try:
            get_hf_file_metadata(url, timeout=2 * HUB_PATIENCE)
            answers.put(None)
        except Exception as error:
            answers.put(error)

    # A thread, since no socket timeout covers a name look-up that hangs.
    threading.Thread(target=ask, daemon=True).start()
    try:
        error = answers.get(timeout=HUB_PATIENCE)
    except queue.Empty:
        _hub_silent_until = time.monotonic() + HUB_RETRY_AFTER
        raise TimeoutError from None
    if error is not None:
        raise error


def _hub_problem(repo: str, error: Exception) -> str:
    if isinstance(error, ValueError):
        return "no such path, and not the name of a repository on the hub"
    if not may_download():
        return f"`dprime models pull` has not fetched it from {repo}"
    if (response := getattr(error, "response", None)) is not None:
        return f"the hub answers {response.status_code} for {repo}"
    return f"the hub cannot be reached for {repo}"


def _not_found(name: str, model_dir: Path | None, why: str) -> SetupError:
    folder = model_dir or "a folder named by DPRIME_MODEL_DIR"
    return SetupError("no_weights", f"{name} was not found ({why}). Put it in {folder}.")


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SetupError("no_weights", f"{path} cannot be read ({error.strerror}).") from error
