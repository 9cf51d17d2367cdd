"""The body: YoutuReID, or any person re-identification network in ONNX form."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from models.backbones.base import Backbone
from models.backbones.figures import stranger_cosine
from models.backbones.onnx_model import Preprocessing
from models.backbones.own_network import open_network
from models.backbones.pooling import embed_views
from models.detectors.quality import body_quality
from models.devices import Device
from models.onnx_file import weight_files
from models.person import Embedding, Missing, Person
from models.pool import Channel
from models.pool_file import ChannelSpec
from models.weights import find_file, fingerprint

REPO = "opencv/person_reid_youtureid"
FILE = "person_reid_youtu_2021nov.onnx"
SHA256 = "0579683334d4b9440221606dcb461656dd0dc64143b18f48faedaced9b4f580d"
IMAGENET = Preprocessing(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225), size=(256, 128))
CLOTHES_LAST = 24 * 3600.0


def load(spec: ChannelSpec, model_dir: Path | None, device: Device) -> Backbone:
    if spec.weights:
        weights = find_file(spec.weights, model_dir)
    else:
        weights = find_file(FILE, model_dir, REPO, SHA256)
    model, note = open_network(weights, spec, IMAGENET, device)
    mark = fingerprint("reid 1", *weight_files(weights), model.preprocessing.model_dump_json())

    def embed(people: Sequence[Person]) -> list[Embedding | Missing]:
        views = [[(body, body_quality(body)) for body in person.bodies] for person in people]
        return embed_views(views, model.encode, "no_body")

    channel = Channel(
        spec.name, model.dim, "reid", mark, max_age=CLOTHES_LAST, note=note, kind="body"
    )
    return Backbone(replace(channel, stranger_cosine=stranger_cosine(model.encode)), embed)
