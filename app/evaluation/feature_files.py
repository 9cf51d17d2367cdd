"""QME's feature files as a pack. Each is HDF5, and holds one model's view of the same samples."""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

from app.evaluation.pack import Pack
from app.fusion.samples import Floats, Ints
from models.errors import BadInput
from models.sample import unit

LABELS = ("pids", "camids", "clothes_ids")


def read_feature_files(files: Mapping[str, Path]) -> Pack:
    """By the name of the channel that each fills."""
    read = {name: _read(path) for name, path in files.items()}
    first, (_, labels) = next(iter(read.items()))
    for name, (_, others) in read.items():
        if not np.array_equal(labels, others):
            raise BadInput(
                "bad_feature_file",
                f"{files[name]} and {files[first]} label their rows differently. "
                "They must come from the same data set and split.",
            )
    is_query, person, camera, outfit = labels.T
    return Pack(
        person.astype(str),
        np.where(is_query, "query", "gallery"),
        {name: vectors for name, (vectors, _) in read.items()},
        labels={"camera": camera, "outfit": outfit.astype(str)},
    )


def _read(path: Path) -> tuple[Floats, Ints]:
    """The vectors, and for each: whether it is a query, and its `LABELS`."""

    def refuse(problem: str) -> BadInput:
        return BadInput("bad_feature_file", f"{path} is not a file of QME's features: {problem}.")

    names = ["qf", "gf", *(f"{side}_{label}" for side in "qg" for label in LABELS)]
    try:
        with h5py.File(path, "r") as file:
            if absent := [name for name in names if name not in file]:
                raise refuse(f"it has no '{absent[0]}'. Matrices of scores will not do")
            arrays = {name: np.asarray(file[name], np.float64) for name in names}
    except (OSError, ValueError, TypeError) as error:
        raise refuse(f"it cannot be read as HDF5 arrays of numbers ({error})") from error
    queries, gallery = arrays["qf"], arrays["gf"]
    if min(queries.ndim, gallery.ndim) < 2 or queries.shape[1:] != gallery.shape[1:]:
        raise refuse(f"'qf' is {queries.shape} and 'gf' is {gallery.shape}, not rows of one shape")
    if not (queries.size and gallery.size):
        raise refuse("'qf' or 'gf' is empty")

    labels = []
    for side in "gq":
        rows, columns = len(arrays[f"{side}f"]), [f"{side}_{label}" for label in LABELS]
        for name in columns:
            if arrays[name].shape != (rows,) or (np.nan_to_num(arrays[name], nan=0.5) % 1).any():
                raise refuse(f"'{name}' should hold a whole number for each of {rows} rows")
        labels.append(np.column_stack([np.full(rows, side == "q"), *(arrays[c] for c in columns)]))
    vectors = np.concatenate([gallery, queries])
    # A pack is in float16, which vectors of another length could overflow.
    return unit(vectors.reshape(len(vectors), -1)), np.concatenate(labels).astype(np.int64)
