"""Photos, clips, pools and tiny networks, made on the spot."""

import io
from functools import cache

import av
import numpy as np
import PIL.Image
import pillow_heif
from onnx import TensorProto, helper, numpy_helper, save

from app.evaluation.orl import orl_photo
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder

FACE_POOL = '[channels.face]\nbackbone = "dlib"\n'


@cache
def _photo(person, number):
    with PIL.Image.open(orl_photo(person, number)) as image:
        return image.convert("RGB")


def photo(person=1, number=1, zoom=1):
    """An ORL face, 92×112 before the zoom."""
    size = (round(92 * zoom), round(112 * zoom))
    return _photo(person, number).resize(size, PIL.Image.Resampling.BICUBIC)


def scene(size, *placed, colour=(70, 70, 70)):
    """A plain picture with (image, x, y) pasted on it."""
    canvas = PIL.Image.new("RGB", size, colour)
    for image, x, y in placed:
        canvas.paste(image, (x, y))
    return canvas


def figure(person, shirt, number=1):
    """A 160×720 doll with an ORL face, a striped shirt and legs."""
    doll = scene((160, 720), (photo(person, number), 34, 0))
    doll.paste(shirt, (0, 112, 160, 400))
    for top in range(130, 400, 36):
        doll.paste((240, 240, 240), (0, top, 160, top + 6))
    for left in (15, 90):
        doll.paste((10, 10, 60), (left, 400, left + 55, 720))
    return doll


def encode(image, kind="PNG", **options):
    file = io.BytesIO()
    if kind == "HEIF":
        # pi-heif cannot write. pillow-heif is never registered with Pillow, so it reads nothing.
        pillow_heif.encode(image.mode, image.size, image.tobytes(), file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def encode_clip(frames, rate=10, kind="mp4", codec="libx264", rotation=0, options=None, title=""):
    file = io.BytesIO()
    with av.open(file, "w", format=kind, options=options) as container:
        stream = container.add_stream(codec, rate)
        container.metadata["title"] = stream.metadata["title"] = title
        context = stream.codec_context
        context.height, context.width = np.asarray(frames[0]).shape[:2]
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()


def pool_config(folder, text, **settings):
    (folder / "pool.toml").write_text(text)
    return IngestConfig(folder / "pool.toml", **{"model_dir": folder, **settings})


def embedder_for(folder, text, **settings):
    return Embedder(pool_config(folder, text, **settings))


def save_network(path, shape=("n", 3, 256, 128), grid=2, kind=TensorProto.FLOAT):
    """A network whose vector is the mean colour of each cell of a grid, channel by channel."""
    channels_last = shape[3] == 3
    cell = [side // grid for side in (shape[1:3] if channels_last else shape[2:])]
    nodes = [
        helper.make_node("Cast", ["in"], ["float"], to=TensorProto.FLOAT),
        helper.make_node(
            "Transpose", ["float"], ["planes"], perm=[0, 3, 1, 2] if channels_last else [0, 1, 2, 3]
        ),
        helper.make_node("AveragePool", ["planes"], ["cells"], kernel_shape=cell, strides=cell),
        helper.make_node("Reshape", ["cells", "flat"], ["out"]),
    ]
    graph = helper.make_graph(
        nodes,
        "cells",
        [helper.make_tensor_value_info("in", kind, shape)],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, [shape[0], 3 * grid**2])],
        [numpy_helper.from_array(np.array([-1, 3 * grid**2]), "flat")],
    )
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path
