"""`enroll`, `identify` and `calibrate`."""

from pathlib import Path

import numpy as np
import pytest

from app.evaluation.pack import Pack
from app.words import plain
from models.sample import Box
from tests.cli.terminal import Studio


def test_enrols_with_facts_and_says_what_it_skipped(dprime, studio):
    photos = [studio.photo(f"ada/{n}.jpg", 1) for n in range(2)]
    Path("ada/notes.txt").write_text("not a photo")
    facts = ["--name", "A", "--consent", "form 7", "--expires", "2999-12-31"]
    run = dprime("enroll", "badge-1", "ada", *facts, "--metadata", '{"team": "ops"}')
    assert "Enrolled badge-1: 2 samples stored, 1 skipped." in run.out
    assert "notes.txt (unsupported_image)" in run.out
    stored = studio.people()["badge-1"]
    assert (stored["name"], stored["consent"], stored["metadata"]) == (
        "A",
        "form 7",
        {"team": "ops"},
    )
    assert stored["expires_at"].startswith("2999-12-31T00:00")

    again = dprime("enroll", "badge-1", *photos, "--json").json
    assert (again["id"], again["stored"], again["already_stored"]) == (stored["id"], 0, 2)


def test_a_group_photo_is_refused_with_boxes_that_can_be_given_back(dprime, studio):
    group = studio.photo("group.jpg", 1, 2, box=Box(1, 2, 30, 40))
    assert "1,2,30,40" in dprime("enroll", "badge-1", group, code=1).out
    assert not studio.people()
    dprime("enroll", "badge-1", studio.photo("one.jpg", 1), "--box", "1,2,30,40")
    assert studio.ingest.samples[-1].box == Box(1, 2, 30, 40)


def test_a_tracklets_frames_are_one_sample_in_natural_order(dprime, studio):
    frames = [studio.photo(f"walk/{n}.png", 1) for n in (2, 9, 10)]
    dprime("enroll", "badge-1", "walk", "--tracklet", "--modality", "infrared")
    (sample,) = studio.ingest.samples
    assert sample.frames == tuple(frame.read_bytes() for frame in frames)
    assert sample.modality == "infrared"


def test_identifies_each_file_and_fails_only_for_one_it_cannot_read(dprime, studio):
    dprime("enroll", "badge-1", studio.photo("a.jpg", 1), "--name", "A")
    files = [studio.photo("member.jpg", 1), studio.photo("stranger.jpg", 2), studio.photo("no.jpg")]
    _, member, stranger, nobody = dprime("identify", *files).out.splitlines()
    assert member.split()[:4] == ["member.jpg", "accept", "badge-1", "A"]
    assert "reject" in stranger and "badge-1" not in stranger
    assert "nobody found" in nobody

    Path("broken.jpg").write_text("?")
    broken, fine = dprime("identify", "broken.jpg", "member.jpg", "--json", code=1).json
    assert broken["error"]["code"] == "unsupported_image"
    assert fine["results"][0]["identity"] == "badge-1"


def test_trying_a_photo_changes_the_gallery_only_when_asked(dprime, crowd, tmp_path):
    with crowd.enrol_in(Studio(tmp_path, crowd, admission="score")) as site:
        dprime.connect(site)
        photo = site.photo("a.jpg", 1)
        admitted = [
            dprime("identify", photo, "--json", *more).json[0]["results"][0]["admission"][
                "admitted"
            ]
            for more in ([], ["--admit"])
        ]
    assert admitted == [False, True]


@pytest.mark.parametrize("name", ["[red]a[/red]", "[/]", ":smile:", "a/b\\c %41+", "山田", "{x}"])
def test_names_are_printed_as_they_are(dprime, studio, name):
    photo = studio.photo("a.jpg", 1)
    assert f"Enrolled {name}:" in dprime("enroll", name, photo, "--name", name).out
    assert dprime("identify", photo).out.count(name) == 2


def test_escapes_in_a_files_name_do_not_reach_the_terminal(dprime, studio):
    run = dprime("identify", studio.photo("a\x1b[2J\u202e.jpg", 1))
    assert r"a\x1b[2J\u202e.jpg" in run.out
    assert plain("a\nb\udcff é") == r"a\nb\udcff é"


def test_calibrates_from_photos_and_from_a_packs_strangers(dprime, crowd, tmp_path):
    rows = [crowd.vectors(person) for person in (1, 1, 300, 301)]
    vectors = {name: np.stack([row[name] for row in rows]) for name in rows[0]}
    splits = np.array(["gallery", "query", "query", "query"])
    Pack(np.array(list("aabc")), splits, vectors).save(Path("pack.npz"))
    with crowd.enrol_in(Studio(tmp_path, crowd)) as site:
        dprime.connect(site)
        for person in range(100, 140):
            site.photo(f"visitors/day-{person % 2}/{person}.jpg", person)
        done = dprime("calibrate", "visitors", "pack.npz", "--json").json
        assert (done["stored"], done["total"]) == (42, 42)
        assert f"Threshold: {site.get('/profiles')['threshold']:.3f}" in dprime("calibrate").out

        run = dprime("calibrate", site.photo("member.jpg", 1), "--clear")
        assert "looks_like_other" in run.out and "badge-1" in run.out
        assert site.get("/calibration")["total"] == 1


def test_lists_and_removes_a_member_among_the_non_members(dprime, crowd, full_site):
    dprime.connect(full_site)
    samples = [crowd.sample(person) for person in (1, 100, 101)]
    member, *_ = full_site.post("/calibration", samples=samples)["samples"]
    assert [member, "badge-1"] in [
        line.split()[:2] for line in dprime("calibrate", "--list").out.splitlines()
    ]
    assert [each["id"] for each in dprime("calibrate", "--list", "--json").json["matches"]] == [
        member
    ]
    assert "No sample matches" in dprime("calibrate", "--remove", member, "--list").out
    for wrong in (member, "", ".", "..", "a/b"):
        assert "sample" in dprime("calibrate", "--remove", wrong, code=1).err
    assert full_site.get("/calibration")["total"] == 2


def test_identify_takes_a_stricter_rate_only(dprime, studio):
    dprime("enroll", "badge-1", studio.photo("ada.jpg", 1))
    command = ("identify", studio.photo("door.jpg", 1))
    usual, strict = (
        dprime(*command, "--json", *more).json[0]["results"][0]["threshold"]
        for more in ((), ("--target-fpir", "1e-4"))
    )
    assert strict > usual
    assert "at most the service's 0.01" in dprime(*command, "--target-fpir", 0.5, code=1).out
