from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from app.cli.train import cli
from app.evaluation.datasets import Item, read_dataset
from app.training.checkpoint import RESUME
from app.training.sampler import BalancedSampler
from app.training.schedule import warm_cosine
from app.training.stfer import StferTrainer
from app.training.stfer_data import hold_out
from models.errors import DprimeError, SetupError
from models.stfer.weights import CHECKPOINT, read_checkpoint, read_pretrained
from tests.models.stfer.builders import QUICK, SIZE, captioned_trainer, people_folder, tiny_vit


@pytest.fixture
def train(tmp_path):
    people, vit = people_folder(tmp_path / "people"), tiny_vit(tmp_path / "vit")
    usual = [people, "--out", tmp_path / "run", "--start", vit, "--size", "32x16", "--steps", 3]

    def invoke(*options):
        arguments = ["stfer", *map(str, usual), "--device", "cpu", *map(str, options)]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    return invoke


def test_training_helps_with_people_it_never_saw(tmp_path):
    items = read_dataset(people_folder(tmp_path / "people", people=40))
    training, held_out = hold_out(items, 0.3, seed=0)
    start = read_pretrained(tiny_vit(tmp_path / "vit"), SIZE)
    recipe = replace(QUICK, steps=80, people=8, learning_rate=3e-4, triplet=1)
    trainer = StferTrainer(start, training, recipe, torch.device("cpu"))
    before = trainer.validate(held_out, {})
    list(trainer.train({}))
    assert trainer.validate(held_out, {}).mean_ap > before.mean_ap + 0.2


@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, optimiser):
    recipe = replace(QUICK, steps=5, optimiser=optimiser, erasing=0.5)
    whole, captions = captioned_trainer(tmp_path / "whole", recipe)
    steps = whole.train(captions)
    next(steps), next(steps)
    whole.save(tmp_path)
    rest = list(steps)

    resumed, captions = captioned_trainer(tmp_path / "moved", recipe)
    resumed.resume(tmp_path)
    assert list(resumed.train(captions)) == pytest.approx(rest, rel=1e-5)
    assert len(rest) == 3


def test_the_command_trains_validates_and_names_what_it_skips(train, tmp_path):
    (tmp_path / "people/badge-1/torn.JPG").write_bytes(b"\xff\xd8\xff")
    output = train("--no-text", "--blocks", 2)
    assert "torn.JPG" in output
    assert "24 samples to train on and 8 to validate" in output
    assert "validation Rank-1" in output
    weights = read_checkpoint(tmp_path / "run" / CHECKPOINT)
    assert (weights.architecture.blocks, weights.architecture.text) == (2, False)
    assert weights.trained_heads == ("day-short", "day-long", "all-day-short", "all-day-long")
    assert "Resuming after step 3" in train("--no-text", "--blocks", 2)


def test_the_command_captions_each_sample_once(train, tmp_path, monkeypatch):
    described = []

    class Plain:
        def __init__(self, name, model_dir, device):
            pass

        def describe(self, images):
            described.extend(images)
            return ["short hair"] * len(images)

    monkeypatch.setattr("models.captions.Captioner", Plain)
    for _ in range(2):
        train("--captions", tmp_path, "--no-routing")
    assert len(described) == 32
    weights = read_checkpoint(tmp_path / "run" / CHECKPOINT)
    assert (weights.architecture.filtering, weights.architecture.routing) == (True, False)
    assert weights.arrays["filter.shift.weight"].any()


def test_another_runs_model_is_never_replaced(train, tmp_path):
    train("--no-text")
    model = (tmp_path / "run" / CHECKPOINT).read_bytes()
    with pytest.raises(SetupError, match="people was 8 and is now 4"):
        train("--no-text", "--people", 4)
    (tmp_path / "run" / RESUME).write_bytes(b"")
    with pytest.raises(SetupError, match="Cannot resume"):
        train("--no-text")
    (tmp_path / "run" / RESUME).unlink()
    with pytest.raises(SetupError, match="would replace it"):
        train("--no-text")
    assert (tmp_path / "run" / CHECKPOINT).read_bytes() == model


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--size", "large"), "such as 224x112"),
        (("--size", "30x16"), "multiples of 8"),
        (("--blocks", 4), "1 to 3 blocks"),
        (("--out", Path(__file__)), "a folder to write to"),
        (("--layout", "market1501"), "no images"),
        (("--learning-rate", 1e20), "lower --learning-rate"),
    ],
)
def test_mistakes_get_advice(train, options, advice):
    with pytest.raises(DprimeError, match=advice):
        train("--no-text", *options)


def test_validation_people_are_new_and_the_test_split_is_untouched():
    items = [Item((Path(f"{n}.jpg"),), str(n // 3), "train") for n in range(60)]
    training, held_out = hold_out([*items, Item((Path("q.jpg"),), "q", "query")], 0.2, seed=0)
    assert {*training, *held_out} == set(items)
    assert len(held_out) == 12
    assert not {item.identity for item in training} & {item.identity for item in held_out}
    with pytest.raises(DprimeError, match="at least 2 people"):
        hold_out(items[:3], 0.2, seed=0)


def test_batches_are_balanced_however_few_images_a_person_has():
    identities = "a" * 50 + "bb" + "c"
    rows = BalancedSampler(identities, people=8, each=4).draw(np.random.default_rng(0))
    assert Counter(identities[row] for row in rows) == {"a": 4, "b": 4, "c": 4}
    assert len(set(rows)) == 4 + 2 + 1


def test_the_rate_warms_up_and_decays():
    rates = [warm_cosine(step, 100, warm_up=0.1) for step in range(100)]
    assert [rates[step] for step in (0, 9, 55, 99)] == pytest.approx([0.1, 1, 0.5, 0], abs=1e-3)
    assert warm_cosine(0, 1) == 1
