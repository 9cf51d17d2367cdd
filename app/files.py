"""Files for jobs that may be cut off: written whole or not at all, and known if they change."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from models.errors import SetupError


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yields a draft, which then takes the file's place. Only its owner can read a private one."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is not a plain file")
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError("cannot_write", f"Cannot write {path}: {error.strerror}.") from error


def stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def prepare_folder(folder: Path) -> None:
    """A long job should learn at its start that it cannot save."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        detail = f"Expected a folder to write to at {folder}: {error.strerror}."
        raise SetupError("cannot_write", detail) from error
