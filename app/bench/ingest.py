"""How many crops a second one worker embeds, and which stage takes the time."""

import io
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from app.evaluation.orl import orl_photo
from models.errors import BadInput
from models.person import Embedding
from models.sample import Sample
from workers.ingest import IngestConfig
from workers.pipeline.embedder import BATCH, Embedder
from workers.pipeline.images import decode_image
from workers.pipeline.stills import read_stills

CROPS = 3 * BATCH


def measure(config: IngestConfig, folder: Path | None) -> dict[str, float]:
    """Crops a second through each stage alone, and through `all` of them."""
    crops = _read_crops(folder) if folder else [_figure(n) for n in range(CROPS)]
    samples = [Sample((crop,), framing="crop") for crop in crops]
    embedder = Embedder(config)
    for warming_up in embedder.embed_many(samples[:BATCH]):
        if isinstance(warming_up, Exception):
            raise warming_up
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - started

    with stage("decode"):
        for crop in crops:
            decode_image(crop, config.limits)
    with stage("decode and find faces"):
        people = [p for s in samples for p in read_stills(s, embedder.framer, config.limits)]
    for name, backbone in embedder.backbones.items():
        with stage(f"{name} ({backbone.channel.backbone})"):
            batches = [backbone.embed(people[n : n + BATCH]) for n in range(0, len(people), BATCH)]
        # A still has no gait, for one. Finding nothing is quick, and would mislead.
        if not any(isinstance(result, Embedding) for batch in batches for result in batch):
            seconds.popitem()
    with stage("all"):
        embedder.embed_many(samples)
    return {name: len(crops) / taken for name, taken in seconds.items()}


def _read_crops(folder: Path) -> list[bytes]:
    known = Image.registered_extensions()
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in known)
    if not files:
        raise BadInput("no_images", f"{folder} holds no images. Give a folder of person crops.")
    return [path.read_bytes() for path in files[:CROPS]]


def _figure(number: int) -> bytes:
    """A real face on a plain body, so that every still channel has work."""
    crop = Image.new("RGB", (240, 720), "grey")
    with Image.open(orl_photo(number % 40 + 1, number // 40 + 1)) as face:
        crop.paste(face, (74, 10))
    crop.paste((40, 60, 120), (30, 122, 210, 700))
    file = io.BytesIO()
    crop.save(file, "JPEG")
    return file.getvalue()
