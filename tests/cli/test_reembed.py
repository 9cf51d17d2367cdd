"""Moving a gallery between real face models: dlib's, and a linear one in ArcFace's shape."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from app.backup.reembed import Move, Reembedding
from app.evaluation.orl import orl_photo
from app.store import exemplars, identities
from app.store.database import Database
from app.store.records import ExemplarRecord
from models.errors import BadInput, DprimeError
from models.pool import Channel, Pool
from models.sample import Sighting
from tests.cli.terminal import Studio, dump
from tests.servers import Dprime, write_pool
from tests.service.site import CHANNELS, Site

DLIB = {"backbone": "dlib"}


def stored(data):
    with closing(Database.open(f"sqlite:///{data}/dprime.db")) as store, store.read() as connection:
        return identities.every(connection), {e.id: e for e in exemplars.every(connection)}


def pixel_model(path):
    """Its vector is the aligned face at 7×7."""
    nodes = [
        helper.make_node(
            "AveragePool", ["face"], ["small"], kernel_shape=[16, 16], strides=[16, 16]
        ),
        helper.make_node("Flatten", ["small"], ["vector"]),
    ]
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, ["n", 3, 112, 112])
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, ["n", 147])
    graph = helper.make_graph(nodes, "pixels", [face], [vector])
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return {"backbone": "arcface", "weights": path, "floor": 0.9}


@pytest.fixture(scope="module")
def dlib_site(tmp_path_factory):
    """People 1 and 2 with their sources kept, and person 3 without."""
    folder = tmp_path_factory.mktemp("dlib")
    with Dprime(folder, write_pool(folder, face=DLIB), keep_sources=True) as server:
        for person in (1, 2, 3):
            files = [("file", orl_photo(person, photo).read_bytes()) for photo in (1, 2)]
            facts = {"identity": f"orl-{person}", "name": f"N{person}"}
            reply = server.client.post("/enroll", data=facts, files=files).json()
    with closing(Database.open(f"sqlite:///{server.data}/dprime.db")) as store, store.write() as w:
        for id in reply["exemplars"]:
            w.connection.exec_driver_sql("DELETE FROM sources WHERE exemplar_id = ?", (id,))
    return server.data


@pytest.fixture
def data(dlib_site, dprime, tmp_path):
    dprime.set(data=tmp_path / "data")
    return shutil.copytree(dlib_site, tmp_path / "data")


def test_changing_the_model_keeps_ids_and_names(dprime, data, tmp_path):
    pool = write_pool(tmp_path, face=pixel_model(tmp_path / "pixels.onnx"))
    before, (people, old) = dump(data), stored(data)
    assert "orl-3" in dprime("reembed", "--pool", pool, "--dry-run").out
    assert "--yes" in dprime("reembed", "--pool", pool, code=1).err
    assert dump(data) == before

    done = dprime("reembed", "--pool", pool, "--yes", "--json").json
    assert (done["changed"], done["embedded"], done["removed"]) == (["face"], 4, 2)
    (gap,) = done["enroll_again"]
    assert (gap["identity"], gap["can_match"], gap["reason"]) == ("orl-3", False, "no_source")
    assert stored(data)[0] == people and stored(data)[1].keys() < old.keys()
    on_disk = b"".join(file.read_bytes() for file in data.iterdir())
    assert not any(exemplar.vectors["face"].tobytes()[:64] in on_disk for exemplar in old.values())

    with Dprime(tmp_path, pool) as server:
        dprime.connect(server)
        (result,) = dprime("identify", orl_photo(2, 1), "--json").json[0]["results"]
        assert (result["identity"], result["name"]) == ("orl-2", "N2")
        (match,) = result["candidates"][0]["channels"].values()
        assert match["similarity"] == pytest.approx(1, abs=1e-4)
        assert dprime("enroll", "orl-3", orl_photo(3, 1), "--json").json["id"] == gap["id"]


def test_adding_a_channel_loses_nothing_and_needs_no_consent(dprime, data, tmp_path):
    pool = write_pool(tmp_path, face=DLIB, second=pixel_model(tmp_path / "pixels.onnx"))
    old = stored(data)[1]
    done = dprime("reembed", "--pool", pool, "--json").json
    assert [(g["identity"], g["can_match"], g["lacks"]) for g in done["enroll_again"]] == [
        ("orl-3", True, ["second"])
    ]
    new = stored(data)[1]
    assert all(np.array_equal(new[id].vectors["face"], old[id].vectors["face"]) for id in old)
    assert sum("second" in exemplar.vectors for exemplar in new.values()) == 4
    assert "already fits" in dprime("reembed", "--pool", pool).out

    with Dprime(tmp_path, pool) as server:
        dprime.connect(server)
        dprime("enroll", "orl-3", orl_photo(3, 1), orl_photo(3, 2))
    assert ["second" in exemplar.vectors for exemplar in stored(data)[1].values()] == [True] * 6


def test_channels_of_embeddings_are_kept_until_they_are_dropped(dprime, crowd, tmp_path):
    with Site(tmp_path) as site:
        site.enrol("badge-1", crowd.sample(1))
        site.post("/calibration", samples=[crowd.sample(2)])
    dprime.set(data=site.settings.data, pool=write_pool(tmp_path, face=CHANNELS["face"]))
    assert "body: not in the pool; kept" in dprime("reembed").out
    assert "not 'face'" in dprime("reembed", "--drop", "face", code=1).err
    assert "dprime calibrate" in dprime("reembed", "--drop", "body", "--yes").out
    assert [list(each.vectors) for each in stored(site.settings.data)[1].values()] == [["face"]]

    write_pool(tmp_path, face={"dim": 8, "supporting": True})
    assert "can identify" in dprime("reembed", "--yes", code=1).err


@pytest.fixture
def job(dprime, crowd, tmp_path, database_url):
    """A move of two people with sources to a new face model, and their database."""
    with Studio(tmp_path, crowd, keep_sources=True, database_url=database_url) as site:
        dprime.connect(site)
        for person in (1, 2):
            dprime("enroll", f"badge-{person}", site.photo(Path(f"{person}.jpg"), person))
    with closing(Database.open(database_url)) as database:
        with database.read() as connection:
            move = Move.plan(connection, Pool((Channel("face", 2, "new", "new"),)), ["body"])
        yield Reembedding(database, move), database


def shapes(database):
    with database.read() as connection:
        found = list(exemplars.every(connection))
    return sorted(sorted(len(vector) for vector in each.vectors.values()) for each in found)


FOUND = [Sighting({"face": np.float32([1, 0])})]


def test_a_failure_at_any_step_loses_nothing(job, monkeypatch):
    job, database = job
    with pytest.raises(DprimeError, match="failed"):
        job.embed(lambda _: [FOUND, DprimeError("ingest_failed", "It failed.")], lambda _: None)
    job.embed(lambda _: [FOUND, FOUND], lambda _: None)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("app.store.events.append", lambda *_: 1 / 0)
        job.commit()
    assert shapes(database) == [[24, 32]] * 2
    job.commit()
    assert shapes(database) == [[2]] * 2


def test_a_source_that_the_new_model_cannot_use_is_kept_and_reported(job):
    job, database = job
    job.embed(lambda _: [FOUND, BadInput("too_many_pixels", "Too large.")], lambda _: None)
    assert [(gap.can_match, gap.reason) for gap in job.forecast().gaps] == [
        (False, "too_many_pixels")
    ]
    job.commit()
    assert shapes(database) == [[], [2]]


def test_an_enrolment_meanwhile_stops_the_move(job, crowd):
    job, database = job
    job.embed(lambda _: [FOUND, FOUND], lambda _: None)
    with database.write() as write:
        owner = identities.find(write.connection, "badge-1").id
        exemplars.add(
            write, [ExemplarRecord(identity_id=owner, vectors=crowd.vectors(1), digest="d")]
        )
    with pytest.raises(DprimeError, match="Stop the service"):
        job.commit()
    assert shapes(database) == [[24, 32]] * 3
