"""From pixels to decision over HTTP, with YuNet, SFace and a trained body model."""

from itertools import product

import pytest

from app.evaluation.orl import orl_photo
from tests.servers import Dprime
from tests.service.site import ok
from tests.shared import shared_data


@pytest.fixture
def client(tmp_path):
    models = shared_data("models")
    with Dprime(tmp_path, models / "pool.toml", model_dir=models) as server:
        yield server.client


def send(client, route, paths, **fields):
    files = [("file", (path.name, path.read_bytes())) for path in paths]
    return ok(client.post(route, data=fields, files=files))


def enrol(client, people, **fields):
    for identity, paths in people.items():
        assert send(client, "/enroll", paths, identity=identity, **fields)["skipped"] == []
    ok(client.post("/profiles/refresh"))


def identify(client, *paths, **fields):
    [result] = send(client, "/identify", paths, admit=False, **fields)["results"]
    return result


def test_sface_accepts_members_and_rejects_strangers(client):
    face = ok(client.get("/profiles"))["channels"]["face"]
    # A note would say that dlib had stood in for YuNet.
    assert (face["backbone"], face["note"]) == ("sface", "")

    members, strangers = range(1, 21), range(21, 41)
    enrol(client, {f"orl-{person}": [orl_photo(person, n) for n in (1, 2)] for person in members})

    def named(people):
        return [
            (p, identify(client, orl_photo(p, n))["identity"]) for p in people for n in (6, 8, 10)
        ]

    accepted = [identity == f"orl-{person}" for person, identity in named(members) if identity]
    assert len(accepted) >= 57 and all(accepted)  # of 60
    assert sum(identity is not None for _, identity in named(strangers)) <= 1  # of 60


def test_the_body_ranks_the_right_person_first_at_another_camera(client):
    people = sorted(shared_data("ward").iterdir())[:30]

    def crops(person, camera):
        return sorted((person / camera).iterdir())

    enrol(client, {p.name: crops(p, "cam1") for p in people}, framing="crop", tracklet=True)
    right = 0
    for person, camera in product(people, ("cam2", "cam3")):
        best = identify(client, *crops(person, camera), framing="crop")["candidates"][0]
        assert list(best["channels"]) == ["body"]
        right += best["identity"] == person.name
    assert right >= 57  # of 60
