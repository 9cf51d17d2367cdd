"""Each route of the OpenAPI document has a method, which works against the real service."""

import inspect
import io
import re
import typing
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import pytest

from app.api.compreface import PREFIX
from dprime_client import Applicant, ById, Client, NotFound, Query, Unauthorized
from dprime_client.contract.cameras import CameraReport
from dprime_client.contract.previews import Preview
from dprime_client.session import Session
from tests.servers import ADMIN_KEY, eventually
from tests.service.watching import jpeg, report

METHODS = {
    "POST /enroll": "enroll",
    "POST /identify": "identify",
    "POST /identify/batch": "identify_batch",
    "GET /identities": "identities.list",
    "PATCH /identities/{id}": "identities.edit",
    "GET /reviews": "reviews.list",
    "GET /admissions": "admissions.list",
    "DELETE /admissions": "admissions.undo",
    "POST /calibration": "calibration.add",
    "GET /visits": "visits.list",
    "GET /visits/counts": "visits.counts",
    "GET /visits/stream": "visits.stream",
    "GET /events": "events.list",
    "GET /events/export": "events.export",
    "GET /events/stream": "events.stream",
    "POST /keys": "keys.create",
    "POST /identities/{id}/exemplars": "identities.add_samples",
    "POST /identities/{id}/merge": "identities.merge",
    "GET /report": "report.get",
    "POST /imports/preview": "imports.preview",
    "POST /imports/zip": "imports.list_zip",
}
"""Those of the routes that have options."""
FROM_SAMPLES = {"image", "frames", "silhouettes", "embeddings", "tracklet", "queries", "people"}
FROM_ARGUMENTS = {
    "POST /cameras/reports": {"cameras"},
    "POST /identities/{id}/merge": {"other_id"},
    "GET /identities/{id}/merge": {"other_id"},
    "POST /reviews/{id}": {"verdict", "identity", "identity_id"},
    "POST /visits/{id}/verdict": {"verdict", "identity", "identity_id"},
    "POST /previews": {"cameras"},
    "POST /cameras/wanted": {"cameras"},
    "POST /cameras/previews": set(Preview.model_fields),
}
"""Fields that a method works out from what it is given."""


def routes_of(site):
    """The names of each route's query parameters and JSON fields."""
    document = site.get("/openapi.json")
    routes = {}
    for path, operations in document["paths"].items():
        for method, operation in () if path.startswith(PREFIX) else operations.items():
            names = {p["name"] for p in operation.get("parameters", []) if p["in"] == "query"}
            if body := operation.get("requestBody"):
                model = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
                names |= document["components"]["schemas"][model]["properties"].keys()
            routes[f"{method.upper()} {path}"] = names
    return routes


def keywords_of(method):
    names = set()
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names |= typing.get_args(parameter.annotation)[0].__annotations__.keys()
        else:
            names.add(name)
    return names


def route_of(request, routes):
    """A fixed path wins over one with an id, as `/visits/stream` does."""
    line = f"{request.method} {request.path}"
    fits = [route for route in routes if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), line)]
    return min(fits, key=lambda route: route.count("{"))


def test_every_option_of_every_route_can_be_given(site):
    lacking = {}
    with Client(site.url) as client:
        paging = keywords_of(client.visits.list().page)
        for route, names in routes_of(site).items():
            own = keywords_of(attrgetter(METHODS[route])(client)) if route in METHODS else set()
            lacking[route] = names - own - paging - FROM_SAMPLES - FROM_ARGUMENTS.get(route, set())
    assert {route: names for route, names in lacking.items() if names} == {}


def test_every_route_has_a_method(connect, studio, crowd, tmp_path, monkeypatch):
    sent, build = [], Session._build
    monkeypatch.setattr(Session, "_build", lambda s, r: sent.append(r) or build(s, r))
    dprime = connect(studio.url, ADMIN_KEY)
    tours = (the_service, people, sightings, verdicts, strangers, previews, cameras, files, keys)
    for tour in tours:
        tour(dprime, studio, crowd, tmp_path)
    routes = routes_of(studio)
    assert {route_of(request, routes) for request in sent} == routes.keys()


def the_service(dprime, *_):
    assert (dprime.health().status, dprime.ready().status) == ("ok", "ok")
    assert dprime.me().role == "admin" and "dprime_" in dprime.metrics()
    assert dprime.profiles.get().channels.keys() == dprime.profiles.refresh().channels.keys()
    assert dprime.outputs.list() == []


def people(dprime, studio, crowd, folder):
    photo = studio.photo(folder / "badge.jpg", 100, thumbnail=b"a JPEG")
    until = datetime(2090, 1, 1, tzinfo=UTC)
    first = dprime.enroll("R&D/1", photo, name="Night porter", consent="Form 7", expires_at=until)
    twin, failed = dprime.enroll_batch(
        [Applicant("twin", crowd.vectors(100)), Applicant("nobody", {"face": [1.0]})]
    )
    assert first.created and twin.created and failed.error.code == "wrong_dimension"
    assert dprime.exemplars.thumbnail(first.exemplars[0]) == b"a JPEG"
    assert [person.identity for person in dprime.identities.list("porter")] == ["R&D/1"]

    edited = dprime.identities.edit("R&D/1", consent=None, metadata={"floor": 2})
    assert (edited.name, edited.consent, edited.metadata) == ("Night porter", None, {"floor": 2})
    assert dprime.identities.add_samples("R&D/1", photo).skipped[0].reason == "duplicate"
    assert dprime.identities.preview_merge("R&D/1", duplicate="twin").expires_at == until
    assert len(dprime.identities.merge("R&D/1", duplicate=ById(twin.id)).exemplars) == 2
    dprime.exemplars.remove(twin.exemplars[0])
    assert dprime.identities.get(ById(first.id)).expires_at == until
    assert len(dprime.identities.export("R&D/1").exemplars[0].embeddings["face"]) == 32
    dprime.identities.erase("R&D/1")
    with pytest.raises(NotFound):
        dprime.identities.get("R&D/1")


