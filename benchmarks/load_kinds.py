"""The loads of `benchmarks.loads`. Each repeats until its time is up, and counts its answers."""

import base64
import http.client
import json
import selectors
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np

from app.bench.population import Population
from app.bench.throwaway import DPRIME
from app.evaluation.pack import Pack
from app.settings import DAY

POPULATION = Population.invented({"face": 512, "body": 768})
PEOPLE = 2_000
BODY = 60_000_000
CROWD = 2_000
STREAMS = 300
IMPORTED = 20_000


@dataclass
class Target:
    address: tuple[str, int]
    keys: list[str]
    """Four operators'."""
    folder: Path
    environment: dict[str, str]
    until: float = 0.0
    answers: Counter[object] = field(default_factory=Counter)
    sockets: ExitStack = field(default_factory=ExitStack)
    selector: selectors.BaseSelector = field(default_factory=selectors.DefaultSelector)

    def rounds(self) -> Iterator[int]:
        for number in count():
            if number and time.monotonic() > self.until:
                return
            yield number

    def send(
        self, client: int, line: str, body: bytes = b"", kind: str = "application/json"
    ) -> None:
        """One request, whose reply is read and dropped. A refusal's Retry-After is kept to."""
        headers = {"Authorization": f"Bearer {self.keys[client]}", "Content-Type": kind}
        method, path = line.split()
        with closing(http.client.HTTPConnection(*self.address, timeout=120)) as connection:
            try:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                while response.read(2**20):
                    pass
            except (OSError, http.client.HTTPException):
                self.answers["closed"] += 1
                time.sleep(0.1)
                return
        self.answers[response.status] += 1
        time.sleep(int(response.headers.get("retry-after", 0)))

    def repeat(self, *clients: Callable[[int], None]) -> None:
        """Each in a thread of its own. It is given the round's number."""
        with ThreadPoolExecutor(len(clients)) as threads:
            list(threads.map(lambda client: [client(n) for n in self.rounds()], clients))

    def post_together(self, *requests: tuple[str, bytes] | tuple[str, bytes, str]) -> None:
        self.repeat(
            *(
                lambda _, client=client, path=path, rest=rest: self.send(
                    client, f"POST {path}", *rest
                )
                for client, (path, *rest) in enumerate(requests)
            )
        )

    def head(self, line: str, *headers: str) -> bytes:
        key = f"Authorization: Bearer {self.keys[0]}"
        return "\r\n".join([f"{line} HTTP/1.1", "Host: x", key, *headers, "\r\n"]).encode()

    def connect(self, start: bytes) -> socket.socket:
        connection = self.sockets.enter_context(socket.create_connection(self.address, 60))
        with suppress(ConnectionError):
            connection.sendall(start)
        self.selector.register(connection, selectors.EVENT_READ)
        self.answers["opened"] += 1
        return connection

    def hold(self, starts: Sequence[bytes] = ()) -> None:
        """Read what comes on every connection. Meanwhile open these, a few hundred a second."""
        for number in self.rounds():
            for start in starts[5 * number : 5 * (number + 1)]:
                self.connect(start)
            time.sleep(0.01)
            for ready, _ in self.selector.select(0):
                with suppress(ConnectionError):
                    if ready.fileobj.recv(2**16):
                        continue
                self.selector.unregister(ready.fileobj)
                self.answers["closed"] += 1

    def follow(self, paths: Sequence[str]) -> "Run":
        """The streams are open before the measurement starts."""
        for path in paths:
            if (status := self.connect(self.head(f"GET {path}")).recv(12)) != b"HTTP/1.1 200":
                raise SystemExit(f"{path} was answered with {status!r}.")
        return self.hold


Run = Callable[[], None]
"""A load makes its bodies first, and gives what is to be run beside the probe."""


def encoded(**fields: Any) -> bytes:
    return json.dumps(fields, default=np.ndarray.tolist).encode()


def strangers(number: int, **options: Any) -> list[dict[str, Any]]:
    return [{"embeddings": each, **options} for each in POPULATION.strangers(number, seed=3)]


