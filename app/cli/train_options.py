"""What `dprime train stfer` and `dprime train site` share."""

import re
from importlib.util import find_spec
from typing import Annotated

import typer

from models.errors import SetupError

Start = Annotated[str, typer.Option(help="The pretrained DINOv2 or ViT.")]
Blocks = Annotated[int | None, typer.Option(help="Keep only the ViT's first blocks.")]
Lora = Annotated[
    int | None,
    typer.Option(min=1, metavar="RANK", help="Train LoRA adapters, not the ViT's own layers."),
]
SegmenterFile = Annotated[
    str | None,
    typer.Option(
        help="MediaPipe's, which finds the clothes to change.",
        show_default="selfie_segmentation.tflite in the model folder",
    ),
]


def require_torch(lora: int | None = None) -> None:
    for package in ("torch", *(["peft"] if lora else [])):
        if find_spec(package) is None:
            raise SetupError("no_torch", f'Training needs {package}: pip install ".[torch]"')


def parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    if not (match := re.fullmatch(r"(\d+)\s*[x×]\s*(\d+)", size.strip(), re.IGNORECASE)):
        raise SetupError("bad_size", f"Expected a size such as 224x112, got '{size}'.")
    return int(match[1]), int(match[2])
