"""Whole requests against a real server with a large gallery on SQLite."""

import http.client
import json
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import psutil

from app.bench.population import EXEMPLARS_EACH, Population
from app.bench.throwaway import Throwaway, throwaway_server, write_pool
from app.settings import load_settings
from app.store import bulk, epochs
from app.store.database import Database
from app.store.records import ExemplarRecord, IdentityRecord
from models.errors import SetupError
from models.sample import Vector

QUERIES = 1000
ADMISSIONS = 100
FLAT_SEARCHES = 30
ENROLMENTS_A_SECOND = 10


class Connection:
    """Sends bodies that are already encoded, so that the client adds little to the time."""

    def __init__(self, server: Throwaway) -> None:
        self._http = http.client.HTTPConnection(server.url.removeprefix("http://"))
        self._headers = {
            "Authorization": f"Bearer {server.key}",
            "Content-Type": "application/json",
        }

    def post(self, path: str, body: bytes = b"") -> tuple[float, Any]:
        """Seconds taken, and the reply."""
        started = time.perf_counter()
        self._http.request("POST", path, body, self._headers)
        response = self._http.getresponse()
        content = response.read()
        seconds = time.perf_counter() - started
        if response.status >= 300:
            raise SetupError("bench_failed", f"POST {path} gave {response.status}: {content!r}")
        return seconds, json.loads(content)

    def close(self) -> None:
        self._http.close()


def measure(population: Population, size: int, folder: Path, flat: bool) -> dict[str, float]:
    """Times are in seconds. With `flat`, bare FAISS searches are timed too."""
    pool, people = prepare(population, size, folder), size // EXEMPLARS_EACH
    members = [vectors for _, vectors in population.samples(min(QUERIES // 2, people), 1, seed=1)]
    pairs = zip(members, population.strangers(len(members), seed=1), strict=True)
    queries = [_body(embeddings=vectors, admit=False) for pair in pairs for vectors in pair]

    started = time.perf_counter()
    with throwaway_server(pool, folder) as server:
        figures = {"restart": time.perf_counter() - started}
        if flat:
            figures["flat_searches"] = _flat_searches(population, size, members)
        with closing(Connection(server)) as connection:
            _times(connection, queries[:50])
            idle = _times(connection, queries)
            figures["admission"] = _admission(connection, members[:ADMISSIONS])
            busy, figures["rebuild"] = _while_busy(server, connection, population, queries)
        figures["peak_memory"] = peak_memory(server.pid)
    return figures | {
        "raw_bytes": 4 * size * sum(population.dims.values()),
        "median": float(np.median(idle)),
        "idle_p99": float(np.quantile(idle, 0.99)),
        "busy_p99": float(np.quantile(busy, 0.99)),
    }


def prepare(population: Population, size: int, folder: Path, checkout: Path | None = None) -> Path:
    """Fill a database in the folder, in the schema of that checkout. Gives the pool file."""
    pool = write_pool(folder, **{name: {"dim": dim} for name, dim in population.dims.items()})
    with throwaway_server(pool, folder, checkout):
        pass
    people = size // EXEMPLARS_EACH
    identities = (IdentityRecord(id=f"{p:032x}", identity=f"person-{p}") for p in range(people))
    exemplars = (
        ExemplarRecord(id=f"{n:032x}", identity_id=f"{p:032x}", vectors=vectors, digest=f"{n:032x}")
        for n, (p, vectors) in enumerate(population.samples(people, EXEMPLARS_EACH, seed=0))
    )
    url = load_settings(data=folder, database_url="").database
    with closing(Database(url)) as database, database.bulk_write() as write:
        bulk.insert_gallery(write, identities, exemplars)
        epochs.discard(write)  # the empty gallery's
    # The first start builds and stores the epoch, so that the next is a restart.
    with throwaway_server(pool, folder, checkout):
        pass
    return pool


def _body(**fields: Any) -> bytes:
    return json.dumps(fields, default=np.ndarray.tolist).encode()


def _times(connection: Connection, queries: Iterable[bytes]) -> list[float]:
    return [connection.post("/identify", body)[0] for body in queries]


def _flat_searches(
    population: Population, size: int, queries: Sequence[dict[str, Vector]]
) -> float:
    """The median time of one `IndexFlatIP` search in each channel."""
    indexes = {name: faiss.IndexFlatIP(dim) for name, dim in population.dims.items()}
    for _, vectors in population.samples(size // EXEMPLARS_EACH, EXEMPLARS_EACH, seed=0):
        for name, index in indexes.items():
            index.add(vectors[name][None])
    times = []
    for query in queries[:FLAT_SEARCHES]:
        started = time.perf_counter()
        for name, index in indexes.items():
            index.search(query[name][None], 10)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def _admission(connection: Connection, sightings: Iterable[dict[str, Vector]]) -> float:
    """The median time of a request whose sighting is admitted."""
    replies = [connection.post("/identify", _body(embeddings=vectors)) for vectors in sightings]
    times = [seconds for seconds, reply in replies if reply["results"][0]["admission"]["admitted"]]
    if not times:
        raise SetupError("bench_failed", "No sighting was admitted, so none could be timed.")
    return float(np.median(times))


def _while_busy(
    server: Throwaway, connection: Connection, population: Population, queries: Sequence[bytes]
) -> tuple[list[float], float]:
    """Request times for as long as an epoch is rebuilt beside enrolments, and the rebuild's."""
    newcomers = [
        _body(identity=f"newcomer-{n}", samples=[{"embeddings": vectors}])
        for n, vectors in enumerate(population.strangers(2000, seed=2))
    ]

    def rebuild() -> float:
        with closing(Connection(server)) as own:
            return own.post("/profiles/refresh")[0]

    def enrol() -> None:
        with closing(Connection(server)) as own:
            for body in newcomers:
                if rebuilding.done():
                    return
                time.sleep(max(1 / ENROLMENTS_A_SECOND - own.post("/enroll", body)[0], 0))

    with ThreadPoolExecutor(2) as threads:
        rebuilding = threads.submit(rebuild)
        enrolling = threads.submit(enrol)
        times: list[float] = []
        for body in cycle(queries):
            times.append(connection.post("/identify", body)[0])
            if rebuilding.done():
                break
        enrolling.result()
        return times, rebuilding.result()


def peak_memory(pid: int) -> float:
    """The most bytes that were ever resident, where the system says. Otherwise, those now."""
    status = Path(f"/proc/{pid}/status")
    if status.exists():
        return 1024 * float(status.read_text().partition("VmHWM:")[2].split()[0])
    return float(psutil.Process(pid).memory_info().rss)
