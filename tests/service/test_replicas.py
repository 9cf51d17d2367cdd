import signal
import threading
import time

import pytest

from app.store import epochs, log
from tests.servers import Postgres, Redis, eventually
from tests.service.site import Site, StagedIngest, ok, refused


def epoch_of(site):
    return site.get("/profiles")["built_at"]


def test_a_replica_follows_enrolments_renames_erasures_and_keys(tmp_path, crowd, database_url):
    one, two = (Site(tmp_path, database_url=database_url) for _ in range(2))
    with one, two:
        sample = crowd.sample(0)
        id = one.enrol("badge-17", sample)["id"]
        eventually(lambda: two.identify(sample)["id"] == id)
        ok(one.client.patch(f"/identities/{id}", json={"name": "Renamed"}))
        eventually(lambda: two.identify(sample)["name"] == "Renamed")
        ok(two.client.delete(f"/identities/{id}"))
        eventually(lambda: one.identify(sample)["reason"] == "empty_gallery")

        key = one.new_key("camera")
        with two.client_for(key["key"]) as camera:
            eventually(lambda: camera.get("/me").is_success)
            ok(one.client.delete(f"/keys/{key['id']}"))
            eventually(lambda: camera.get("/me").status_code == 401)


def test_replicas_and_restarts_share_one_epoch(tmp_path, crowd, database_url):
    sample = crowd.sample(3) | {"admit": False}
    one = crowd.enrol_in(Site(tmp_path, database_url=database_url))
    with one, Site(tmp_path, database_url=database_url) as two:
        built_at = one.post("/profiles/refresh")["built_at"]
        eventually(lambda: epoch_of(two) == built_at)
        score = one.identify(sample)["score"]
        assert two.identify(sample)["score"] == pytest.approx(score, abs=1e-4)
    with Site(tmp_path, database_url=database_url) as again:
        assert epoch_of(again) == built_at
        assert again.identify(sample)["score"] == pytest.approx(score, abs=1e-4)
    with Site(tmp_path, database_url=database_url, method="paper") as other:
        assert epoch_of(other) != built_at and other.get("/profiles")["method"] == "paper"


def test_an_erasure_replaces_the_stored_epoch(full_site):
    def stored():
        return full_site.run(full_site.service.database.read(epochs.newest))

    before = stored()
    ok(full_site.client.delete("/identities/id-1"))
    after = stored()
    assert after is None or after.id != before.id
    assert eventually(stored).position > before.position


def test_requests_are_answered_while_an_epoch_is_built(full_site, crowd, monkeypatch):
    gallery, building, may_finish = (
        full_site.service.mirror.gallery,
        threading.Event(),
        threading.Event(),
    )
    build = gallery.build_epoch
    monkeypatch.setattr(
        gallery, "build_epoch", lambda: building.set() or (may_finish.wait(), build())[1]
    )
    refresh = threading.Thread(target=full_site.post, args=["/profiles/refresh"])
    refresh.start()
    try:
        assert building.wait(30)
        assert full_site.identify(crowd.sample(1), admit=False)["identity"] == "badge-1"
    finally:
        may_finish.set()
        refresh.join()


def test_a_replica_that_fell_behind_the_pruned_log_reloads(tmp_path, crowd):
    with Site(tmp_path, log_length=2) as one, Site(tmp_path, poll_seconds=3_600) as asleep:
        ids = [one.enrol(f"badge-{n}", crowd.sample(n))["id"] for n in range(6)]
        ok(one.client.delete(f"/identities/{ids[0]}"))

        def reloaded():
            one.new_key("camera")
            return one.run(one.service.database.read(log.read_counter, "pruned")) > position

        position = asleep.service.mirror.position
        eventually(reloaded)
        asleep.run(asleep.service.mirror.catch_up())
        assert [asleep.identify(crowd.sample(n))["id"] for n in range(6)] == [None, *ids[1:]]
        assert "dprime_reloads_total 2.0" in asleep.client.get("/metrics").text


def test_redis_wakes_a_replica_and_losing_it_loses_nothing(tmp_path, crowd):
    def replica():
        return Site(tmp_path, ingest=StagedIngest(), redis_url=redis.url, poll_seconds=3_600)

    def is_woken():
        key = one.new_key("camera")
        time.sleep(0.05)
        return key["id"] in [known.id for known in two.service.mirror.keys.values()]

    with Redis(tmp_path) as redis, replica() as one, replica() as two:
        eventually(is_woken)
        redis.kill()
        id = one.enrol("badge-17", crowd.sample(0))["id"]
        redis.start()
        eventually(is_woken)
        assert two.identify(crowd.sample(0))["id"] == id


@pytest.fixture(scope="module")
def own_postgres():
    with Postgres() as server:
        yield server


@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_without_its_database_a_replica_says_so_and_then_heals(
    tmp_path, crowd, own_postgres, outage
):
    url = own_postgres.new_database()
    with Site(tmp_path, database_url=url, database_timeout=2, max_lag=3) as site:
        id = site.enrol("badge-17", crowd.sample(0))["id"]
        own_postgres.kill() if outage == "killed" else own_postgres.signal(signal.SIGSTOP)
        try:
            event_id = site.identify(crowd.sample(0))["event_id"]
            response = site.client.post("/keys", json={"name": "lobby", "role": "camera"})
            assert refused(response, 503)["code"] == "database_unavailable"
            assert response.headers["retry-after"]
            eventually(lambda: site.client.get("/readyz").status_code == 503)
            refused(site.client.post("/identify", json=crowd.sample(0)), 503)
            refused(site.client.get("/profiles"), 503)
            assert "dprime_ready 0.0" in site.client.get("/metrics").text
        finally:
            own_postgres.start() if outage == "killed" else own_postgres.signal(signal.SIGCONT)
        eventually(lambda: site.client.get("/readyz").is_success)
        assert site.identify(crowd.sample(0))["id"] == id
        assert site.get(f"/events/{event_id}")["identity_id"] == id
        assert site.enrol("badge-18", crowd.sample(1))["created"]
    own_postgres.drop_database(url)
