"""`dprime train gait`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.display import counted, say
from app.evaluation.datasets import read_dataset
from app.training.gait_recipe import GaitRecipe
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
    device: Annotated[Device, typer.Option(envvar="DPRIME_DEVICE")] = "auto",
) -> None:
    """Train the gait network on silhouettes."""
    from app.cli import train_stages
    from app.training.gait import GaitTrainer, load_walks
    from models.gait.network import CHECKPOINT

    chosen = choose_device(device)
    items = [item for item in read_dataset(data, layout) if item.split == "train"]
    loaded = load_walks(counted(items, "Reading", len(items)))
    say(f"{len(loaded.frames)} walks of {len(set(loaded.identities))} people.")
    for reason, count in loaded.skipped.most_common():
        say(f"Left out {count}: {reason}.")

    recipe = GaitRecipe(steps, people, walks, learning_rate, seed=seed)
    trainer = GaitTrainer(loaded, recipe, chosen)
    train_stages.prepare(trainer, out)
    train_stages.run(trainer, trainer.train(), out, save_every)
    say(f"The model is {out / CHECKPOINT}.")
