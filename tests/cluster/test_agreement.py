from dataclasses import replace

import pytest

from models.errors import SetupError
from models.pool import Channel, Pool
from models.pool_file import ChannelSpec
from workers.transport.agreement import Card, choose_pool, differences, queue_of

SFACE = Channel("face", 128, "sface", "aaaa", floor=0.363)
DLIB = Channel("face", 128, "dlib", "bbbb", floor=0.93)
BODY = Channel("body", 512, "reid", "cccc")
SPECS = [
    ChannelSpec(name="face", backbone="sface", fallbacks=("dlib",), floor=0.5),
    ChannelSpec(name="body", backbone="reid"),
]


def card(*channels, warnings=()):
    return Card("gpu-1", {}, Pool(channels, warnings))


def backbones(pool):
    return [channel.backbone for channel in pool.channels]


@pytest.mark.parametrize(
    ("pinned", "replicas", "expected"),
    [
        ({}, [], ["sface", "reid"]),
        ({"face": "dlib"}, [], ["dlib"]),
        ({}, [card(DLIB)], ["dlib"]),
    ],
)
def test_stored_vectors_come_first_then_other_replicas_then_more_channels(
    pinned, replicas, expected
):
    workers = [card(DLIB), card(SFACE, BODY)]
    assert backbones(choose_pool(SPECS, pinned, workers, replicas)) == expected


def test_the_replicas_own_pool_file_sets_floors_and_external_channels():
    specs = [SPECS[0], ChannelSpec(name="gait", backbone="external", dim=8)]
    pool = choose_pool(specs, {}, [card(SFACE, BODY)], [])
    assert [(c.name, c.dim, c.floor) for c in pool.channels] == [
        ("face", 128, 0.5),
        ("gait", 8, None),
    ]


def test_a_channel_that_the_worker_lacks_gets_one_warning():
    (own,) = choose_pool(SPECS, {}, [card(SFACE)], []).warnings
    assert "'body' is left out" in own
    workers = [card(SFACE, warnings=("Channel 'body' is left out. No weights.",))]
    assert choose_pool(SPECS, {}, workers, []).warnings == workers[0].pool.warnings


@pytest.mark.parametrize(
    ("pinned", "worker", "finding"),
    [
        ({"face": "dlib"}, card(SFACE), "'face' needs dlib, but the worker has sface"),
        ({"body": "reid"}, card(SFACE), "'body' needs reid, but the worker has nothing"),
        (
            {},
            card(replace(DLIB, backbone="arcface")),
            "needs sface or dlib, but the worker has arc",
        ),
        ({}, card(replace(BODY, name="torso")), "'body' needs reid, but the worker has nothing"),
    ],
)
def test_an_unfit_worker_is_named(pinned, worker, finding):
    with pytest.raises(SetupError, match=f"On gpu-1: .*{finding}"):
        choose_pool(SPECS, pinned, [worker], [])


def test_only_the_models_decide_who_may_serve_whom():
    needed = Pool((SFACE, BODY))
    alike = Pool((BODY, replace(SFACE, floor=0.1), Channel("gait", 8)))
    retrained = Pool((SFACE, replace(BODY, fingerprint="dddd")))
    assert not differences(needed, alike) and queue_of(needed) == queue_of(alike)
    assert "dddd" in differences(needed, retrained)[0] and queue_of(needed) != queue_of(retrained)
    assert not differences(Pool((SFACE,)), retrained)
