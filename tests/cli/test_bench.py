import json

import numpy as np
import pytest
from typer.testing import CliRunner

from app.bench import service
from app.bench.population import Population
from app.cli import bench
from app.cli.main import cli
from app.evaluation.pack import Pack
from tests.servers import write_pool


def cosines(population):
    """The mean cosine within a person, and between people."""
    rows = np.array([vectors["face"] for _, vectors in population.samples(300, 2, seed=0)])
    return (rows[::2] * rows[1::2]).sum(axis=1).mean(), (rows[2::2] * rows[1:-1:2]).sum(
        axis=1
    ).mean()


def test_distractors_are_drawn_to_be_like_the_pack():
    original = Population.invented({"face": 32})
    people, vectors = zip(*original.samples(200, 6, seed=0), strict=True)
    embeddings = {"face": np.array([each["face"] for each in vectors])}
    pack = Pack(np.array(people).astype(str), np.full(len(people), "gallery"), embeddings)
    within, between = cosines(original)
    assert within > between + 0.2
    assert cosines(Population.like(pack)) == pytest.approx((within, between), abs=0.04)


def test_bench_reports_every_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "DIMS", {"face": 64, "body": 48})
    monkeypatch.setattr(service, "QUERIES", 40)
    pool = write_pool(tmp_path, face={"backbone": "dlib"})
    result = CliRunner().invoke(
        cli, ["bench", "--exemplars", "1000", "--pool", str(pool), "--json"]
    )
    assert result.exit_code == 0, result.exception
    report = json.loads(result.stdout)
    sizes = report["sizes"]
    assert list(sizes) == ["100", "1000"]
    assert report["ratios"]["identify / flat searches"] == pytest.approx(
        sizes["1000"]["median"] / sizes["1000"]["flat_searches"]
    )
    assert report["agreement"]["made-up people"]["accepted"] > 100
    assert set(report["crops_per_second"]) == {
        "decode",
        "decode and find faces",
        "face (dlib)",
        "all",
    }
