"""The process in which `LocalIngest` embeds. It talks over the pipes that it starts with."""

import logging
import os
import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from models.errors import DprimeError
from models.sample import Sample
from workers.transport import wire
from workers.transport.lanes import Reply, lanes

if TYPE_CHECKING:
    from workers.pipeline.embedder import Embedder

log = logging.getLogger(__name__)


class Parent:
    """The pipes to the parent. Each message is (lane, content)."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a library prints must not end up among the replies.
        # On Windows, a library that looks at standard input as it loads, as SciPy's OpenBLAS does,
        # would wait behind `_listen`'s read for ever.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._lock = threading.Lock()
        self.inboxes: dict[str, SimpleQueue[Any]] = {"load": SimpleQueue()}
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
                lane, content = wire.loads(self._input.read(wire.LENGTH.unpack(head)[0]))
                self.inboxes[lane].put(content)
                del content  # Pictures must not linger here until the next batch comes.
        finally:
            os._exit(0)


def embed_batch(embedder: "Embedder", samples: list[Sample]) -> list[Reply]:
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


def _serve(parent: Parent, embedder: "Embedder", lane: str) -> None:
    while True:
        parent.send(lane, embed_batch(embedder, parent.inboxes[lane].get()))


def main() -> None:
    parent = Parent()
    logging.basicConfig(format="%(levelname)s ingest: %(message)s")
    config, pinned = parent.inboxes["load"].get()
    try:
        # It takes seconds to import, and the parent may end meanwhile.
        from workers.pipeline.embedder import Embedder

        embedder = Embedder(config, pinned)
    except DprimeError as error:
        parent.send("load", error)
        return
    images, clips = (lane.name for lane in lanes(config))
    parent.inboxes |= {images: SimpleQueue(), clips: SimpleQueue()}
    parent.send("load", embedder.pool)
    threading.Thread(target=embedder.fetch_ahead, daemon=True).start()
    threading.Thread(target=_serve, args=(parent, embedder, clips), daemon=True).start()
    _serve(parent, embedder, images)


if __name__ == "__main__":
    main()
