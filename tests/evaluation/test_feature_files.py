import h5py
import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.evaluation.pack import load_pack
from models.errors import BadInput
from models.sample import unit
from tests.evaluation.packs import made_up_pack

PACK = made_up_pack(strangers=0, queries=2)


def write(path, vectors, **changes):
    """As QME's `test.py` does, with labels as floats."""
    people, arrays = np.unique(PACK.identity, return_inverse=True)[1], {}
    for side, rows in (("q", PACK.split == "query"), ("g", PACK.split == "gallery")):
        arrays |= {f"{side}f": vectors[rows], f"{side}_pids": people[rows]}
        arrays[f"{side}_camids"] = np.full(rows.sum(), 3 if side == "q" else 14)
        arrays[f"{side}_clothes_ids"] = np.arange(rows.sum()) % 2
    with h5py.File(path, "w") as file:
        for name, array in (arrays | changes).items():
            if array is not None:
                file[name] = np.asarray(array, np.float32)
    return path


def run(folder, *arguments):
    arguments = ["pack", *map(str, arguments), "--out", str(folder / "pack.npz")]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout


def test_one_command_turns_feature_files_into_a_pack_and_the_papers_tables(tmp_path):
    faces, parts = PACK.embeddings["face"].copy(), PACK.embeddings["body"].reshape(-1, 4, 6)
    faces[-1] = np.nan
    files = write(tmp_path / "a=b.h5", faces), write(tmp_path / "gait.h5", parts * 1e6)
    report = tmp_path / "tables.html"
    shown = run(tmp_path, f"adaface={files[0]}", f"biggait={files[1]}", "--tables", report)

    pack = load_pack(tmp_path / "pack.npz")
    assert pack.identity.tolist() == [str(int(name[-3:])) for name in PACK.identity]
    assert (pack.split == PACK.split).all()
    assert pack.labels["camera"][[0, -1]].tolist() == [14, 3]
    assert pack.embeddings["biggait"] == pytest.approx(unit(PACK.embeddings["body"]), abs=1e-3)
    assert "adaface: 149 of 150 samples" in shown
    for text in ("changed clothes", "paper-qme", "Table A1", "Table A2"):
        assert text in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"qf": None}, "no 'qf'. Matrices of scores"),
        ({"gf": np.ones((90, 7))}, r"'gf' is \(90, 7\)"),
        ({"g_pids": np.ones(89)}, "'g_pids' should hold a whole number for each of 90"),
        ({"q_camids": np.full(60, np.nan)}, "'q_camids' should hold a whole number"),
        ({"q_pids": np.zeros(60)}, "label their rows differently"),
    ],
)
def test_a_file_that_does_not_fit_is_named_and_nothing_is_written(tmp_path, changes, message):
    good = write(tmp_path / "a.h5", PACK.embeddings["face"])
    bad = write(tmp_path / "b.h5", PACK.embeddings["body"], **changes)
    with pytest.raises(BadInput, match=rf"b\.h5.*{message}"):
        run(tmp_path, f"face={good}", f"body={bad}")
    assert not (tmp_path / "pack.npz").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.h5"], "face=adaface.h5, got 'a.h5'"),
        (["face=a.h5", "face=b.h5"], "got 'face=b.h5'"),
        ([f"face={__file__}"], "cannot be read as HDF5"),
        (["face=absent.h5"], "No such file"),
    ],
)
def test_wrong_arguments_get_advice(tmp_path, arguments, message):
    with pytest.raises(BadInput, match=message):
        run(tmp_path, *arguments)
