"""Captions from a vision-language model. Each is written from one picture and nothing else."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

import PIL.Image

from models.devices import Device
from models.errors import SetupError
from models.person import Image
from models.weights import find_snapshot

DEFAULT_MODEL = "Qwen/Qwen3-VL-4B-Instruct"
PROMPT = "Describe this person's hair and body build in one sentence. Say nothing else about them."
OPENING = " The person has"
"""The answer is begun for the model, because a small one otherwise starts with the clothes."""
MAX_TOKENS = 24
RECIPE = f"{PROMPT}\n{OPENING}\n{MAX_TOKENS}"
"""With the model and the pixels, this decides a caption."""
BATCH = 8


class Describer(Protocol):
    def describe(self, images: Sequence[Image]) -> list[str]:
        """One caption for each picture."""


class Captioner:
    """Any image-to-text chat model that transformers knows, decoded greedily."""

    def __init__(self, name: str, model_dir: Path | None, device: Device = "cpu") -> None:
        import torch
        from transformers import AutoModelForImageTextToText

        # A missing package shows here, before gigabytes of weights are downloaded.
        with _loading(name):
            self._processor = _load_processor(find_snapshot(name, model_dir, weights=False))
            self._prompt = _prompt(self._processor)
        self.folder = find_snapshot(name, model_dir)
        with _loading(name):
            model = AutoModelForImageTextToText.from_pretrained(
                self.folder,
                dtype=torch.float32 if device == "cpu" else "auto",
                use_safetensors=True,
            )
        self._model = model.to(device).eval()
        self._lock = threading.Lock()  # The tokeniser cannot serve two threads at once.

    def describe(self, images: Sequence[Image]) -> list[str]:
        with self._lock:
            starts = range(0, len(images), BATCH)
            return [text.strip() for n in starts for text in self._answer(images[n : n + BATCH])]

    def _answer(self, images: Sequence[Image]) -> list[str]:
        inputs = self._processor(
            text=[self._prompt] * len(images),
            images=[[PIL.Image.fromarray(image)] for image in images],
            padding=True,
            return_tensors="pt",
        ).to(self._model.device, dtype=self._model.dtype)
        tokens = self._model.generate(**inputs, max_new_tokens=MAX_TOKENS, do_sample=False)
        answers = tokens[:, inputs["input_ids"].shape[1] :]
        return self._processor.batch_decode(answers, skip_special_tokens=True)


def _load_processor(folder: Path) -> Any:
    from transformers import PROCESSOR_MAPPING, AutoConfig, AutoProcessor

    kind: Any = PROCESSOR_MAPPING.get(type(AutoConfig.from_pretrained(folder)), None)
    if kind and "video_processor" in (parts := kind.get_attributes()):
        # That part needs torchvision, and pictures do not need that part.
        parts = [part for part in parts if part != "video_processor"]
        kind = type(kind.__name__, (kind,), {"get_attributes": classmethod(lambda _: parts)})
    else:
        kind = AutoProcessor
    processor = kind.from_pretrained(folder, padding_side="left")
    # A crop is smaller than one tile, so tiles would multiply the cost and add nothing. The
    # tile itself keeps its size: below it, SmolVLM describes things that are not there.
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False
    return processor


def _prompt(processor: Any) -> str:
    question = [{"type": "image"}, {"type": "text", "text": PROMPT}]
    chat = processor.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True
    )
    return chat + (OPENING.lstrip() if chat[-1].isspace() else OPENING)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, ImportError, AttributeError) as error:
        raise SetupError(
            "bad_caption_model",
            f"expected a vision-language model in {name}, but it did not load: {error}",
        ) from error


class CaptionCache:
    """Keeps captions in an SQLite file, under a hash of the pixels, the model and the prompt."""

    def __init__(self, path: Path, describer: Describer, model: str) -> None:
        self._path = path
        self._describer = describer
        self._recipe = f"{model}\n{RECIPE}"

    def describe(self, images: Sequence[Image]) -> list[str]:
        keys = [self._key(image) for image in images]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS captions (key TEXT PRIMARY KEY, text TEXT)")
                known = dict(
                    row
                    for key in keys
                    for row in db.execute("SELECT key, text FROM captions WHERE key = ?", [key])
                )
                new = {k: image for k, image in zip(keys, images, strict=True) if k not in known}
                if new:
                    written = self._describer.describe(list(new.values()))
                    known.update(zip(new, written, strict=True))
                    db.executemany("REPLACE INTO captions VALUES (?, ?)", known.items())
        except sqlite3.DatabaseError as error:
            raise SetupError(
                "bad_caption_cache",
                f"cannot use {self._path} as a caption cache ({error}); name another file",
            ) from error
        return [known[key] for key in keys]

    def _key(self, image: Image) -> str:
        return hashlib.sha256(
            f"{self._recipe}\n{image.shape}".encode() + image.tobytes()
        ).hexdigest()
