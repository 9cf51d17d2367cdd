"""`dprime curve`, and serving with what it writes."""

import tomllib
from pathlib import Path

import numpy as np
import PIL.Image

from app.evaluation.pack import Pack
from models.curve import read_curve
from tests.service.site import Site
from tests.workers.builders import embedder_for, save_network

BODY = '[channels.body]\nbackbone = "reid"\nweights = "body.onnx"\n'


def save_pack(crowd, people):
    persons = [100 + n for n in range(people) for _ in range(2)]
    rows = [crowd.vectors(person) for person in persons]
    vectors = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    splits = np.array(["gallery", "query"] * people)
    Pack(np.array(persons).astype(str), splits, vectors).save(Path("pack.npz"))


def test_with_a_curve_from_a_pack_one_person_is_enough(dprime, crowd, tmp_path):
    def face(person):
        return {"embeddings": {"face": crowd.sample(person)["embeddings"]["face"]}}

    save_pack(crowd, 200)
    run = dprime("curve", "pack.npz", "--channel", "face", "--out", "Ada's curves/face.json")
    assert "Measured on 200 people" in run.out
    line = tomllib.loads(run.out.splitlines()[-1])
    with Site(tmp_path, {"face": {"dim": 32, **line}}) as site:
        site.enrol("badge-0", face(0))
        member, *strangers = (site.identify(face(n), admit=False) for n in range(100))
        assert site.get("/profiles")["channels"]["face"]["has_curve"]
    assert (member["identity"], member["calibrated"]) == ("badge-0", True)
    assert sum(each["decision"] == "accept" for each in strangers) <= 3


def test_a_curve_from_photos_belongs_to_their_network_and_can_be_made_again(dprime):
    rng, here = np.random.default_rng(0), Path.cwd()
    for person in range(60):
        colours = rng.integers(20, 235, (2, 2, 3))
        (folder := Path(f"people/{person}")).mkdir(parents=True)
        for n in range(2):
            cells = (colours + rng.integers(-9, 9, colours.shape)).astype(np.uint8)
            PIL.Image.fromarray(cells).resize((128, 256)).save(folder / f"{n}.png")
    save_network(here / "body.onnx")
    pool = BODY + 'curve = "body.json"\n'
    Path("pool.toml").write_text(pool)
    Path("body.json").write_text("damaged")
    dprime("curve", "people", "--pool", "pool.toml", "--out", "body.json", "--source", "a test")

    curve = read_curve(Path("body.json"))
    (channel,) = embedder_for(here, pool).pool.channels
    assert (curve.people, curve.dim, curve.source) == (60, 12, "a test")
    assert (channel.curve, channel.fingerprint) == (curve, curve.fingerprint)


def test_too_few_people_or_an_unclear_channel_write_nothing(dprime, crowd):
    save_pack(crowd, 49)
    command = ("curve", "pack.npz", "--out", "face.json")
    assert "Channel 'face' has 49" in dprime(*command, "--channel", "face", code=1).err
    assert "Choose one of face, body" in dprime(*command, code=1).err
    assert "gait" in dprime(*command, "--channel", "gait", code=1).err
    assert not Path("face.json").exists()
