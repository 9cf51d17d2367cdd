"""From a site's visits to its own STFER and fewer misses, with drawn people."""

import io
import shutil
import time

import numpy as np
import PIL.Image

from app.settings import DAY
from models.stfer.weights import CHECKPOINT
from tests.models.stfer.builders import tiny_vit
from tests.service.site import Site, ok
from workers.ingest import IngestConfig
from workers.transport.local import LocalIngest

PEOPLE = 30
FACE = {"dim": 32, "floor": 0.7}


def photo(person, view):
    """A check in the person's own colours, in a light that differs from view to view."""
    colours = np.random.default_rng(person).uniform(40, 215, (8, 4, 3))
    rng = np.random.default_rng([person, view])
    pixels = np.kron(colours, np.ones((16, 16, 1))) + rng.uniform(-10, 10)
    pixels += rng.normal(0, 8, (128, 64, 3))
    file = io.BytesIO()
    PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=95)
    return file.getvalue()


class WithFaces(LocalIngest):
    """The real models, and the face that drawn people lack."""

    face = None

    async def embed(self, sample):
        [sighting] = await super().embed(sample)
        if self.face is not None:
            sighting.vectors["face"] = self.face
        return [sighting]


def identify(site, person, view, **fields):
    form, files = {"framing": "crop", **fields}, {"file": photo(person, view)}
    return ok(site.client.post("/identify", data=form, files=files))["results"][0]


def named(site, people):
    site.post("/profiles/refresh")
    return [identify(site, person, 99, admit=False)["identity"] for person in people]


def test_a_site_trains_tests_switches_and_misses_fewer(dprime, tmp_path, crowd, monkeypatch):
    monkeypatch.setattr("app.training.site.replay.EPOCHS", 4)
    vit, run = tiny_vit(tmp_path / "vit"), tmp_path / "run"
    channels = {"face": FACE, "stfer": {"backbone": "stfer", "weights": vit}}
    ingest = WithFaces(IngestConfig(tmp_path / "pool.toml"))
    midnight = time.mktime((*time.localtime(time.time() - DAY)[:3], 0, 0, 0, 0, 0, -1))
    with Site(tmp_path, channels, ingest, keep_crops=True) as site:
        ids = [
            site.enrol(f"badge-{n}", {"embeddings": {"face": crowd.vectors(n)["face"].tolist()}})
            for n in range(PEOPLE)
        ]
        for view, hours in enumerate((-4, -3, -2, -1, 8, 9)):
            for person in range(PEOPLE):
                ingest.face = crowd.vectors(person, noise=0.3)["face"]
                identify(site, person, view, captured_at=midnight + 3600 * hours + person)
        ingest.face = None
        assert named(site, range(PEOPLE)) == [None] * PEOPLE

    dprime.set(data=tmp_path / "data", pool=tmp_path / "pool.toml")
    small = ("--size", "56x28", "--blocks", 3)
    report = dprime("train", "site", "--out", run, *small, "--steps", 30)
    assert f"dprime reembed --pool {run / 'pool.toml'}" in report.out, report.out
    assert "To simulate more" in report.err
    assert (run / CHECKPOINT).stat().st_mode & 0o077 == 0

    (run / "added.toml").write_text((run / "pool.toml").read_text().replace(".stfer]", ".own]"))
    added = dprime("reembed", "--pool", run / "added.toml", "--dry-run", "--json").json
    assert (added["added"][0], added["enroll_again"]) == ("own.day-short", [])

    dprime.set(pool=run / "pool.toml")
    moved = dprime("reembed", "--json").json
    assert (moved["changed"], moved["stripped"], moved["enroll_again"]) == (["stfer"], 0, [])
    assert "already fits" in dprime("reembed").out

    again = dprime(
        "train", "site", "--out", tmp_path / "worse", *small, "--steps", 1, "--json"
    ).json
    assert (again["finding"], again["pool"]) == ("no_better", None)
    assert list((tmp_path / "worse").iterdir()) == []

    shutil.copy(run / CHECKPOINT, tmp_path)
    with Site(tmp_path, channels | {"stfer": {"backbone": "stfer", "weights": CHECKPOINT}}) as site:
        right = [name == f"badge-{n}" for n, name in enumerate(named(site, range(PEOPLE)))]
        assert np.mean(right) > 0.8
        assert sum(name is not None for name in named(site, range(100, 130))) <= 2

        def doctor():
            return " ".join(dprime("doctor", "--no-models").out.split())

        dprime.connect(site)
        for kept, other in zip(ids[:10], ids[10:20], strict=True):
            site.post(f"/identities/{kept['id']}/merge", other_id=other["id"])
        assert "21 people, who are all still enrolled" in doctor()
        for person in ids[:10] + ids[20:]:
            ok(site.client.delete(f"/identities/{person['id']}"))
        assert "21 people, 21 since erased" in doctor()


def test_mistakes_are_refused_before_any_training(dprime, tmp_path):
    with Site(tmp_path):
        pass
    dprime.set(data=tmp_path / "data", pool=tmp_path / "pool.toml")
    for options, advice in (
        (["--out", "run"], "DPRIME_KEEP_CROPS=true"),
        (["--out", "run", "--channel", "face"], "not 'face'"),
        (["--out", tmp_path], "Name another folder"),
    ):
        assert advice in dprime("train", "site", *options, code=1).err
