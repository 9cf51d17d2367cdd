"""A real server on a free local port, whose gallery is deleted when it stops."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from models.errors import SetupError

INHERITED = ("DPRIME_MODEL_DIR", "DPRIME_DEVICE")
"""Every other setting is dropped. A site's DPRIME_DATABASE_URL, above all, must not be used."""

DPRIME = (sys.executable, "-P", "-m", "app.cli")
"""With -P, an `app` or `models` package in the current folder is not taken for ours."""

STOP_SECONDS = 20


@dataclass(frozen=True)
class Throwaway:
    url: str
    key: str
    pid: int


def write_pool(folder: Path, /, **channels: Mapping[str, object]) -> Path:
    """A pool file, as in `write_pool(path, face={"dim": 8})`. The default backbone is external."""
    lines = [
        f"channels.{name}.{option} = {json.dumps(value, default=str, ensure_ascii=False)}\n"
        for name, options in channels.items()
        for option, value in {"backbone": "external", **options}.items()
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "pool.toml").write_text("".join(lines), encoding="utf-8")
    return path


def environment_for(checkout: Path | None) -> dict[str, str]:
    """For running `DPRIME` from that folder of source, or else from this one."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in INHERITED or not name.upper().startswith("DPRIME_")
    }
    if checkout is not None:
        if not (checkout / "app" / "cli").is_dir():
            raise SetupError("not_a_checkout", f"{checkout} does not hold dprime's source.")
        folders = (checkout.resolve(), checkout.resolve() / "client")
        environment["PYTHONPATH"] = os.pathsep.join(map(str, folders))
    # TERM keeps colours out of the line that gives the address.
    return environment | {"TERM": "dumb", "PYTHONIOENCODING": "utf-8"}


@contextmanager
def throwaway_server(
    pool: Path | None = None,
    data: Path | None = None,
    checkout: Path | None = None,
    settings: Mapping[str, str] = {},
) -> Iterator[Throwaway]:
    """A `data` folder that is given is served, and left in place.

    `checkout` is a folder of dprime's source to run instead of this one, and `settings` are
    `DPRIME_*` variables.
    """
    key = secrets.token_urlsafe(32)
    environment = environment_for(checkout) | {**settings, "DPRIME_ADMIN_KEY": key}
    with TemporaryDirectory(prefix="dprime-") as folder:
        log = Path(folder) / "server.log"
        command = [*DPRIME, "serve", "--port", "0", "--data", str(data or Path(folder) / "data")]
        command += ["--pool", str(pool)] if pool else []
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        try:
            yield Throwaway(_wait_for_address(process, log), key, process.pid)
        finally:
            _stop(process)


def _wait_for_address(process: subprocess.Popen[bytes], log: Path) -> str:
    """There is no deadline, since a first start downloads weights."""
    while True:
        has_ended = process.poll() is not None
        output = log.read_text(encoding="utf-8", errors="replace")
        if has_ended:
            raise SetupError("server_failed", f"The server did not start. It said:\n{output}")
        if found := re.search(r"Serving on (http://\S+)\s", output):
            return found[1]
        time.sleep(0.1)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
