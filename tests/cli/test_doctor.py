import sqlite3
from contextlib import closing
from pathlib import Path

from tests.cli.terminal import dump
from tests.servers import Redis, write_pool
from tests.service.site import Site


def examine(dprime, *options, code):
    findings = dprime("doctor", "--json", *options, code=code).json
    return {(each["subject"], each["status"]): each["detail"] for each in findings}


def test_a_healthy_site_has_no_problems(dprime, site, crowd):
    site.enrol("badge-1", crowd.sample(1))
    dprime.connect(site)
    dprime.set(data=site.settings.data, pool=site.settings.pool)
    found = examine(dprime, code=0)
    assert "1 person, 1 exemplar" in found["database", "ok"]
    assert {("face", "ok"), ("service", "ok"), ("key", "ok"), ("gallery", "ok")} <= found.keys()
    assert "No problems found" in dprime("doctor").out

    dprime.set(key="wrong")
    assert "unknown or revoked" in examine(dprime, code=1)["key", "problem"]


def test_finds_each_fault_of_a_stopped_site_and_changes_nothing(dprime, crowd, tmp_path):
    with Site(tmp_path) as site:
        site.enrol("badge-1", crowd.sample(1))
    data, before = site.settings.data, dump(site.settings.data)
    (data / "dprime.db").chmod(0o644)
    dprime.set(data=data, pool=write_pool(tmp_path, face={"dim": 32, "model": "b"}), methd="paper")
    found = examine(dprime, code=1)
    assert "dprime reembed" in found["face", "problem"]
    assert "the pool does not" in found["body", "warning"]
    assert "Did you mean DPRIME_METHOD" in found["settings", "warning"]
    assert "chmod 600" in found["disk", "warning"]
    assert "dprime serve" in found["service", "problem"]
    assert dump(data) == before

    with closing(sqlite3.connect(data / "dprime.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'later'")
    assert "newer dprime" in examine(dprime, code=1)["database", "problem"]
    (data / "dprime.db").write_bytes(b"?" * 4096)
    assert "not a database" in examine(dprime, code=1)["database", "problem"]
    (data / "dprime.db").write_bytes(b"")
    assert "is empty" in examine(dprime, code=1)["database", "problem"]
    assert (data / "dprime.db").stat().st_size == 0


def test_bad_settings_and_pool_files_are_findings(dprime):
    assert "no.toml" in examine(dprime, "--pool", "no.toml", code=1)["models", "problem"]
    assert not list(Path().iterdir())
    dprime.set(target_fpir="1%")
    assert "DPRIME_TARGET_FPIR" in examine(dprime, code=1)["settings", "problem"]


def test_checks_postgresql_and_redis_without_showing_passwords(dprime, postgres_url, tmp_path):
    with Redis(tmp_path) as redis:
        dprime.set(database_url=postgres_url.replace("@", ":s3cret@"), redis_url=redis.url)
        found = examine(dprime, "--no-models", code=1)
    assert {("database", "ok"), ("redis", "ok")} <= found.keys()
    assert "s3cret" not in str(found)
    assert ("redis", "problem") in examine(dprime, "--no-models", code=1)
