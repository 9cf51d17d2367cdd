"""A program written against a release keeps working.

Each folder here holds one release's interface. Never change those files. A release adds a folder.
"""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.release.losses import OpenApi, lost_calls
from tests.servers import ROOT

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/openapi.json"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def frozen(release, name):
    return json.loads((release / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def surface(wheel):
    command = [sys.executable, "-P", HERE / "surface.py"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(wheel)}))


def test_the_wheel_needs_nothing_from_the_checkout(wheel, surface):
    files = [Path(file) for file in surface["files"]]
    assert wheel / "app/gallery/gallery.py" in files
    strays = [f for f in files if f.is_relative_to(ROOT) and "site-packages" not in f.parts]
    assert strays == [HERE / "surface.py"]


@every_release
def test_commands_settings_and_functions_take_what_they_took(surface, release):
    assert list(lost_calls(frozen(release, "calls"), surface["calls"])) == []


@every_release
def test_the_public_modules_keep_their_names(surface, release):
    assert set(frozen(release, "names")) - set(surface["names"]) == set()


@every_release
def test_the_routes_keep_their_fields(site, release):
    assert list(OpenApi(frozen(release, "openapi"), site.get("/openapi.json")).losses()) == []


def metrics_of(site, crowd):
    site.identify(crowd.sample(1))
    return {
        f"{family.type} {sample.name}{{{','.join(sorted(sample.labels))}}}"
        for family in text_string_to_metric_families(site.client.get("/metrics").text)
        for sample in family.samples
        if sample.name.startswith("dprime_") and not sample.name.endswith("_created")
    }


@every_release
def test_the_metrics_keep_their_names_and_labels(full_site, crowd, release):
    assert set(frozen(release, "metrics")) - metrics_of(full_site, crowd) == set()


def schema(document, name):
    return document["components"]["schemas"][name]


def field(document, name, member):
    return schema(document, name)["properties"][member]


@pytest.mark.parametrize(
    ("damage", "loss"),
    [
        (lambda d: d["paths"].pop("/me"), "GET /me is gone"),
        (lambda d: d["paths"]["/identify"]["post"]["x-roles"].remove("camera"), "fewer roles"),
        (lambda d: d["paths"]["/events"]["get"]["parameters"].pop(0), "query.limit is gone"),
        (lambda d: schema(d, "ChannelMatch")["properties"].pop("weight"), "weight is gone"),
        (lambda d: schema(d, "Result")["required"].remove("note"), "note may now be absent"),
        (lambda d: schema(d, "EnrollIn")["required"].append("name"), "name is now needed"),
        (lambda d: field(d, "Result", "event_id").update(type="integer"), "another type"),
        (lambda d: field(d, "QueryIn", "top_k").update(maximum=10), "tighter maximum"),
        (lambda d: field(d, "QueryIn", "admit").update(default=False), "another default"),
        (lambda d: field(d, "KeyIn", "role")["enum"].remove("monitor"), "lacks ['monitor']"),
    ],
)
def test_a_loss_in_the_routes_would_be_seen(damage, loss):
    old = frozen(RELEASES[0], "openapi")
    damage(new := copy.deepcopy(old))
    assert any(loss in found for found in OpenApi(old, new).losses())


@pytest.mark.parametrize(
    ("damage", "loss"),
    [
        (lambda c: c.pop("dprime keys revoke"), "revoke is gone"),
        (lambda c: c["dprime serve"].pop(0), "--host is gone"),
        (lambda c: c["dprime serve"][1].update(default="80"), "--port has another default"),
        (lambda c: c["dprime keys create"][1]["choices"].pop(), "--role has fewer choices"),
        (lambda c: c["models.sample.Box"].reverse(), "has moved"),
        (lambda c: c["models.sample.unit"].extend(c["models.sample.Box"][1:2]), "now needs"),
    ],
)
def test_a_loss_in_a_command_or_function_would_be_seen(damage, loss):
    old = frozen(RELEASES[0], "calls")
    damage(new := copy.deepcopy(old))
    assert any(loss in found for found in lost_calls(old, new))
