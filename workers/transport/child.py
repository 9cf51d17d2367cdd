"""The process in which `LocalIngest` embeds. It talks over its standard input and output."""

import logging
import os
import queue
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from models.errors import DprimeError
from models.sample import Sample, Sighting
from workers.ingest import IngestConfig, Limits
from workers.transport import wire

if TYPE_CHECKING:
    from workers.pipeline.embedder import Embedder

log = logging.getLogger(__name__)


class Parent:
    """The pipes to the parent. Each message is (lane, content)."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a library prints must not end up among the replies.
        self._lock = threading.Lock()
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, lane: str, content: object) -> None:
        data = wire.dumps((lane, content))
        with self._lock:
            self._output.write(wire.LENGTH.pack(len(data)) + data)
            self._output.flush()

    def _listen(self) -> None:
        # However the parent ends, even by kill -9, its end of the pipe closes.
        try:
            while head := self._input.read(wire.LENGTH.size):
                self.inbox.put(wire.loads(self._input.read(wire.LENGTH.unpack(head)[0])))
        finally:
            os._exit(0)


def embed_batch(embedder: "Embedder", samples: list[Sample]) -> list[list[Sighting] | DprimeError]:
    """Like `embed_many`, but an unforeseen error fails only the sample that caused it."""
    try:
        return embedder.embed_many(samples)
    except Exception:
        if len(samples) > 1:
            return [embed_batch(embedder, [sample])[0] for sample in samples]
        log.exception("A sample could not be embedded")
        return [
            DprimeError("ingest_failed", "A model failed on this sample. See the server's log.")
        ]


def _serve(parent: Parent, embedder: "Embedder", lane: str, batches: queue.SimpleQueue) -> None:
    while True:
        parent.send(lane, embed_batch(embedder, batches.get()))


def _load(request: dict[str, Any]) -> "Embedder":
    from workers.pipeline.embedder import Embedder

    pool_file, model_dir = (request[key] and Path(request[key]) for key in ("pool", "models"))
    config = IngestConfig(pool_file, model_dir, request["device"], Limits(**request["limits"]))
    return Embedder(config, request["pinned"])


def main() -> None:
    parent = Parent()
    logging.basicConfig(format="%(levelname)s ingest: %(message)s", stream=sys.stderr)
    lane, request = parent.inbox.get()
    try:
        embedder = _load(request)
    except DprimeError as error:
        parent.send(lane, error)
        return
    parent.send(lane, embedder.pool)
    threading.Thread(target=embedder.fetch_ahead, daemon=True).start()

    lanes: dict[str, queue.SimpleQueue] = {}
    while True:
        lane, samples = parent.inbox.get()
        if lane not in lanes:
            lanes[lane] = queue.SimpleQueue()
            arguments = (parent, embedder, lane, lanes[lane])
            threading.Thread(target=_serve, args=arguments, daemon=True).start()
        lanes[lane].put(samples)
        del samples  # Pictures must not linger here until the next batch comes.


if __name__ == "__main__":
    main()
