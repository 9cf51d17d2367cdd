"""Simulated night and clothes, the teacher, and LoRA."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from app.evaluation.datasets import read_dataset
from app.training.simulation import at_night, in_other_clothes
from app.training.stfer import StferTrainer
from app.training.stfer_batches import Aids, Batches
from app.training.stfer_data import middle_picture, read_picture
from app.training.teacher import Teaching, ask, load_teacher
from models.backbones.stfer import OnnxEncoder
from models.errors import SetupError
from models.heads import ANY_TIME, DEFAULT_HEAD, HEADS
from models.sample import unit
from models.segmenter import FILE, Segmenter
from models.stfer.loss import NO_OUTFIT
from models.stfer.weights import CHECKPOINT, read_checkpoint, read_pretrained
from tests.models.stfer.builders import QUICK, SIZE, figure, people_folder, tiny_vit
from tests.servers import write_pool
from tests.shared import shared_data
from workers.ingest import IngestConfig

CPU = torch.device("cpu")


class Middle:
    """Drawn figures have no outline for the real segmenter to find."""

    def mask(self, crop):
        mask = np.zeros(crop.shape[:2], bool)
        mask[:, crop.shape[1] // 4 : -crop.shape[1] // 4] = True
        return mask


@pytest.fixture
def start(tmp_path):
    return read_pretrained(tiny_vit(tmp_path / "vit"), SIZE)


@pytest.fixture
def items(tmp_path):
    return read_dataset(people_folder(tmp_path / "people"))


def trained(start, items, aids=None, **recipe):
    trainer = StferTrainer(start, items, replace(QUICK, **recipe), CPU, aids)
    list(trainer.train({}))
    return trainer


def test_night_has_no_colour_but_keeps_the_picture():
    picture = figure(0)
    picture[:64] //= 4
    night = at_night(picture, np.random.default_rng(0))
    assert (night == night[..., :1]).all()
    assert night[:60].mean() < 0.7 * night[68:].mean()


def test_other_clothes_cover_the_person_from_neck_to_ankles_and_nothing_else():
    picture = figure(0)
    red, blue = (np.full((50, 20, 3), colour, np.uint8) for colour in ((200, 0, 0), (0, 0, 200)))
    dressed = in_other_clothes(picture, Middle().mask(picture), red, blue)
    assert not dressed[25:60, 16:48, 1:].any() and not dressed[68:112, 16:48, :2].any()
    for untouched in (np.s_[:20], np.s_[118:], np.s_[:, :14], np.s_[:, 50:]):
        assert (dressed[untouched] == picture[untouched]).all()


def test_the_segmenter_finds_real_people():
    segmenter = Segmenter(FILE, shared_data("models"))
    files = sorted(shared_data("ward").glob("*/*/*"))[::100]
    masks = [segmenter.mask(read_picture(file)) for file in files]
    chest = np.mean([mask[len(mask) // 3, mask.shape[1] // 2] for mask in masks])
    corners = np.mean([mask[0, [0, -1]] for mask in masks])
    assert chest > 0.8 and corners < 0.2


def test_another_file_is_no_segmenter(tmp_path):
    (tmp_path / FILE).write_bytes(b"<html>Not found</html>")
    with pytest.raises(SetupError, match="does not run as it"):
        Segmenter(FILE, tmp_path)


def test_a_changed_picture_gets_the_labels_of_what_it_now_shows(start, items):
    shape, recipe = start.architecture, replace(QUICK, people=8, images=8, night=0.4, clothes=0.3)
    batches = Batches(items, shape, recipe, Aids(segmenter=Middle()))
    pixels, _, targets = batches.draw(np.random.default_rng(0), {}, CPU)
    colours = pixels.permute(0, 2, 3, 1).numpy() * shape.deviation + shape.mean
    is_grey = np.ptp(colours, axis=3).max(axis=(1, 2)) < 1e-3
    assert is_grey.tolist() == targets.infrared.tolist() and 15 < is_grey.sum() < 35
    redressed = targets.outfit == NO_OUTFIT
    assert 10 < redressed.sum() < 30
    assert (targets.outfit == targets.person)[~redressed].all()


def test_ordinary_crops_train_all_six_heads(start, items, tmp_path):
    trained(start, items).save(tmp_path)
    plain = read_checkpoint(tmp_path / CHECKPOINT)
    assert (len(plain.trained_heads), plain.serves) == (4, DEFAULT_HEAD)
    trained(start, items, Aids(segmenter=Middle()), night=0.3, clothes=0.2).save(tmp_path)
    simulated = read_checkpoint(tmp_path / CHECKPOINT)
    assert (simulated.trained_heads, simulated.serves) == (HEADS, ANY_TIME)


def test_the_short_term_heads_learn_what_only_the_teacher_knows(start, items):
    """To this teacher, people come in two kinds. Their labels say nothing of that."""
    kind = np.array([int(item.identity[-1]) % 2 for item in items])
    teaching = Teaching("two kinds", unit(np.stack([2 * kind - 1, 0 * kind], axis=1)))
    pixels = start.architecture.pixels([middle_picture(item) for item in items])

    def agreement(aids):
        network = trained(start, items, aids, steps=60, people=8, learning_rate=3e-4).network.eval()
        features = unit(network.encode(pixels, heads=["day-short"])[:, 0])
        return np.mean(features @ features.T * (teaching.vectors @ teaching.vectors.T))

    assert agreement(Aids(teaching)) > agreement(None) + 0.3


def test_a_teacher_is_a_body_model_of_the_pool(start, tmp_path):
    body = {"backbone": "stfer", "weights": tmp_path / "vit"}
    config = IngestConfig(write_pool(tmp_path, body=body, gait={"backbone": "gei"}), device="cpu")
    vectors = ask(load_teacher("body", config), map(figure, range(20))).vectors
    assert vectors.shape == (20, 32)
    assert (vectors @ vectors.T).min() < -0.5  # Uncentred, this network's are all alike.
    for name, advice in (("gait", "whole body"), ("bodies", "It has: body, gait")):
        with pytest.raises(SetupError, match=advice):
            load_teacher(name, config)


def test_lora_changes_each_layer_by_its_rank_and_serves_as_a_plain_checkpoint(
    start, items, tmp_path
):
    trainer = trained(start, items, lora=2)
    trainer.save(tmp_path)
    weights = read_checkpoint(tmp_path / CHECKPOINT)
    for layer in ("blocks.0.attention.query", "blocks.1.feed.down"):
        change = weights.arrays[f"{layer}.weight"] - start.arrays[f"{layer}.weight"]
        assert np.linalg.matrix_rank(change, tol=1e-5) == 2
    assert (weights.arrays["patches.weight"] == start.arrays["patches.weight"]).all()

    pictures = [figure(person) for person in range(3)]
    expected = trainer.network.eval().encode(start.architecture.pixels(pictures))[:, 0]
    served = OnnxEncoder(weights, DEFAULT_HEAD, int8=False)([(each, "") for each in pictures])
    np.testing.assert_allclose(served, expected, atol=1e-3)


def test_a_run_with_every_aid_resumes_as_if_unbroken(start, items, tmp_path):
    recipe = replace(QUICK, steps=4, night=0.3, clothes=0.3, lora=2)
    vectors = unit(np.random.default_rng(0).normal(size=(len(items), 5)))
    whole, resumed, other = (
        StferTrainer(start, items, recipe, CPU, Aids(Teaching(name, vectors), Middle()))
        for name in ("one", "one", "another")
    )
    steps = whole.train({})
    next(steps), next(steps)
    whole.save(tmp_path)
    resumed.resume(tmp_path)
    assert list(resumed.train({})) == pytest.approx(list(steps), rel=1e-5)
    with pytest.raises(SetupError, match="the teacher was one and is now another"):
        other.resume(tmp_path)
