import base64
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

from models.sample import Box, Sighting
from tests.service.site import CHANNELS, Site, StagedIngest, ok, refused


def image(content):
    return {"image": base64.b64encode(content).decode()}


def test_an_empty_gallery_rejects_with_a_reason(site, crowd):
    result = site.identify(crowd.sample(0))
    assert (result["decision"], result["reason"]) == ("reject", "empty_gallery")
    assert (result["identity"], result["score"], result["candidates"]) == (None, None, [])


def test_with_a_floor_one_person_is_enough(tmp_path, crowd, database_url):
    with Site(tmp_path, database_url=database_url) as site:
        enrolled = site.enrol("badge-17", crowd.sample(0), name="Night shift")
        result, stranger = site.identify(crowd.sample(0)), site.identify(crowd.sample(1))
    assert (result["id"], result["identity"]) == (enrolled["id"], "badge-17")
    assert (result["name"], result["calibrated"]) == ("Night shift", True)
    assert result["score"] >= result["threshold"] and stranger["score"] < stranger["threshold"]
    assert result["candidates"][0]["exemplar_id"] == enrolled["exemplars"][0]
    assert (stranger["reason"], stranger["id"]) == ("unknown_person", None)


def test_the_same_sample_is_stored_once_even_when_sent_at_once(tmp_path, crowd, database_url):
    sample = crowd.sample(0)
    with Site(tmp_path, database_url=database_url) as site, ThreadPoolExecutor(6) as clients:
        replies = list(clients.map(lambda _: site.enrol("badge-17", sample, sample), range(6)))
        (person,) = site.get("/identities")["items"]
    assert person["counts"]["enrolled"] == sum(reply["created"] for reply in replies) == 1
    assert {reply["id"] for reply in replies} == {person["id"]}
    assert {skipped["reason"] for reply in replies for skipped in reply["skipped"]} == {"duplicate"}


def test_adding_a_sample_keeps_what_is_known(site, crowd):
    site.enrol("badge-17", crowd.sample(0), name="Night shift", metadata={"team": "ops"})
    reply = site.enrol("badge-17", crowd.sample(0), name=None, consent="Signed")
    person = site.get(f"/identities/{reply['id']}")
    assert (person["name"], person["metadata"]) == ("Night shift", {"team": "ops"})
    assert (person["consent"], len(person["exemplars"])) == ("Signed", 2)


def test_warnings_name_the_sample_and_the_look_alike(full_site, crowd):
    reply = full_site.enrol("badge-1", crowd.sample(1), crowd.sample(2))
    found = {(w["index"], w["code"], w["other_identity"]) for w in reply["warnings"]}
    assert found == {(1, "looks_like_other", "badge-2"), (1, "unlike_self", None)}


def test_a_wrong_sample_among_a_new_persons_is_flagged(site, crowd):
    reply = site.enrol("badge-17", crowd.sample(0), crowd.sample(1), crowd.sample(0))
    assert [(w["index"], w["code"]) for w in reply["warnings"]] == [(1, "unlike_self")]


@pytest.fixture
def staged(tmp_path, crowd):
    channels = CHANNELS | {"body": {"dim": 24, "supporting": True}}
    ingest = StagedIngest(channels)
    faceless = {"body": crowd.vectors(0)["body"]}
    ingest.scenes = {
        b"portrait": [crowd.sighting(0)],
        b"back": [Sighting(faceless, missing={"face": "no_face"})],
        b"walk": [Sighting(faceless, missing={"face": "no_face"}, seen=(0, 3))],
        b"group": [crowd.sighting(n, box=Box(n * 100, 0, 80, 200)) for n in range(2)],
        b"room": [],
        b"stamp": [crowd.sighting(0, box=Box(0, 0, 30, 40))],
    }
    with Site(tmp_path, ingest=ingest) as site:
        yield site


def test_each_refused_picture_gets_its_reason(staged):
    files = [b"back", b"portrait", b"group", b"room", b"junk"]
    reply = staged.enrol("badge-17", *map(image, files))
    reasons = {skipped["index"]: skipped["reason"] for skipped in reply["skipped"]}
    assert reasons == {0: "no_face", 2: "several_people", 3: "no_person", 4: "unsupported_image"}
    assert len(reply["exemplars"]) == 1


@pytest.mark.parametrize(
    ("files", "code"),
    [([b"back"], "no_face"), ([b"walk"], "no_face"), ([b"back", b"junk"], "no_usable_sample")],
)
def test_with_no_usable_sample_nothing_is_created(staged, files, code):
    body = {"identity": "badge-17", "samples": [image(file) for file in files]}
    problem = refused(staged.client.post("/enroll", json=body), 422)
    assert (problem["code"], len(problem["skipped"])) == (code, len(files))
    assert staged.get("/identities")["total"] == 0


