"""Kill the service again and again under mixed load, and compare its records with its trail.

    python -m benchmarks.crashes [--kills 300] [--postgresql]

After each restart the audit trail is replayed. It must give exactly the stored people, exemplars,
reviews, keys and non-members, and hold an event for each write that a client saw acknowledged.
It exits with 1 otherwise. A kill spares what the system has buffered, so this is not a power cut.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from sqlalchemy import Connection, select

from app.store import rows, tables
from app.store.database import Database
from tests.servers import ADMIN_KEY, Dprime, Postgres, eventually, write_pool

CHANNELS = {"face": {"dim": 64, "floor": 0.6}}
CLIENTS, RESIDENTS = 4, 60
WRITES = 25
"""At least this many are acknowledged before each kill."""

Write = tuple[str, str]
"""A kind of event, and the id that it is about."""


class Visitor:
    """Takes one made-up person after another through everything that can happen to them."""

    def __init__(self, client: httpx.Client, seed: list[int]) -> None:
        self.acknowledged: list[Write] = []
        self._client, self._rng = client, np.random.default_rng(seed)

    def run(self) -> list[Write]:
        with self._client, suppress(httpx.TransportError):
            while True:
                self._one_life()
        return self.acknowledged

    def enrol(self, face: np.ndarray, **facts: Any) -> dict[str, Any]:
        body = {"identity": self._rng.bytes(8).hex(), "samples": [self._seen(face) for _ in "123"]}
        person = self._call("POST", "/enroll", **body, **facts)
        self.acknowledged.append(("enroll", person["exemplars"][0]))
        return person

    def new_face(self) -> np.ndarray:
        return self._rng.normal(size=CHANNELS["face"]["dim"])

    def _one_life(self) -> None:
        face = self.new_face()
        person = self.enrol(face)
        id, path = person["id"], f"/identities/{person['id']}"
        steps = [
            lambda: self._sight(face, 0.3),
            lambda: self._sight(face, 1.4),
            lambda: self._write("edit", id, "PATCH", path, name="Edited"),
            lambda: self._write("undo", id, "DELETE", f"/admissions?identity_id={id}"),
            lambda: self._write(
                "remove_exemplar", id, "DELETE", f"/exemplars/{person['exemplars'][0]}"
            ),
            lambda: self._write(
                "merge", id, "POST", f"{path}/merge", other_id=self.enrol(face)["id"]
            ),
            lambda: self.enrol(self.new_face(), expires_at=time.time() + 2),
            self._lend_key,
            self._calibrate,
        ]
        for index in self._rng.permutation(len(steps))[:5]:
            steps[index]()
        self._write("erase", id, "DELETE", path)

    def _sight(self, face: np.ndarray, noise: float) -> None:
        track = {"camera": "door", "track_id": self._rng.bytes(8).hex()}
        (result,) = self._call("POST", "/identify", **self._seen(face, noise), **track)["results"]
        admission, event_id = result["admission"], result["event_id"]
        if admission["admitted"] or admission["review_id"]:
            self.acknowledged.append(("identify", event_id))
        if review := admission["review_id"]:
            verdict = str(self._rng.choice(["confirm", "deny"]))
            self._write("review", event_id, "POST", f"/reviews/{review}", verdict=verdict)

    def _lend_key(self) -> None:
        id = self._call("POST", "/keys", name="lent", role="camera")["id"]
        self.acknowledged.append(("create_key", id))
        self._write("revoke_key", id, "DELETE", f"/keys/{id}")

    def _calibrate(self) -> None:
        (id,) = self._call("POST", "/calibration", samples=[self._seen(self.new_face())])["samples"]
        self.acknowledged.append(("calibrate", id))

    def _seen(self, face: np.ndarray, noise: float = 0.3) -> dict[str, Any]:
        return {"embeddings": {"face": (face + noise * self._rng.normal(size=len(face))).tolist()}}

    def _write(self, kind: str, id: str, method: str, path: str, **body: Any) -> None:
        reply = self._client.request(method, path, json=body or None)
        if reply.status_code != 404:  # A doubtful sighting may be of someone who has gone since.
            reply.raise_for_status()
            self.acknowledged.append((kind, id))

    def _call(self, method: str, path: str, **body: Any) -> Any:
        return self._client.request(method, path, json=body).raise_for_status().json()


class Trail:
    """What the events say is stored, and the writes that they tell of."""

    def __init__(self) -> None:
        self.writes: set[Write] = set()
        self.people: set[tuple[str, str | None]] = set()
        self.exemplars: set[tuple[str, str, bool]] = set()
        """Each one's id, its person, and whether it was admitted."""
        self.keys: set[str] = set()
        self.queued: set[str] = set()
        self.non_members = self._sequence = 0

    def catch_up(self, connection: Connection) -> None:
        new = tables.events.select().where(tables.events.c.sequence > self._sequence)
        for event in connection.execute(new.order_by("sequence")):
            self.writes.add((event.kind, self._apply(event)))
            self._sequence = event.sequence

    def differences(self, connection: Connection) -> set[Any]:
        def stored(*columns: Any) -> set[Any]:
            return set(map(tuple, connection.execute(select(*columns))))

        people, owned = tables.identities.c, tables.exemplars.c
        found = self.people ^ stored(people.id, people.name)
        found |= self.exemplars ^ stored(owned.id, owned.identity_id, owned.source == "admitted")
        found |= self.keys ^ set(connection.scalars(select(tables.keys.c.id)))
        # One way only, since a rejection's event does not say with whose erasure its review goes.
        found |= set(connection.scalars(select(tables.reviews.c.event_id))) - self.queued
        if surplus := rows.count(connection, tables.non_members) - self.non_members:
            found |= {("non-member", n) for n in range(abs(surplus))}
        return found

    def _apply(self, event: Any) -> str:
        """Returns the id that the event is about."""
        id, details = event.identity_id, event.details
        match event.kind:
            case "enroll":
                # A merge moves a duplicate's events, so `id` may be known already.
                if (id, "Edited") not in self.people:
                    self.people.add((id, None))
                self.exemplars |= {(each, id, False) for each in details["exemplars"]}
                return details["exemplars"][0]
            case "identify":
                if exemplar := details["admission"]["exemplar_id"]:
                    self.exemplars.add((exemplar, id, True))
                if details["admission"]["review_id"]:
                    self.queued.add(event.id)
                return event.id
            case "review":
                self.queued.discard(details["event_id"])
                self.exemplars -= {(each, id, True) for each in details["removed"]}
                if exemplar := details["exemplar_id"]:
                    self.exemplars.add((exemplar, id, False))
                return details["event_id"]
            case "edit":
                self.people ^= {(id, None), (id, "Edited")}
            case "undo":
                self.exemplars -= {each for each in self.exemplars if each[1:] == (id, True)}
            case "remove_exemplar":
                self.exemplars.discard((details["exemplar_id"], id, False))
            case "merge":
                moved = self._erase(details["other_id"])
                self.exemplars |= {(each, id, admitted) for each, _, admitted in moved}
            case "erase":
                self._erase(id)
            case "create_key" | "revoke_key":
                self.keys ^= {details["key_id"]}
                return details["key_id"]
            case "calibrate":
                self.non_members += details["added"]
        return id

    def _erase(self, id: str) -> set[tuple[str, str, bool]]:
        self.people -= {(id, None), (id, "Edited")}
        owned = {each for each in self.exemplars if each[1] == id}
        self.exemplars -= owned
        return owned


