import numpy as np
import pytest
import torch
from torch.nn.functional import gelu, pad
from transformers import AutoModel

from models.heads import HEADS
from models.stfer import DEFAULT_START
from models.stfer.layers import Experts, TokenFilter
from models.stfer.network import Stfer
from models.stfer.text import MAX_WORDS, PADDING, tokenise
from models.stfer.weights import CHECKPOINT, read_checkpoint, read_pretrained
from models.weights import find_snapshot
from tests.models.stfer.builders import captioned_trainer, cosines, figure


@pytest.fixture
def trained(run):
    return Stfer(read_checkpoint(run / CHECKPOINT)).eval()


@pytest.fixture
def pixels(trained):
    return trained.architecture.pixels([figure(1), figure(2)])


@pytest.mark.parametrize(
    ("name", "blocks", "options"),
    [
        (DEFAULT_START, 12, {}),
        ("google/vit-base-patch16-224", 2, {"interpolate_pos_encoding": True}),
    ],
)
def test_untrained_heads_equal_the_pretrained_vit(name, blocks, options):
    folder = find_snapshot(name, None)
    network = Stfer(read_pretrained(folder, blocks=blocks).with_text()).eval()
    vit = AutoModel.from_pretrained(folder, num_hidden_layers=blocks).eval()
    pixels = network.architecture.pixels([figure(1)])
    with torch.inference_mode():
        expected = vit(torch.from_numpy(pixels), **options).last_hidden_state[:, 0].numpy()
        assert cosines(network(torch.from_numpy(pixels))[0], expected).min() > 0.99999
    assert cosines(network.encode(pixels)[:, 0], expected) > 0.99999


def test_gradients_reach_the_router_and_the_filter(tmp_path):
    trainer, captions = captioned_trainer(tmp_path)
    steps = trainer.train(captions)
    for _ in range(4):
        next(steps)
    gradients = {name: value.grad for name, value in trainer.network.named_parameters()}
    assert {"filter.query.weight", "blocks.0.experts.text_gate"} < gradients.keys()
    assert [name for name, grad in gradients.items() if grad is None or not grad.any()] == []


@pytest.mark.parametrize("switch", ["filtering", "routing"])
def test_a_switch_removes_its_part_alone(tmp_path, switch):
    trainer, captions = captioned_trainer(tmp_path, **{switch: False})
    assert np.isfinite(next(trainer.train(captions)))
    names = " ".join(trainer.network.state_dict())
    assert ("filter." in names) == (switch != "filtering")
    assert ("text_gate" in names) == (switch != "routing")


def test_text_changes_a_trained_model(trained, pixels):
    bare = trained.encode(pixels)
    short, long = (trained.encode(pixels, [text] * 2) for text in ("short hair", "long dark hair"))
    assert cosines(bare, short).max() < 0.9999
    assert cosines(short, long).max() < 0.9999


@torch.inference_mode()
def test_padding_changes_nothing(trained, pixels):
    pixels, text = torch.from_numpy(pixels), torch.from_numpy(tokenise(["short hair", ""]))
    padded = trained(pixels, pad(text, (0, MAX_WORDS - 2), value=PADDING))
    torch.testing.assert_close(padded[:1], trained(pixels[:1], text[:1]), atol=1e-4, rtol=0)
    torch.testing.assert_close(padded[1:], trained(pixels[1:]), atol=1e-4, rtol=0)


def test_trained_heads_differ(trained, pixels):
    features = trained.encode(pixels, heads=HEADS)[0]
    assert (cosines(features[:, None], features) > 0.9999).sum() == len(HEADS)


def test_experts_follow_equations_11_and_12():
    torch.manual_seed(0)
    experts = Experts(4, 8, routing=True)
    torch.nn.init.normal_(experts.token_gate)
    torch.nn.init.normal_(experts.text_gate)
    tokens, caption = torch.randn(3, 6, 4), torch.randn(3, 4)
    for scenario, token in enumerate(tokens.unbind(1)):
        time, term = experts.times[scenario // 2], experts.terms[scenario % 2]
        router = torch.cat([experts.token_gate[scenario], experts.text_gate[scenario]])
        gate = (torch.cat([token, caption], dim=1) @ router).softmax(dim=1)
        first, second = term.down(gelu(time.up(token))), time.down(gelu(term.up(token)))
        expected = gate[:, :1] * first + gate[:, 1:] * second
        torch.testing.assert_close(experts(tokens, caption)[:, scenario], expected)


def test_the_filter_follows_equations_8_and_9():
    torch.manual_seed(0)
    layer = TokenFilter(4)
    torch.nn.init.normal_(layer.shift.weight)
    patches, words = torch.randn(5, 4), torch.randn(3, 4)
    attention = (layer.query(words) @ layer.key(patches).T / 2).softmax(dim=1)
    expected = patches + torch.tanh(layer.shift(5 * attention.mean(dim=0)[:, None]))
    actual = layer(patches[None], words[None], torch.full((1, 1, 3), 1 / 3))
    torch.testing.assert_close(actual[0], expected)


def test_tokens_ignore_case_and_punctuation_and_stop_at_the_limit():
    tokens = tokenise(["Short, dark hair.", "short dark HAIR", "word " * 80, "..."])
    assert (tokens[0] == tokens[1]).all()
    assert (tokens != PADDING).sum(axis=1).tolist() == [3, 3, MAX_WORDS, 0]
