"""What does text add to STFER, and how much of that is the label leaking in?

python -m benchmarks.stfer_text MARKET CAPTION_CACHE

Trains a small model four times on the same people, and tests it on others. The last two kinds of
text need the identity of each test image, which no live query has. They exist only here.
"""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import typer

from app.cli.train_stages import caption_all
from app.evaluation.datasets import Item, read_dataset
from app.training.stfer import StferTrainer
from app.training.stfer_recipe import StferRecipe
from models.captions import CaptionCache, Captioner
from models.stfer import DEFAULT_START
from models.stfer.weights import read_pretrained
from models.weights import find_snapshot

VIEWS = 3


def choose_people(data: Path, count: int) -> list[list[Item]]:
    """Every tenth person of the training split whom three cameras saw, with a view from each."""
    seen = defaultdict(dict)
    for item in read_dataset(data):
        if item.split == "train":
            seen[item.identity].setdefault(item.camera, item)
    people = [list(views.values())[:VIEWS] for views in seen.values() if len(views) >= VIEWS]
    return people[::10][:count]


def kinds_of_text(people: list[list[Item]], captions: dict[Item, str], seed: int) -> dict:
    rng = np.random.default_rng(seed)
    joined, random = {}, {}
    for views in people:
        joined |= dict.fromkeys(views, " ".join(captions[view] for view in views))
        random |= dict.fromkeys(views, " ".join(f"word{n}" for n in rng.integers(64, size=10)))
    return {
        "no text": {},
        "caption per sample": captions,
        "caption per identity": joined,
        "random string per identity": random,
    }


def main(
    data: Path,
    cache: Path,
    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct",
    trained: int = 24,
    tested: int = 32,
    steps: int = 40,
    seeds: int = 3,
) -> None:
    people = choose_people(data, trained + tested)
    describer = CaptionCache(cache, Captioner(model, None), model)
    captions = caption_all([view for views in people for view in views], describer)
    start = read_pretrained(find_snapshot(DEFAULT_START, None), (112, 56), blocks=2)

    results = defaultdict(list)
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(people))
        training, test = (
            [v for n in part for v in people[n]] for part in np.split(order, [trained])
        )
        recipe = StferRecipe(steps=steps, images=VIEWS, optimiser="adamw", triplet=1, seed=seed)
        for kind, text in kinds_of_text(people, captions, seed).items():
            weights = start.with_text() if text else start
            trainer = StferTrainer(weights, training, recipe, torch.device("cpu"))
            list(trainer.train(text))
            given, withheld = trainer.validate(test, text), trainer.validate(test, {})
            results[kind].append(100 * np.array([given.rank1, given.mean_ap, withheld.rank1]))
            print(seed, kind, results[kind][-1].round(1), flush=True)

    print(f"{'':28}{'Rank-1':>14}{'mAP':>14}{'text withheld':>14}{'distinct texts':>16}")
    for kind, text in kinds_of_text(people, captions, 0).items():
        columns = np.transpose(results[kind])
        cells = "".join(f"{c.mean():7.1f} ± {c.std(ddof=seeds > 1):4.1f}" for c in columns)
        print(f"{kind:28}{cells}{len(set(text.values())):16}")
    print(f"{len(people)} people, {time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    typer.run(main)
