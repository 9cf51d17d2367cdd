"""`dprime pack`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app.cli.display import say
from app.cli.evaluate import Tables, check_report, write_tables
from app.files import replacing
from models.errors import BadInput, SetupError
from models.pool_file import CHANNEL_NAME


def pack(
    files: Annotated[
        list[str], typer.Argument(help="CHANNEL=FILE for each model, such as face=adaface.h5.")
    ],
    out: Annotated[Path, typer.Option(help="The pack to write.")],
    tables: Tables = None,
) -> None:
    """Join QME's feature files into an embedding pack for `dprime evaluate`."""
    try:
        from app.evaluation.feature_files import read_feature_files
    except ImportError as error:
        raise SetupError("missing_package", f'{error}. Run: pip install ".[hdf5]"') from error

    paths: dict[str, Path] = {}
    for each in files:
        name, _, path = each.partition("=")
        if not path or not CHANNEL_NAME.fullmatch(name) or name in paths:
            advice = "a name of its own for each channel, such as face=adaface.h5"
            raise BadInput("bad_option", f"Expected {advice}, got '{each}'.")
        paths[name] = Path(path).expanduser()
    if out.suffix != ".npz" or out.is_dir() or not out.parent.is_dir():
        raise BadInput("bad_option", f"--out takes an .npz file in a folder, not {out}.")
    check_report(tables)
    joined = read_feature_files(paths)
    with replacing(out) as draft:
        joined.save(draft)
    for name, vectors in joined.embeddings.items():
        say(f"{name}: {np.isfinite(vectors[:, 0]).sum()} of {len(joined)} samples.")
    say(f"The pack is {out}.")
    if tables:
        faces = [name for name in paths if "face" in name.lower()]
        write_tables(out, len(paths), None, face=faces, report=tables)
