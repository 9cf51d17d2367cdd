"""`dprime train`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.display import counted, say
from app.cli.options import PoolFile
from app.cli.train_gait import train_gait
from app.cli.train_options import Blocks, Lora, SegmenterFile, Start, parse_size, require_torch
from app.cli.train_site import train_site
from app.settings import load_settings
from app.training.stfer_recipe import Optimiser, StferRecipe
from models.captions import DEFAULT_MODEL
from models.devices import Device, choose_device
from models.stfer import DEFAULT_START

cli = typer.Typer(add_completion=False, no_args_is_help=True, help="Train a backbone.")
cli.command("gait")(train_gait)
cli.command("site")(train_site)

PAPER = StferRecipe()


@cli.command("stfer")
def train_stfer(
    data: Annotated[Path, typer.Argument(help="A folder per person, or a public data set.")],
    out: Annotated[Path, typer.Option(help="The run's folder. A run that is there resumes.")],
    layout: Annotated[str, typer.Option(help="How DATA is laid out.")] = "auto",
    start: Start = DEFAULT_START,
    size: Annotated[
        str | None, typer.Option(help="HEIGHTxWIDTH.", show_default="16 by 8 patches")
    ] = None,
    blocks: Blocks = None,
    text: Annotated[bool, typer.Option(help="Caption each sample for the encoder.")] = True,
    filtering: Annotated[bool, typer.Option(help="Filter patches by the caption.")] = True,
    routing: Annotated[bool, typer.Option(help="Route experts by the caption.")] = True,
    captions: Annotated[str, typer.Option(help="The vision-language model.")] = DEFAULT_MODEL,
    caption_cache: Annotated[
        Path | None, typer.Option(help="A file that runs can share.", show_default="in OUT")
    ] = None,
    text_drop: Annotated[
        float, typer.Option(min=0, max=1, help="How often a caption is withheld.")
    ] = PAPER.text_drop,
    epochs: Annotated[int, typer.Option(min=1)] = PAPER.epochs,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of --epochs.")] = None,
    people: Annotated[int, typer.Option(min=2, help="People in a batch.")] = PAPER.people,
    images: Annotated[int, typer.Option(min=1, help="Images of each.")] = PAPER.images,
    optimiser: Optimiser = PAPER.optimiser,
    learning_rate: Annotated[
        float | None,
        typer.Option(min=1e-9, show_default="0.008 for sgd, 0.00003 for adamw, 0.0003 for layered"),
    ] = None,
    erasing: Annotated[
        float, typer.Option(min=0, max=1, help="How often part of an image is covered.")
    ] = PAPER.erasing,
    triplet: Annotated[
        float, typer.Option(min=0, help="The weight of an added triplet loss.")
    ] = PAPER.triplet,
    night: Annotated[float, typer.Option(min=0, max=0.9, help="How often night is simulated.")] = 0,
    clothes: Annotated[
        float, typer.Option(min=0, max=0.9, help="How often a change of clothes is simulated.")
    ] = 0,
    segmenter: SegmenterFile = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="CHANNEL", help="A body model of the pool to learn from.")
    ] = None,
    pool: PoolFile = None,
    lora: Lora = None,
    validation: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of people held out.")
    ] = 0.05,
    save_every: Annotated[
        int | None, typer.Option(min=1, help="Steps between checkpoints.", show_default="an epoch")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = PAPER.seed,
    device: Annotated[Device | None, typer.Option(show_default="DPRIME_DEVICE, or auto")] = None,
) -> None:
    """Train STFER on whole-body crops."""
    require_torch(lora)
    import torch

    from app.cli import train_stages
    from app.evaluation.datasets import read_dataset
    from app.training.stfer import StferTrainer
    from app.training.stfer_batches import Aids
    from app.training.stfer_data import hold_out, middle_picture
    from app.training.teacher import ask, load_teacher
    from models.captions import CaptionCache, Captioner
    from models.segmenter import FILE, Segmenter
    from models.stfer.weights import CHECKPOINT, read_pretrained
    from models.weights import find_snapshot

    settings = load_settings(pool=pool, device=device)
    place = choose_device(settings.device)
    weights = read_pretrained(find_snapshot(start, settings.model_dir), parse_size(size), blocks)
    if text:
        weights = weights.with_text(filtering, routing)
    recipe = StferRecipe(
        epochs=epochs,
        steps=steps,
        people=people,
        images=images,
        optimiser=optimiser,
        learning_rate=learning_rate,
        erasing=erasing,
        triplet=triplet,
        text_drop=text_drop,
        seed=seed,
        captions=captions if text else None,
        night=night or None,
        clothes=clothes or None,
        lora=lora,
    )
    tutor = load_teacher(teacher, settings.ingest) if teacher else None
    masks = Segmenter(segmenter or FILE, settings.model_dir) if clothes else None
    usable = train_stages.readable(read_dataset(data, layout))
    training, held_out = hold_out(usable, validation, seed)
    say(f"{len(training)} samples to train on and {len(held_out)} to validate, on {place}.")
    pictures = map(middle_picture, training)
    teaching = ask(tutor, counted(pictures, "Asking the teacher", len(training))) if tutor else None
    trainer = StferTrainer(weights, training, recipe, torch.device(place), Aids(teaching, masks))
    train_stages.prepare(trainer, out)

    written = {}
    if text:
        say(f"Captions come from {captions}; --no-text trains without them.")
        captioner = Captioner(captions, settings.model_dir, place)
        cache = CaptionCache(caption_cache or out / "captions.db", captioner, captions)
        written = train_stages.caption_all([*training, *held_out], cache)
        del cache, captioner  # Training needs their memory.

    def validation_result() -> str:
        if held_out and (ranking := trainer.validate(held_out, written)).queries:
            return f", validation Rank-1 {ranking.rank1:.1%}, mAP {ranking.mean_ap:.1%}"
        return ""

    every = save_every or trainer.epoch_steps
    train_stages.run(trainer, trainer.train(written), out, every, validation_result)
    say(f"The model is {out / CHECKPOINT}. Name it as a stfer channel's `weights`.")
