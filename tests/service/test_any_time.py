"""A real checkpoint, served at any time."""

import io
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

from models.backbones.stfer import OnnxEncoder, TorchEncoder
from models.errors import SetupError
from models.heads import ANY_TIME, HEADS
from models.pool import Pool
from models.pool_file import ChannelSpec
from models.stfer.weights import CHECKPOINT, read_checkpoint
from tests.models.stfer.builders import QUICK, captioned_trainer, figure
from tests.servers import eventually
from tests.service.site import Site, ok
from workers.pipeline.loading import load_backbone
from workers.transport.agreement import Card, choose_pool


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any-time")
    trainer, _ = captioned_trainer(folder, replace(QUICK, night=0.1))
    list(trainer.train({}))
    trainer.save(folder)
    return folder


def send(site, path, person, **fields):
    file = io.BytesIO()
    PIL.Image.fromarray(figure(person)).save(file, "PNG")
    form = {"framing": "crop", **fields}
    return ok(site.client.post(path, data=form, files={"file": file.getvalue()}))


def head_used(site, modality):
    [result] = send(site, "/identify", 0, modality=modality, admit=False)["results"]
    return [*result["candidates"][0]["channels"]] if result["candidates"] else None


def test_long_term_heads_take_over_when_the_short_term_is_up(run, tmp_path):
    look = {"backbone": "stfer", "weights": run}
    with Site(tmp_path, {"look": look}) as site:
        people = [send(site, "/enroll", n, identity=f"badge-{n}")["id"] for n in range(5)]
        assert head_used(site, "rgb") == ["look.day-short"]
        assert head_used(site, "infrared") == ["look.all-day-short"]
        [exemplar] = site.get(f"/identities/{people[0]}/export")["exemplars"]
        assert exemplar["expires_at"] is not None

    with Site(tmp_path, {"look": look | {"max_age": 0.01}}) as site:
        eventually(lambda: head_used(site, "rgb") == ["look.day-long"])
        assert head_used(site, "infrared") == ["look.all-day-long"]
        [exemplar] = site.get(f"/identities/{people[0]}/export")["exemplars"]
        assert exemplar["channels"] == ["look.all-day-long", "look.day-long"]
        assert exemplar["expires_at"] is None

    one_head = Site(tmp_path, {"look": look | {"options.head": "day-long"}})
    with pytest.raises(SetupError, match=r"Channel 'look' holds.*dprime reembed"), one_head:
        pass


def test_one_pass_gives_what_each_head_gives_alone(run):
    weights, views = read_checkpoint(run / CHECKPOINT), [(figure(n), "") for n in range(2)]
    alone = np.stack([OnnxEncoder(weights, head, int8=False)(views) for head in HEADS], axis=1)
    for encode in (OnnxEncoder(weights, ANY_TIME, False), TorchEncoder(weights, ANY_TIME, "cpu")):
        np.testing.assert_allclose(encode(views), alone, atol=1e-3)


def test_a_replica_takes_all_the_heads_of_a_worker(run):
    spec = ChannelSpec(name="look", backbone="stfer", weights=str(run), max_age=60)
    worker = Card("worker", {}, Pool(tuple(load_backbone(spec, None, "cpu").channels)))
    pool = choose_pool([spec], {"look": "stfer"}, [worker], [])
    assert {c.head: c.max_age for c in pool.channels} == {
        head: 60 if head.endswith("short") else None for head in HEADS
    }


def test_a_floor_needs_one_head(run):
    with pytest.raises(SetupError, match="fits one head"):
        load_backbone(
            ChannelSpec(name="look", backbone="stfer", weights=str(run), floor=0.5), None, "cpu"
        )
