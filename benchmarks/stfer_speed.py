"""STFER's fast path against the plain float32 transformers ViT of the same size, on the CPU.

python -m benchmarks.stfer_speed CROPS [--checkpoint FILE]

The contenders take turns, and are timed by CPU time. Set OMP_NUM_THREADS=1 on a busy machine.
"""

import time
from pathlib import Path
from statistics import median

import numpy as np
import torch
import typer
from transformers import AutoModel

from app.evaluation.datasets.item import images
from app.training.stfer_data import read_picture
from models.backbones.stfer import OnnxEncoder, TorchEncoder
from models.heads import DEFAULT_HEAD
from models.sample import unit
from models.stfer import DEFAULT_START
from models.stfer.weights import read_checkpoint, read_pretrained
from models.weights import find_snapshot


def main(
    crops: Path,
    start: str = DEFAULT_START,
    checkpoint: Path | None = None,
    batch: int = 8,
    rounds: int = 12,
) -> None:
    folder = find_snapshot(start, None)
    weights = read_checkpoint(checkpoint) if checkpoint else read_pretrained(folder)
    shape = weights.architecture
    vit = AutoModel.from_pretrained(folder, num_hidden_layers=shape.blocks).eval()

    @torch.inference_mode()
    def plain(views):
        pixels = torch.from_numpy(shape.pixels([image for image, _ in views]))
        extra = {"interpolate_pos_encoding": True} if vit.config.model_type == "vit" else {}
        return vit(pixels, **extra).last_hidden_state[:, 0].numpy()

    contenders = {
        "transformers ViT, float32": plain,
        "STFER, torch, float32": TorchEncoder(weights, DEFAULT_HEAD, "cpu"),
        "STFER, ONNX Runtime, float32": OnnxEncoder(weights, DEFAULT_HEAD, int8=False),
        "STFER, ONNX Runtime, int8": OnnxEncoder(weights, DEFAULT_HEAD, int8=True),
    }
    files = np.random.default_rng(0).permutation(np.array(images(crops)))
    seconds = {name: [] for name in contenders}
    vectors = {name: [] for name in contenders}
    for chosen in np.resize(files, (rounds, batch)):
        views = [(read_picture(file), "") for file in chosen]
        for name, encode in contenders.items():
            began = time.process_time()
            vectors[name].extend(unit(encode(views)))
            seconds[name].append(time.process_time() - began)

    print(f"{shape.height}x{shape.width}, {shape.blocks} blocks, {rounds} batches of {batch}")
    baseline, reference = seconds["transformers ViT, float32"], vectors["STFER, torch, float32"]
    for name, times in seconds.items():
        line = f"{name:30} {batch / median(times):6.1f} crops/core-second"
        line += f"  {median(np.divide(baseline, times)):.2f}x"
        if name.startswith("STFER, ONNX"):
            cosines = np.multiply(vectors[name], reference).sum(axis=1)
            line += f"  cosine to torch: mean {cosines.mean():.4f}, least {cosines.min():.4f}"
        print(line)


if __name__ == "__main__":
    typer.run(main)
