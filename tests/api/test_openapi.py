import re
import subprocess
import sys

import pytest

from app.api.compreface import PREFIX
from dprime_client.contract.results import Results
from tests.servers import ADMIN_KEY
from tests.service.site import Site, ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_the_examples_work_as_they_stand(site):
    schemas = site.get("/openapi.json")["components"]["schemas"]

    def send(method, path, name):
        return ok(site.client.request(method, path, json=schemas[name]["examples"][0]))

    id = send("POST", "/enroll", "EnrollIn")["id"]
    assert send("POST", "/identify", "QueryIn")["results"][0]["id"] == id
    responses = send("POST", "/identify/batch", "BatchIn")["responses"]
    assert [item["results"][0]["id"] for item in responses] == [id, None]
    assert send("POST", "/calibration", "CalibrationIn")["added"] == 1
    assert send("PATCH", f"/identities/{id}", "EditIn")["consent"]
    assert send("POST", "/keys", "KeyIn")["key"]


def test_the_docs_page_loads_only_from_this_server(shared_site):
    page = shared_site.client.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert assets and "://" not in page
    assert all(shared_site.client.get(asset).is_success for asset in assets)


def test_identify_replies_have_exactly_the_documented_fields(full_site, crowd):
    reply = full_site.post("/identify", **crowd.sample(1))
    assert Results.model_validate(reply).model_dump(mode="json") == reply


@pytest.mark.parametrize(
    ("header", "left_out", "least"),
    [
        ("Authorization: Bearer", f"^{PREFIX}|/stream$|/wanted$", 30),  # These two wait for news.
        ("x-api-key:", f"^(?!{PREFIX})", 13),
    ],
    ids=["dprime", "compreface"],
)
def test_schemathesis_finds_no_fault(tmp_path, crowd, postgres_url, header, left_out, least):
    """On PostgreSQL, which is the stricter about text and numbers."""
    # CompreFace answers a missing key with 400.
    checks = [*CHECKS, "ignored_auth"] if "Bearer" in header else CHECKS
    with crowd.enrol_in(Site(tmp_path, database_url=postgres_url, rate_limit=0)) as site:
        site.identify(crowd.sample(1))
        site.identify(crowd.doubtful(site, 2))
        options = {
            "--header": f"{header} {ADMIN_KEY}",
            "--checks": ",".join(checks),
            "--phases": "examples,fuzzing",
            "--max-examples": "10",
            "--seed": "1",
            "--generation-database": "none",
            "--suppress-health-check": "all",
            "--exclude-path-regex": left_out,
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json"]
        command += [part for option in options.items() for part in option]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"Tested: (\d+)", run.stdout)[1]) >= least, run.stdout