def numbers(target: Target) -> Run:
    flat = b'{"embeddings":{"face":[%b1]}}' % (b"1," * (BODY // 2))
    sample = b'{"embeddings":{"face":[%b1]}},' % (b"1," * 511)
    vectors = b'{"samples":[%b{}]}' % (sample * (BODY // len(sample)))
    return lambda: target.post_together(*[("/identify", flat), ("/calibration", vectors)] * 2)


def unknown_keys(target: Target) -> Run:
    flat = b"{%b}" % b",".join(b'"%07x":1' % n for n in range(BODY // 12))
    query = b"{%b}," % b",".join(b'"%07x":1' % n for n in range(2_000))
    spread = b'{"queries":[%b{}]}' % (query * (BODY // len(query)))
    return lambda: target.post_together(*[("/identify", flat), ("/identify/batch", spread)] * 2)


def calibrations(target: Target) -> Run:
    body = encoded(samples=strangers(2_048))
    return lambda: target.post_together(*[("/calibration", body)] * 4)


def clips(target: Target) -> Run:
    """They are read and decoded from base64, and then refused with 422: there are no models."""
    clip = np.random.default_rng(0).bytes(BODY)
    text = base64.encodebytes(clip[: BODY * 7 // 10]).decode()
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    requests = [
        ("/identify", encoded(image=text.replace("\n", ""))),
        ("/identify", encoded(image=text)),
        ("/identify", clip, "video/mp4"),
        ("/identify", part + clip + b"\r\n--b--\r\n", "multipart/form-data; boundary=b"),
    ]
    return lambda: target.post_together(*requests)


def headers(target: Target) -> Run:
    head = b"GET /healthz HTTP/1.1\r\nX: %b\r\n\r\n" % (b"a" * 80_000_000)

    def send(_: int) -> None:
        try:
            with socket.create_connection(target.address, 120) as connection:
                connection.sendall(head)
                target.answers[connection.recv(12)[9:].decode() or "closed"] += 1
        except OSError:
            target.answers["closed"] += 1

    return lambda: target.repeat(*[send] * 4)


def silent(target: Target) -> Run:
    return lambda: target.hold([b""] * CROWD)


def stalled(target: Target) -> Run:
    start = target.head("POST /identify", "Content-Type: image/jpeg", "Content-Length: 600000")
    return lambda: target.hold([start + bytes(500_000)] * CROWD)


def batch(target: Target) -> Run:
    body = encoded(queries=strangers(256, top_k=100, admit=False))
    return lambda: target.post_together(("/identify/batch", body))


def streams(target: Target) -> Run:
    """Each waits for a camera that sees nobody."""
    kinds = ("events", "visits")
    return target.follow([f"/{k}/stream?camera=quiet-{n}" for n in range(STREAMS) for k in kinds])


def listeners(target: Target) -> Run:
    """Each is sent every event of the probe."""
    return target.follow(["/events/stream"] * STREAMS)


def filters(target: Target) -> Run:
    old = time.time() - 50 * DAY
    kinds = ["kind=edit", "kind=identify", "track_id=track-17", "camera=camera-3"]
    queries = cycle([*kinds, f"since={old}", f"since={old}&until={old + DAY}"])

    def erase(number: int) -> None:
        target.send(1, f"DELETE /identities/{PEOPLE - 1 - number:032x}")
        time.sleep(0.5)

    return lambda: target.repeat(lambda _: target.send(0, f"GET /events?{next(queries)}"), erase)


def export(target: Target) -> Run:
    return lambda: target.repeat(lambda _: target.send(0, f"GET /identities/{0:032x}/export"))


def reports(target: Target) -> Run:
    return lambda: target.repeat(lambda _: target.send(0, "GET /report"))


def bulk_import(target: Target) -> Run:
    people = POPULATION.strangers(IMPORTED, seed=4)
    vectors = {name: np.stack([each[name] for each in people]) for name in POPULATION.dims}
    names = np.array([f"imported-{n}" for n in range(IMPORTED)])
    Pack(names, np.full(IMPORTED, "gallery"), vectors).save(target.folder / "people.npz")
    url = "http://{}:{}".format(*target.address)
    environment = target.environment | {"DPRIME_URL": url, "DPRIME_KEY": target.keys[0]}

    def run() -> None:
        command = [*DPRIME, "import", "people.npz"]
        options = {"cwd": target.folder, "env": environment, "capture_output": True}
        target.answers[f"exit {subprocess.run(command, **options).returncode}"] += 1

    return run


LOADS: dict[str, Callable[[Target], Run]] = {
    "numbers": numbers,
    "keys": unknown_keys,
    "clips": clips,
    "headers": headers,
    "silent": silent,
    "stalled": stalled,
    "batch": batch,
    "streams": streams,
    "listeners": listeners,
    "export": export,
    "reports": reports,
    # These change the gallery, so they come last.
    "filters": filters,
    "calibrations": calibrations,
    "import": bulk_import,
}
NEED_EVENTS = ("filters", "export", "reports")
