import re
import subprocess
import sys

from dprime_client.contract.results import Results
from tests.servers import ADMIN_KEY
from tests.service.site import Site, ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "ignored_auth",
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


def test_schemathesis_finds_no_fault(tmp_path, crowd, postgres_url):
    """On PostgreSQL, which is the stricter about text and numbers."""
    with crowd.enrol_in(Site(tmp_path, database_url=postgres_url, rate_limit=0)) as site:
        site.identify(crowd.sample(1))
        site.identify(crowd.doubtful(site, 2))
        options = {
            "--header": f"Authorization: Bearer {ADMIN_KEY}",
            "--checks": ",".join(CHECKS),
            "--phases": "examples,fuzzing",
            "--max-examples": "10",
            "--seed": "1",
            "--generation-database": "none",
            "--suppress-health-check": "all",
            "--exclude-path-regex": "/stream$",  # they never end
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json"]
        command += [part for option in options.items() for part in option]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"Tested: [34]\d", run.stdout), run.stdout
