"""Finding weights: the model folder first, then the hub's local cache, then the hub."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from models.errors import SetupError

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
        path = _from_hub(repo, filename, model_dir)
    if sha256 is not None and (actual := _digest(path)) != sha256:
        raise SetupError(
            "bad_weights",
            f"{path} should have the SHA-256 {sha256}, but has {actual}. "
            "Delete it and fetch it again.",
        )
    return path


def find_snapshot(repo_or_path: str, model_dir: Path | None, weights: bool = True) -> Path:
    """A model's folder. In the model folder, `owner/name` may be stored as that or as `name`.

    Without `weights`, only its small files are downloaded.
    """
    places = _local_places(repo_or_path, model_dir)
    if model_dir is not None and not Path(repo_or_path).is_absolute():
        places.append(model_dir / Path(repo_or_path).name)
    if path := next((place for place in places if place.is_dir()), None):
        return path
    return _from_hub(repo_or_path, None, model_dir, weights)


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
    try:
        shards = json.loads(index.read_bytes())["weight_map"].values()
    except (OSError, ValueError, KeyError):
        shards = ["model.safetensors"]
    return all((folder / shard).exists() for shard in set(shards))


def _from_hub(
    repo: str, filename: str | None, model_dir: Path | None, weights: bool = True
) -> Path:
    """A file, or the repository's folder. What is in the cache costs no request."""
    from models import hub

    try:
        if path := hub.cached(repo, filename or "config.json"):
            if filename:
                return path
            if _has_all_weights(path.parent):
                return path.parent
        if may_download():
            if filename:
                return hub.download_file(repo, filename)
            return hub.download_snapshot(repo, weights)
        why = f"`dprime models pull` has not fetched it from {repo}"
    except hub.HubError as error:
        why = str(error)
    raise _not_found(filename or repo, model_dir, why)


def _not_found(name: str, model_dir: Path | None, why: str) -> SetupError:
    folder = model_dir or "a folder named by DPRIME_MODEL_DIR"
    return SetupError("no_weights", f"{name} was not found ({why}). Put it in {folder}.")


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SetupError("no_weights", f"{path} cannot be read ({error.strerror}).") from error
