"""`dprime train gait`."""

import time
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer
from rich.console import Console

from app.evaluation.datasets import read_dataset
from app.training.gait_recipe import GaitRecipe
from app.training.progress import counted
from models.devices import Device, choose_device

USUAL = GaitRecipe()


def train_gait(
    data: Annotated[Path, typer.Argument(help="Silhouettes as PERSON/WALK/*.png, or CASIA-B.")],
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is there resumes.")],
    layout: Annotated[str, typer.Option(help="How DATA is laid out.")] = "auto",
    steps: Annotated[int, typer.Option(min=1)] = USUAL.steps,
    people: Annotated[int, typer.Option(min=2, help="People in a batch.")] = USUAL.people,
    walks: Annotated[int, typer.Option(min=2, help="Walks of each.")] = USUAL.walks,
    learning_rate: Annotated[float, typer.Option(min=1e-9)] = USUAL.learning_rate,
    save_every: Annotated[int, typer.Option(min=1, help="Steps between checkpoints.")] = 250,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = USUAL.seed,
    device: Device = "auto",
) -> None:
    """Train the gait network on silhouettes."""
    from app.training.gait import GaitTrainer, load_walks
    from models.gait.network import CHECKPOINT

    console = Console(highlight=False, markup=False, soft_wrap=True)
    chosen = choose_device(device)
    items = [item for item in read_dataset(data, layout) if item.split == "train"]
    loaded = load_walks(counted(items, "Reading", len(items), console))
    console.print(f"{len(loaded.frames)} walks of {len(set(loaded.identities))} people.")
    for reason, count in loaded.skipped.most_common():
        console.print(f"Left out {count}: {reason}.")

    trainer = GaitTrainer(
        loaded, GaitRecipe(steps, people, walks, learning_rate, seed=seed), chosen
    )
    trainer.resume(out)
    trainer.save(out)  # A folder that cannot be written should stop the run now.
    losses = []
    for loss in counted(trainer.train(), "Training", steps, console, trainer.step):
        losses.append(loss)
        if trainer.step % save_every == 0 or trainer.step == steps:
            trainer.save(out)
            console.print(
                f"Step {trainer.step}/{steps}: loss {fmean(losses):.3f} "
                f"({time.process_time():.0f} s of CPU time)"
            )
            losses.clear()
    console.print(f"The model is {out / CHECKPOINT}.")
