import itertools
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.evaluation.datasets import read_dataset
from app.evaluation.orl import orl_photo
from app.evaluation.pack import load_pack
from app.training import embed
from app.training.embed import PackBuilder, items_to_embed
from models.errors import DprimeError
from tests.models.gait.walkers import write_walks
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder


def pool_file(folder, **channels):
    path = folder / "pool.toml"
    path.write_text("".join(f'[channels.{k}]\nbackbone = "{v}"\n' for k, v in channels.items()))
    return path


def run(data, pool, *options):
    out = data.parent / "packs" / "pack.npz"
    arguments = ["embed", str(data), "--out", str(out), "--pool", str(pool), *options]
    output = CliRunner().invoke(cli, arguments, catch_exceptions=False).output
    assert list(out.parent.iterdir()) == [out]
    return load_pack(out), output


def test_photos_become_a_pack_and_a_damaged_one_keeps_its_row(tmp_path):
    for person, photo in itertools.product((1, 2), (1, 2, 3)):
        (tmp_path / "data" / f"badge-{person}").mkdir(parents=True, exist_ok=True)
        shutil.copy(orl_photo(person, photo), tmp_path / "data" / f"badge-{person}")
    (tmp_path / "data" / "badge-2" / "4.jpg").write_bytes(b"not a picture")
    pack, output = run(tmp_path / "data", pool_file(tmp_path, face="dlib", gait="gei"))

    assert pack.split.tolist() == ["gallery"] * 2 + ["query"] + ["gallery"] * 2 + ["query"] * 2
    assert list(pack.embeddings) == ["face"]
    faces = pack.embeddings["face"].astype(float)
    assert faces[2] @ faces[0] > faces[2] @ faces[3]
    assert np.isnan(faces[6]).all()
    assert "4.jpg" in output
    assert "gait: found nothing" in output


def test_silhouettes_become_a_pack(tmp_path):
    data = write_walks(tmp_path / "data", range(3), walks=2)
    pack, output = run(data, pool_file(tmp_path, gait="gei"), "--silhouettes")
    walks = pack.embeddings["gait"].astype(float)
    assert (walks[1::2] @ walks[::2].T).argmax(axis=1).tolist() == [0, 1, 2]
    assert "--supporting gait" in output


def test_one_command_embeds_both_splits_and_writes_the_tables(tmp_path):
    data = tmp_path / "data"
    write_walks(data / "train", range(3), walks=2)
    for split in ("query", "gallery"):
        write_walks(data / split, range(3, 7), walks=1)
    pool = pool_file(tmp_path, gait="gei", twin="gei")
    taught, _ = run(data, pool, "--silhouettes", "--training")
    assert taught.identity.tolist() == [f"badge-{n // 2}" for n in range(6)]
    assert taught.split.tolist() == ["gallery", "query"] * 3
    with pytest.raises(DprimeError, match="training and test splits"):
        run(data / "train", pool, "--silhouettes", "--training")

    options = ["--pool", pool, "--out", tmp_path / "all.npz", "--tables", tmp_path / "all.html"]
    arguments = list(map(str, ["embed", data, "--silhouettes", *options]))
    CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert (load_pack(tmp_path / "all-training.npz").identity == taught.identity).all()
    assert ">fusion-agent<" in (tmp_path / "all.html").read_text(encoding="utf-8")


def test_an_interrupted_run_resumes_but_not_past_a_changed_file(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "PIECE", 2)
    walks = write_walks(tmp_path / "walks", range(4), walks=2)
    for index, walk in enumerate(sorted(walks.glob("*/*"))):
        shutil.copytree(walk, tmp_path / "data" / f"{75 + index:03d}" / "nm-01" / "090")
    items = items_to_embed(read_dataset(tmp_path / "data"))
    embedder = Embedder(IngestConfig(pool_file(tmp_path, gait="gei")))

    list(itertools.islice(PackBuilder(items, embedder, tmp_path / "a.npz").run(), 5))
    assert PackBuilder(items, embedder, tmp_path / "a.npz").done == 4
    shutil.copy(items[7].files[0], items[0].files[0])
    resumed = PackBuilder(items, embedder, tmp_path / "a.npz")
    assert list(resumed.run()) == items[:2] + items[4:]

    fresh = PackBuilder(items, embedder, tmp_path / "b.npz")
    list(fresh.run())
    first, second = (builder.finish()[0] for builder in (resumed, fresh))
    assert np.array_equal(first.embeddings["gait"], second.embeddings["gait"])
    assert first.labels["camera"].tolist() == [90] * 8


def test_a_pool_that_finds_nothing_is_an_error(tmp_path):
    data = write_walks(tmp_path / "data", range(1), walks=2)
    with pytest.raises(DprimeError, match="--silhouettes"):
        run(data, pool_file(tmp_path, gait="gei"))
