"""Whether the service's memory levels off under a long mix of good and bad requests.

    python -m benchmarks.memory [--requests 2000] [--pool FILE]

The same 100 kinds of request are shuffled and sent again and again, two at a time, to a throwaway
server with 30 ORL people. It exits with 1 if the last quarter needs over 5% more than the second.
"""

import io
import itertools
import random
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import av
import httpx
import numpy as np
import psutil
import typer
from PIL import Image

from app.bench.throwaway import throwaway_server
from app.cli.display import progress, say, show_table
from app.evaluation.orl import orl_photo

MEMBERS, EVERYONE = 30, 40
MOST_GROWTH = 1.05
MEGABYTE = 2**20

Request = Callable[[random.Random], httpx.Response]


def face(rng: random.Random, person: int | None = None, scale: float = 1) -> Image.Image:
    """Its size varies, so that no cache can serve it."""
    with Image.open(orl_photo(person or rng.randint(1, EVERYONE), rng.randint(1, 10))) as image:
        scale *= rng.uniform(1, 1.5)
        return image.convert("RGB").resize([round(side * scale) for side in image.size])


def scene(person: Image.Image, size: tuple[int, int], x: int) -> Image.Image:
    canvas = Image.new("RGB", size, "grey")
    canvas.paste(person, (x, size[1] // 4))
    return canvas


def encoded(image: Image.Image, kind: str = "JPEG") -> bytes:
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


def clip(person: Image.Image) -> bytes:
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("mpeg4", rate=10, width=480, height=270)
        for step in range(20):
            frame = av.VideoFrame.from_image(scene(person, (480, 270), 16 * step))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


class Traffic:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        channels = client.get("/profiles").json()["channels"]
        self._dims = {name: channel["dim"] for name, channel in channels.items()}

    def deck(self) -> list[tuple[Request, int]]:
        """Each request with the status that it must get."""
        get, post, upload = self._client.get, self._client.post, self.upload
        kinds: list[tuple[int, Request, int]] = [
            (28, lambda r: upload(r, encoded(face(r))), 200),
            (4, lambda r: upload(r, encoded(face(r), r.choice(["PNG", "WEBP", "TIFF"]))), 200),
            (1, lambda r: upload(r, encoded(face(r, scale=16))), 200),
            (1, lambda r: upload(r, *(encoded(face(r, 1)) for _ in range(3))), 200),
            (1, lambda r: upload(r, encoded(scene(face(r), (640, 360), 90)), framing="full"), 200),
            (1, lambda r: upload(r, clip(face(r))), 200),
            (20, lambda r: post("/identify", json=self.vectors(r)), 200),
            (2, lambda r: post("/identify/batch", json={"queries": [self.vectors(r)] * 32}), 200),
            (4, self.visit, 204),
            (13, lambda r: get(r.choice(["/identities", "/events", "/reviews", "/metrics"])), 200),
            (5, lambda r: upload(r, encoded(face(r))[:900]), 422),
            (5, lambda r: upload(r, r.randbytes(r.choice([0, 100, MEGABYTE]))), 422),
            (2, lambda r: upload(r, b"P5 20000 20000 255 " + r.randbytes(99)), 413),
            (4, lambda r: post("/identify", json={"embeddings": {f"c{r.random()}": [1]}}), 422),
            (3, lambda r: post("/identify", content=b'{"image": "' + b"A" * MEGABYTE), 400),
            (3, lambda r: get("/events", headers={"Authorization": f"Bearer {r.random()}"}), 401),
            (3, lambda r: get(f"/{r.random()}"), 404),
        ]
        return [(request, status) for copies, request, status in kinds for _ in range(copies)]

    def upload(self, rng: random.Random, *files: bytes, **fields: str) -> httpx.Response:
        fields |= {"camera": f"door-{rng.randrange(1000)}", "track_id": str(rng.random())}
        return self._client.post("/identify", data=fields, files=[("file", f) for f in files])

    def vectors(self, rng: random.Random) -> dict[str, Any]:
        draw = np.random.default_rng(rng.getrandbits(32)).normal
        return {"embeddings": {name: draw(size=dim).tolist() for name, dim in self._dims.items()}}

    def enrol(self, identity: str, *photos: bytes) -> str:
        files = [("file", photo) for photo in photos]
        reply = self._client.post("/enroll", data={"identity": identity}, files=files)
        return reply.raise_for_status().json()["id"]

    def visit(self, rng: random.Random) -> httpx.Response:
        """An enrolment and its erasure, so that the gallery itself does not grow."""
        photo = orl_photo(rng.randint(MEMBERS + 1, EVERYONE), 1).read_bytes()
        return self._client.delete(f"/identities/{self.enrol(f'guest-{rng.random()}', photo)}")


def resident(server: psutil.Process) -> tuple[float, float]:
    """Megabytes in the server, and in its ingest child."""
    children = sum(child.memory_info().rss for child in server.children(recursive=True))
    return server.memory_info().rss / MEGABYTE, children / MEGABYTE


def measure(traffic: Traffic, server: psutil.Process, requests: int) -> list[tuple[float, float]]:
    """Memory after each request."""
    rng, deck = random.Random(0), traffic.deck()
    shuffles = (card for _ in itertools.count() for card in rng.sample(deck, len(deck)))
    statuses: Counter[int] = Counter()

    def play(seed: int, card: tuple[Request, int]) -> int:
        request, expected = card
        reply = request(random.Random(seed))
        if reply.status_code != expected:
            raise SystemExit(f"{reply.url.path} gave {reply.status_code}: {reply.text[:300]}")
        return reply.status_code

    readings, processes = [], set()
    with ThreadPoolExecutor(2) as threads, progress("Requests", requests) as advance:
        for status in threads.map(play, range(requests), shuffles):
            statuses[status] += 1
            readings.append(resident(server))
            processes |= {child.pid for child in server.children()}
            advance(1)
    if len(processes) > 1:
        raise SystemExit("The ingest child was restarted, which would hide a leak.")
    say(f"Replies: {', '.join(f'{n} × {status}' for status, n in sorted(statuses.items()))}.")
    return readings


def main(requests: Annotated[int, typer.Option(min=100)] = 2_000, pool: Path | None = None) -> None:
    with throwaway_server(pool) as server:
        options = {"timeout": 600, "trust_env": False}
        headers = {"Authorization": f"Bearer {server.key}"}
        with httpx.Client(base_url=server.url, headers=headers, **options) as client:
            say(f"Channels: {', '.join(client.get('/profiles').json()['channels'])}.")
            traffic = Traffic(client)
            for n in range(1, MEMBERS + 1):
                traffic.enrol(f"orl-{n}", *(orl_photo(n, k).read_bytes() for k in (1, 2, 3)))
            readings = np.array(measure(traffic, psutil.Process(server.pid), requests))

    show_table(
        ("After request", "Server MB", "Ingest MB"),
        [
            (part[-1] + 1, *(f"{median(column):.0f}" for column in readings[part].T))
            for part in np.array_split(np.arange(requests), 10)
        ],
    )
    _, second, _, last = (np.median(part, axis=0) for part in np.array_split(readings, 4))
    growth = last / np.maximum(second, 1)
    say(f"Last quarter over second quarter: server {growth[0]:.3f}, ingest {growth[1]:.3f}.")
    say("Highest reading: server {:.0f} MB, ingest {:.0f} MB.".format(*readings.max(axis=0)))
    raise typer.Exit(int(growth.max() > MOST_GROWTH))


if __name__ == "__main__":
    typer.run(main)