def load_until_killed(server: Dprime, kill: int) -> list[Write]:
    visitors = [Visitor(server.client_for(ADMIN_KEY), [kill, n]) for n in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [pool.submit(visitor.run) for visitor in visitors]
        try:
            eventually(lambda: sum(len(each.acknowledged) for each in visitors) >= WRITES)
            time.sleep(random.Random(kill).uniform(0, 0.3))
        finally:
            server.kill()
        return [write for each in running for write in each.result()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--postgresql", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder}/dprime.db"
        if options.postgresql:
            url = stack.enter_context(Postgres()).new_database()
        pool = write_pool(folder, **CHANNELS)
        settings = {"database_url": url, "sweep_seconds": 0.2, "clock_patience": 0}
        server = stack.enter_context(Dprime(folder, pool, **settings))
        founder = Visitor(server.client, [options.kills + 1])
        for _ in range(RESIDENTS):
            founder.enrol(founder.new_face())

        trail, acknowledged = Trail(), founder.acknowledged
        lost: set[Write] = set()
        unrecorded: set[Any] = set()
        for kill in range(1, options.kills + 1):
            acknowledged += load_until_killed(server, kill)
            server.start()
            # Opened only now, so that it is the service that recovers the files.
            with closing(Database.open(url)) as database, database.read() as connection:
                trail.catch_up(connection)
                unrecorded |= trail.differences(connection)
                samples = connection.scalars(select(tables.non_members.c.id))
                lost |= set(acknowledged) - trail.writes - {("calibrate", id) for id in samples}
            if kill % 25 == 0 or kill == options.kills:
                print(
                    f"{kill} kills: {len(acknowledged):,} acknowledged writes, {len(lost)} lost, "
                    f"{len(unrecorded)} records that differ from the trail",
                    flush=True,
                )
    print(dict(Counter(kind for kind, _ in acknowledged).most_common()))
    if lost or unrecorded:
        sys.exit(f"Lost: {lost}. Not as in the trail: {unrecorded}.")


if __name__ == "__main__":
    main()
