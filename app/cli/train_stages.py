"""The stages of `dprime train`, and what each tells the user."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean

from app.cli.display import counted, say
from app.evaluation.datasets import Item
from app.evaluation.datasets.item import bad_dataset
from app.files import prepare_folder
from app.training.gait import GaitTrainer
from app.training.stfer import StferTrainer
from app.training.stfer_data import middle_picture
from models.captions import BATCH, Describer
from models.errors import BadInput

Trainer = GaitTrainer | StferTrainer


def readable(items: Sequence[Item]) -> list[Item]:
    """The training and validation samples that decode. Better to learn now than hours later."""
    if any(item.silhouettes for item in items):
        raise bad_dataset("Expected photographs, got silhouettes. Use `dprime train gait`.")
    wanted, kept = [item for item in items if item.split in ("train", "val")], []
    for item in counted(wanted, "Checking pictures", len(wanted)):
        try:
            middle_picture(item)
            kept.append(item)
        except BadInput as error:
            say(f"Skipped {error.detail}")
    return kept


def prepare(trainer: Trainer, out: Path) -> None:
    prepare_folder(out)
    trainer.resume(out)
    if trainer.step:
        say(f"Resuming after step {trainer.step} of {trainer.steps}.")


def caption_all(items: Sequence[Item], describer: Describer) -> dict[Item, str]:
    """Each sample's caption, from its own pixels."""
    batches = (items[start : start + BATCH] for start in range(0, len(items), BATCH))
    captions = (
        caption
        for batch in batches
        for caption in describer.describe([middle_picture(item) for item in batch])
    )
    return dict(zip(items, counted(captions, "Captioning", len(items)), strict=True))


def run(
    trainer: Trainer, steps: Iterable[float], out: Path, every: int, remark: Callable[[], str] = str
) -> None:
    """Take the `steps`, saving and reporting after `every` of them and at the end."""
    if trainer.step == trainer.steps:
        trainer.save(out)  # The run may have stopped between its last two files.
    losses = []
    for loss in counted(steps, "Training", trainer.steps, trainer.step):
        losses.append(loss)
        if trainer.step % every == 0 or trainer.step == trainer.steps:
            trainer.save(out)
            line = f"Step {trainer.step}/{trainer.steps}: loss {fmean(losses):.3f}{remark()}"
            say(f"{line} ({time.process_time():.0f} s of CPU time)")
            losses.clear()
