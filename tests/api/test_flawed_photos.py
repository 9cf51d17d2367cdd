"""Covered and tiny faces at enrolment, from pixels to decision over HTTP, with the test pool."""

import base64

import numpy as np
import PIL.Image
import pytest

from models.detectors.faces import FaceFinder
from models.detectors.yunet import YuNet
from tests.covers import covered
from tests.servers import Dprime
from tests.service.site import ok, refused
from tests.shared import shared_data
from tests.workers.builders import encode, figure, photo, scene


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    models = shared_data("models")
    with Dprime(tmp_path_factory.mktemp("site"), models / "pool.toml", model_dir=models) as server:
        yield server.client


@pytest.fixture(scope="module")
def masked():
    finder = FaceFinder(YuNet(shared_data("models")))

    def wear(picture):
        image = np.asarray(picture)
        (face,) = finder.find(image, share=0.05)
        return PIL.Image.fromarray(
            covered(image, face.landmarks, "surgical", np.random.default_rng(0))
        )

    return wear


def portrait(person, number=1):
    return scene((160, 180), (photo(person, number), 34, 30))


def sample(picture, **fields):
    return {"image": base64.b64encode(encode(picture)).decode(), **fields}


def enrol(client, identity, *samples):
    return client.post("/enroll", json={"identity": identity, "samples": samples})


def warnings(response):
    return [warning["code"] for warning in ok(response)["warnings"]]


def test_a_masked_photo_is_refused_and_its_wearer_matches_a_bare_one(client, masked):
    for person in range(1, 6):
        problem = refused(enrol(client, f"orl-{person}", sample(masked(portrait(person)))), 422)
        assert problem["code"] == "covered_face"
        assert warnings(enrol(client, f"orl-{person}", sample(portrait(person)))) == []

    def named(person, number=6):
        query = sample(masked(portrait(person, number)), admit=False)
        return ok(client.post("/identify", json=query))["results"][0]["identity"]

    right = [named(p, n) == f"orl-{p}" for p in range(1, 6) for n in range(2, 11)]
    assert np.mean(right) > 0.6
    assert [named(person) for person in range(21, 41)] == [None] * 20


def test_a_body_is_enrolled_without_its_covered_face(client, masked):
    doll = figure(6, (200, 30, 30))
    reply = enrol(client, "orl-6", sample(masked(doll)))
    assert warnings(reply) == ["covered_face"]
    (exemplar,) = ok(client.get(f"/identities/{reply.json()['id']}"))["exemplars"]
    assert set(exemplar["quality"]) == {"body"}


def test_a_stated_quality_overrules_the_refusal(client, masked):
    reply = enrol(client, "orl-7", sample(masked(portrait(7)), quality={"face": 0.4}))
    assert warnings(reply) == ["covered_face"] and len(reply.json()["exemplars"]) == 1


def test_a_tiny_face_on_a_whole_person_is_enrolled_with_a_warning(client):
    doll = figure(8, (30, 30, 200))
    assert warnings(enrol(client, "orl-8", sample(doll.resize((72, 324))))) == ["too_small"]
    assert "too_small" not in warnings(enrol(client, "orl-8", sample(doll)))
