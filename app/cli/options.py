"""The command-line options that describe a sample."""

from pathlib import Path
from typing import Annotated

import typer

from models.sample import Framing, Modality

Paths = Annotated[list[Path], typer.Argument(exists=True, help="Photos, clips or folders of them.")]
FramingOption = Annotated[
    Framing | None,
    typer.Option(help="crop: one person. full: a camera's whole picture.", show_default="auto"),
]
ModalityOption = Annotated[Modality | None, typer.Option(show_default="rgb")]
Camera = Annotated[str | None, typer.Option(help="The camera's name, for the record.")]
BoxOption = Annotated[
    str | None, typer.Option(metavar="X,Y,W,H", help="The one person to use, in pixels.")
]
Tracklet = Annotated[
    bool, typer.Option("--tracklet", help="The files are frames of one person's track.")
]


def given(**options: str | None) -> dict[str, str]:
    return {name: value for name, value in options.items() if value is not None}
