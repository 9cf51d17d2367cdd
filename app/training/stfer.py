"""Trains STFER on labelled whole-body crops."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from app.evaluation.datasets import Item
from app.evaluation.retrieval import Labels, Ranking, retrieval
from app.training.checkpoint import RESUME, resume_run, save_run, save_tensors
from app.training.schedule import warm_cosine
from app.training.stfer_batches import Aids, Batches, Captions
from app.training.stfer_data import middle_picture, with_cameras
from app.training.stfer_optimiser import build_optimiser
from app.training.stfer_recipe import StferRecipe
from models.errors import SetupError
from models.heads import ANY_TIME, DEFAULT_HEAD, HEADS
from models.stfer.loss import ScenarioLoss
from models.stfer.network import Stfer, mixed_precision
from models.stfer.weights import CHECKPOINT, Weights
from models.weights import fingerprint

VALIDATION_BATCH = 32


class StferTrainer:
    def __init__(
        self,
        start: Weights,
        items: Sequence[Item],
        recipe: StferRecipe,
        device: torch.device,
        aids: Aids | None = None,
    ) -> None:
        torch.manual_seed(recipe.seed)
        self._items, self._recipe, self._device = items, recipe, device
        self._aids = aids = aids or Aids()
        self._batches = Batches(items, start.architecture, recipe, aids)
        self.epoch_steps = math.ceil(len(items) / self._batches.sampler.batch_size)
        self.steps = recipe.steps or recipe.epochs * self.epoch_steps
        self.step = 0

        self.network = Stfer(start)
        self._state: Callable[[], dict[str, Tensor]] = self.network.state_dict
        if recipe.lora:
            from app.training.lora import merged, with_adapters

            adapted = with_adapters(self.network, recipe.lora)
            self._state = lambda: merged(adapted)
        taught = aids.teaching.vectors.shape[1] if aids.teaching else 0
        self._loss = ScenarioLoss(
            start.architecture.dim,
            self._batches.wearer,
            recipe.triplet,
            taught,
            aids.beside_teacher,
        )
        self._model = nn.ModuleDict({"network": self.network, "loss": self._loss}).to(device)
        self._optimiser = build_optimiser(self._model, start.architecture.blocks, recipe)
        self._scaler = torch.amp.GradScaler("cuda", enabled=device.type == "cuda")

    def train(self, captions: Captions) -> Iterator[float]:
        """Run the remaining steps, and yield the loss of each."""
        while self.step < self.steps:
            self._model.train()
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak"] * warm_cosine(self.step, self.steps)
            # All chance derives from the step, so a resumed run equals one that never stopped.
            rng = np.random.default_rng([self._recipe.seed, self.step])
            torch.manual_seed(int(rng.integers(2**63)))
            pixels, text, targets = self._batches.draw(rng, captions, self._device)
            with _quickly(self._device):
                tokens = self.network(pixels, text)
            loss = self._loss(tokens, self.network.necks, targets)
            if not loss.isfinite():
                raise SetupError(
                    "diverged",
                    f"The loss became {loss.item()} at step {self.step + 1}. "
                    "Train again with a lower --learning-rate.",
                )
            self._optimiser.zero_grad()
            self._scaler.scale(loss).backward()
            self._scaler.step(self._optimiser)
            self._scaler.update()
            self.step += 1
            yield loss.item()

    def validate(self, items: Sequence[Item], captions: Captions) -> Ranking:
        """Search for each sample among all the others."""
        self._model.eval()
        # Samples as they are show no simulated change, which is what a long-term head is for.
        head = "all-day-short" if self._recipe.clothes else DEFAULT_HEAD
        features = []
        for start in range(0, len(items), VALIDATION_BATCH):
            batch = items[start : start + VALIDATION_BATCH]
            pictures = [middle_picture(item, self._aids.read) for item in batch]
            pixels = self.network.architecture.pixels(pictures)
            texts = [captions.get(item, "") for item in batch]
            features.append(self.network.encode(pixels, texts, [head])[:, 0])
        vectors, labels = np.concatenate(features), Labels.of(with_cameras(items))
        return retrieval(vectors, vectors, labels, labels)

    def save(self, folder: Path) -> None:
        """Write the model to serve, and beside it what `resume` needs."""
        save_run(folder / RESUME, self._model, self._optimiser, self.step, self._identity())
        self.save_model(folder)

    def save_model(self, folder: Path, people: Iterable[str] = ()) -> None:
        """`people` are a site's ids for those whom it has learnt from."""
        state = self._state()
        heads = [h for n, h in enumerate(HEADS) if state[f"necks.{n}.num_batches_tracked"] > 0]
        serves = ANY_TIME if self._recipe.night or self._recipe.clothes else DEFAULT_HEAD
        weights = Weights(
            self.network.architecture, {}, tuple(heads), serves, tuple(sorted(people))
        )
        save_tensors(folder / CHECKPOINT, state, weights.metadata, private=bool(weights.people))

    def resume(self, folder: Path) -> None:
        """Take up the run in `folder`, if there is one."""
        if (folder / CHECKPOINT).exists() and not (folder / RESUME).exists():
            raise SetupError(
                "other_run",
                f"{folder} holds a model but no {RESUME}, so training would replace it. "
                "Train into another folder.",
            )
        self.step = resume_run(folder / RESUME, self._model, self._optimiser, self._identity())

    def _identity(self) -> dict[str, object]:
        samples = "\n".join(f"{item.identity}/{item.files[0].name}" for item in self._items)
        shape = self.network.architecture.model_dump()
        teacher = self._aids.teaching.fingerprint if self._aids.teaching else None
        given = {"the data's digest": fingerprint(samples), "the teacher": teacher}
        return asdict(self._recipe) | shape | given


@contextmanager
def _quickly(device: torch.device) -> Iterator[None]:
    """Half precision where the processor has it. On such a CPU, bfloat16 doubles the pace."""
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        # The fused kernel's backward pass is several times slower in bfloat16.
        with torch.autocast("cpu", torch.bfloat16), sdpa_kernel(SDPBackend.MATH):
            yield
    else:
        with mixed_precision(device):
            yield
