"""Real servers for tests and benchmarks: `dprime serve`, PostgreSQL and Redis, on free local ports.

Each is a context manager. After `kill()` or `stop()`, `start()` brings it back on the same port
with the same data.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import ephemeral_port_reserve
import httpx
import psutil
import psycopg
import pytest
import redis
from sqlalchemy import make_url

from app.bench.throwaway import write_pool as write_pool

ADMIN_KEY = "an-admin-key-for-tests"
ROOT = Path(__file__).resolve().parents[1]

UNHURRIED = {"database_timeout": 100, "max_lag": 100}
"""A busy machine must not pass for a database that is down. A test of an outage sets its own."""


def free_port():
    """For a minute the system gives it to nobody else, since a server takes time to start."""
    return ephemeral_port_reserve.reserve()


def eventually(check, seconds=30.0, pause=0.02):
    """Wait for `check()` to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return result


def environment(**settings):
    """This process's environment, with these DPRIME_ variables only (and the model folder)."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("DPRIME_") or "MODEL_DIR" in k}
    given = {f"DPRIME_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
    return {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | kept | given


class Exited(AssertionError):
    """The program ended instead of becoming ready. The message is what it printed."""


class Program:
    """A child process that writes to a log file. Subclasses give `command` and `is_up`."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.log = self.folder / f"{type(self).__name__.lower()}-{self.port}.log"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        return self.log.read_text()

    def options(self):
        """Further arguments to Popen."""
        return {}

    def start(self, seconds=120):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command(), stdout=log, stderr=subprocess.STDOUT, **self.options()
            )
        try:
            eventually(lambda: self.process.poll() is not None or self.is_up(), seconds, 0.05)
        except BaseException:
            self.kill()
            raise
        if self.process.poll() is not None:
            raise Exited(self.output)
        return self

    def signal(self, number):
        """Signal the process and all its children: SIGSTOP freezes them, SIGCONT thaws them."""
        if self.process is None or self.process.poll() is not None:
            return []
        parent = psutil.Process(self.process.pid)
        family = [parent, *parent.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        return family

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        if self.signal(signal.SIGCONT):
            self.process.send_signal(self.stop_signal)
            try:
                self.process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()
                raise


class Dprime(Program):
    """`dprime serve`, with its data under `folder`. Settings are given as `method="paper"`."""

    def __init__(self, folder, pool=None, admin_key=ADMIN_KEY, **settings):
        super().__init__(folder)
        self.data, self.pool, self.key = self.folder / "data", pool, admin_key
        self.settings = settings
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = self.client_for(admin_key)

    def __exit__(self, *_):
        self.client.close()
        self.stop()

    def client_for(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def command(self):
        pool = ["--pool", self.pool] if self.pool else []
        place = ["--port", str(self.port), "--data", self.data]
        return [sys.executable, "-m", "app.cli", "serve", *place, *pool]

    def options(self):
        return {"env": environment(admin_key=self.key, **UNHURRIED | self.settings), "cwd": ROOT}

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.client.get("/healthz").is_success
        return False


def find_program(name, *places):
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, places)))
    return found or pytest.skip(f"needs {name}")


class Postgres(Program):
    """A throwaway cluster. `new_database()` gives the URL of an empty database in it."""

    stop_signal = signal.SIGINT

    def __init__(self):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = Path(find_program("initdb", *versions)).parent
        # Not under pytest's folder, which another user cannot enter.
        super().__init__(tempfile.mkdtemp(prefix="dprime-postgres-"))
        if user := self.options().get("user"):
            shutil.chown(self.folder, user)
        initdb = [self.bin / "initdb", "-D", "cluster", "-U", "dprime", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **self.options())

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def options(self):
        """PostgreSQL refuses to run as root."""
        return {"cwd": self.folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})

    def command(self):
        # Without fsync a commit still survives a killed process, which is all that tests do.
        settings = [
            "-c",
            "fsync=off",
            "-c",
            "unix_socket_directories=",
            "-c",
            "shared_buffers=32MB",
        ]
        place = ["-D", "cluster", "-h", "127.0.0.1", "-p", str(self.port)]
        return [self.bin / "postgres", *place, *settings]

    def kill(self):
        family = self.signal(signal.SIGKILL)
        self.process.wait()
        # It will not start again while any of them holds the shared memory.
        eventually(lambda: not any(map(_is_alive, family)))

    def is_up(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self._url("postgres")):
            return True
        return False

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url(name)}?connect_timeout={UNHURRIED['database_timeout']}"

    def drop_database(self, url):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {make_url(url).database} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://dprime@127.0.0.1:{self.port}/{name}"


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Redis(Program):
    def __init__(self, folder):
        self.program = find_program("redis-server")
        super().__init__(folder)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        return [self.program, *place, "--save", ""]

    def is_up(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False
