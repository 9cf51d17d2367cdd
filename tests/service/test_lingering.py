import asyncio

import numpy as np

from app.evaluation.pack import Pack
from app.evaluation.samples import Split
from benchmarks.lingering import measure

TARGET = 0.05


def test_strangers_who_linger_are_accepted_per_visit_within_one_and_a_half_targets():
    """Each look at a stranger is as good as a new stranger, which is the worst case."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(60, 32))
    members = np.tile(np.arange(60), 2 + 4)
    faces = centres[members] + 0.9 * rng.normal(size=(len(members), 32))
    strangers = np.repeat(np.arange(100, 200), 30)
    pack = Pack(
        np.concatenate([members, strangers]).astype(str),
        np.where(np.arange(len(members) + len(strangers)) < 2 * 60, "gallery", "query"),
        {"face": np.concatenate([faces, rng.normal(size=(len(strangers), 32))])},
    )
    run = measure(Split.of(pack), {"face": {"dim": 32}}, 60, TARGET, galleries=1, visits=4)
    lingerers, enrolled = asyncio.run(run)
    assert lingerers.named["any"] > 5 * TARGET * lingerers.visits
    assert lingerers.named["visit"] <= 1.5 * TARGET * lingerers.visits
    assert enrolled.named["visit"] > enrolled.named["first"]