def test_a_bystander_is_a_warning_unless_they_are_to_count(staged, crowd):
    main, small = Box(0, 0, 200, 200), Box(300, 0, 60, 60)
    subject = crowd.sighting(0, box=main, face_box=main, crop=b"subject")
    blurred = Sighting({}, box=Box(400, 0, 15, 15), missing={"face": "poor_face"}, bystander=True)
    passer_by = crowd.sighting(1, box=small, face_box=small, bystander=True)
    scenes = staged.service.ingest.scenes
    scenes |= {b"busy": [subject, passer_by, blurred], b"calm": [subject, blurred]}

    reply = staged.enrol("badge-17", image(b"calm") | {"bystanders": True}, image(b"busy"))
    assert [(w["index"], w["code"]) for w in reply["warnings"]] == [(1, "other_faces")]
    calm, busy = reply["used"]
    assert (calm["other_faces"], busy["other_faces"]) == ([], [asdict(small)])
    assert (busy["face_box"], base64.b64decode(busy["crop"])) == (asdict(main), b"subject")

    body = {"identity": "badge-18", "samples": [image(b"busy") | {"bystanders": True}]}
    problem = refused(staged.client.post("/enroll", json=body), 422)
    assert [choice["box"] for choice in problem["choices"]] == [asdict(main), asdict(small)]


def test_only_those_with_a_usable_face_are_choices_each_by_a_box_of_their_own(staged, crowd):
    wide, apart = Box(0, 0, 300, 400), Box(400, 0, 100, 400)
    faces = [Box(x, 10, 50, 50) for x in (20, 420, 200)]
    staged.service.ingest.scenes[b"party"] = [
        crowd.sighting(0, box=wide, face_box=faces[0]),
        crowd.sighting(1, box=apart, face_box=faces[1]),
        Sighting({"body": crowd.vectors(2)["body"]}, box=Box(600, 0, 90, 300)),
        crowd.sighting(3, box=faces[2], face_box=faces[2], flaws={"face": "covered_face"}),
    ]
    body = {"identity": "badge-17", "samples": [image(b"party")]}
    problem = refused(staged.client.post("/enroll", json=body), 422)
    assert len(problem["boxes"]) == 4
    assert [choice["box"] for choice in problem["choices"]] == [asdict(faces[0]), asdict(apart)]


def test_a_tiny_photo_is_stored_with_a_warning(staged):
    reply = staged.enrol("badge-17", image(b"portrait"), image(b"stamp"))
    assert len(reply["exemplars"]) == 2
    assert [(w["index"], w["code"]) for w in reply["warnings"]] == [(1, "too_small")]


def test_a_walk_without_a_face_may_be_added_to_someone_who_has_one(staged):
    staged.enrol("badge-17", image(b"portrait"))
    assert len(staged.enrol("badge-17", image(b"walk"))["exemplars"]) == 1


def test_a_photo_enrolled_again_gains_the_channels_that_it_lacked(staged, crowd):
    scenes = staged.service.ingest.scenes
    scenes[b"photo"] = [Sighting({"face": crowd.vectors(0)["face"]})]
    id = staged.enrol("badge-17", image(b"photo"))["id"]
    scenes[b"photo"] = [crowd.sighting(0)]
    staged.enrol("badge-17", image(b"photo"))
    assert [e["channels"] for e in staged.get(f"/identities/{id}")["exemplars"]] == [
        ["body", "face"]
    ]


def test_options_reach_ingest_from_json_and_from_a_form(staged):
    frames = [image(b"portrait")["image"]] * 2
    options = {"framing": "crop", "modality": "infrared"}
    box = {"x": 1, "y": 2, "width": 3.2, "height": 4}
    staged.identify({"frames": frames, "silhouettes": frames[:1], "box": box, **options})
    parts = [("file", b"portrait"), ("file", b"portrait"), ("silhouettes", b"portrait")]
    ok(staged.client.post("/identify", files=parts, data={"box": "1,2,3,4", **options}))
    from_json, from_form = staged.service.ingest.samples
    assert from_json == from_form
    assert (len(from_json.frames), len(from_json.silhouettes)) == (2, 1)
    assert (from_json.box, from_json.framing) == (Box(1, 2, 3, 4), "crop")
    assert from_json.modality == "infrared"


def test_files_are_samples_unless_they_are_called_a_tracklet(staged):
    files = [("file", b"portrait"), ("file", b"back")]
    ok(staged.client.post("/enroll", files=files, data={"identity": "a"}))
    ok(staged.client.post("/enroll", files=files, data={"identity": "b", "tracklet": "true"}))
    assert [len(sample.frames) for sample in staged.service.ingest.samples] == [1, 1, 2]