def sightings(dprime, studio, crowd, folder):
    photo = studio.photo(folder / "a.jpg", 7, thumbnail=b"at the door")
    with dprime.visits.stream(camera="door") as visits, dprime.events.stream() as events:
        [result] = dprime.identify(photo, camera="door", track_id=1)
        assert result.identity == next(visits).data.identity == "badge-7"
        assert next(events).id == result.event_id
    assert dprime.visits.get(result.visit.id).identity == "badge-7"
    assert [visit.id for visit in dprime.visits.list(identity="badge-7")] == [result.visit.id]
    assert dprime.events.get(result.event_id).camera == "door"
    assert dprime.events.list(camera="door").page().total == 1
    dprime.events.export(file := io.BytesIO(), camera="door")
    assert len(file.getvalue().splitlines()) == 2

    assert dprime.visits.thumbnail(result.visit.id) == b"at the door"
    ruling = dprime.visits.reassign(result.visit.id, "badge-8")
    assert dprime.visits.get(result.visit.id).verdict_id == ruling.id
    dprime.verdicts.undo(ruling.id)
    since = result.visit.started_at - timedelta(seconds=1)
    [hour] = dprime.visits.counts(since=since, until=since + timedelta(hours=1), q="badge-7")
    assert (hour.accepted, hour.rejected) == (1, 0)
    assert [camera.camera for camera in dprime.report.get().cameras] == ["door"]

    queries = [crowd.vectors(8), Query(crowd.vectors(200), top_k=2), b"not a picture"]
    member, stranger, failed = dprime.identify_batch(queries, top_k=1, admit=False)
    assert [len(each.results[0].candidates) for each in (member, stranger)] == [1, 2]
    assert stranger.results[0].decision == "reject" and failed.error.code == "unsupported_image"


def verdicts(dprime, studio, crowd, _):
    def doubtful(person):
        return dprime.identify(crowd.doubtful(studio, person)["embeddings"])[0]

    dprime.profiles.refresh()  # or an epoch that is still due could move the doubtful band
    results = [doubtful(person) for person in (1, 2, 3, 4)]
    one, two, three, four = ids = [result.admission.review_id for result in results]
    assert {review.id for review in dprime.reviews.list()} >= set(ids)
    with pytest.raises(NotFound, match="thumbnail"):
        dprime.reviews.thumbnail(four)
    rulings = [
        dprime.reviews.confirm(one),
        dprime.reviews.reassign(two, "badge-20"),
        dprime.reviews.deny(three),
        dprime.events.deny(results[3].event_id),
    ]
    assert [ruling.verdict for ruling in rulings] == ["confirm", "reassign", "deny", "deny"]

    eventually(lambda: dprime.identify(crowd.vectors(9))[0].admission.admitted)
    learnt = [each.id for each in dprime.admissions.list(identity="badge-9")]
    assert dprime.admissions.undo(identity="badge-9").removed == learnt != []


def strangers(dprime, studio, crowd, _):
    dprime.calibration.add([crowd.vectors(n) for n in range(300, 303)])
    dprime.calibration.remove(next(iter(dprime.calibration.list())).id)
    assert dprime.calibration.get().total == 2
    dprime.calibration.clear()
    assert list(dprime.calibration.list()) == []


def cameras(dprime, *_):
    dprime.cameras.report([CameraReport(name="..", state="live")])
    assert [(camera.name, camera.state) for camera in dprime.cameras.list()] == [("..", "live")]
    dprime.cameras.forget("..")
    assert dprime.cameras.list() == []


def previews(dprime, studio, *_):
    report(studio, name="door")
    frame = Preview(camera="door", captured_at=datetime.now(UTC), jpeg=jpeg())
    with Client(studio.url, ADMIN_KEY) as operator, ThreadPoolExecutor() as threads:
        shown = threads.submit(operator.cameras.previews, "door")
        assert dprime.cameras.wanted("door", "yard") == ["door"]
        dprime.cameras.show(frame)
        assert shown.result() == [frame]
    dprime.cameras.forget("door")


def files(dprime, *_):
    dprime.backup.download(archive := io.BytesIO())
    assert "manifest.json" in zipfile.ZipFile(archive).namelist()
    members = dprime.imports.list_zip(archive.getvalue()[-4096:], len(archive.getvalue()))
    assert "manifest.json" in [member.name for member in members]
    plan = dprime.imports.preview(["photos/0017.jpg"], {"staff.csv": b"id,name\n17,Night porter"})
    assert [person.facts for person in plan.people] == [{"name": "Night porter"}]


def keys(dprime, studio, *_):
    key = dprime.keys.create("gate", "device", camera="gate")
    assert [(each.id, each.camera) for each in dprime.keys.list()] == [(key.id, "gate")]
    dprime.keys.revoke(key.id)
    with Client(studio.url, key.key) as gate, pytest.raises(Unauthorized):
        gate.me()
