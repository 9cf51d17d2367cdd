"""One site for the whole file. benchmarks/replicas.py measures how soon a write shows."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest
import redis

from tests.cluster.load import PEOPLE, Load
from tests.cluster.parts import Cluster, enrol, made_up, nearest, photo, readiness
from tests.servers import eventually

STALL_ONE_COMMIT = """
CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(1.5); RETURN NULL; END'
    LANGUAGE plpgsql;
CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON identities DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION stall();
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), max_lag=5) as cluster:
        for person in PEOPLE:
            enrol(cluster.replicas[0], f"orl-{person}", photo(person, 1), photo(person, 2))
        yield cluster


@pytest.fixture
def cluster(running):
    wait_until_healthy(running)
    eventually(lambda: nearest(running.replicas[1], photo(3, 1)) == "orl-3")
    return running


def wait_until_healthy(cluster):
    eventually(lambda: all(readiness(replica) == "ready" for replica in cluster.replicas), 60)


def assert_nothing_lost(cluster, load):
    assert load.enrolled and load.erased
    for replica in cluster.replicas:
        # The log is applied in order, so whoever has this write has all the earlier ones.
        marker = made_up(replica.port)
        last = enrol(replica, f"marker-{replica.port}", marker)
        for identity, sample in load.enrolled.items():
            assert nearest(replica, sample) == identity
        for identity, sample in load.erased.items():
            assert nearest(replica, sample) != identity
        for id, exemplar_id in load.photos_enrolled:
            exemplars = replica.client.get(f"/identities/{id}").json()["exemplars"]
            assert exemplar_id in {exemplar["id"] for exemplar in exemplars}
        replica.client.delete(f"/identities/{last['id']}").raise_for_status()


def test_a_photo_enrolled_on_one_replica_matches_on_the_other_until_it_is_erased(cluster):
    one, two = cluster.replicas
    id = enrol(one, "orl-4", photo(4, 1), photo(4, 2))["id"]
    eventually(lambda: nearest(two, photo(4, 3)) == "orl-4")
    assert two.client.post("/identify", json=photo(4, 3)).json()["results"][0]["id"] == id
    two.client.delete(f"/identities/{id}").raise_for_status()
    eventually(lambda: nearest(one, photo(4, 3)) != "orl-4")


def test_a_slow_commit_is_not_missed_because_of_a_later_write(cluster):
    one, two = cluster.replicas
    doomed = enrol(two, "doomed", made_up(1))["id"]
    stalled = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    with psycopg.connect(cluster.database_url, autocommit=True) as database:
        database.execute(STALL_ONE_COMMIT)
        with ThreadPoolExecutor() as threads:
            slow = threads.submit(enrol, one, "slow", made_up(2))
            eventually(lambda: slow.done() or database.execute(stalled).fetchone())
            two.client.delete(f"/identities/{doomed}").raise_for_status()
            slow.result()
        database.execute("DROP FUNCTION stall CASCADE")
    eventually(lambda: all(nearest(replica, made_up(2)) == "slow" for replica in (one, two)))
    eventually(lambda: all(nearest(replica, made_up(1)) != "doomed" for replica in (one, two)))


def test_only_the_worker_loads_models(cluster):
    def libraries(program):
        paths = " ".join(area.path for area in psutil.Process(program.process.pid).memory_maps())
        return {name for name in ("libtorch", "onnxruntime", "dlib") if name in paths}

    assert "onnxruntime" in libraries(cluster.worker)
    for replica in cluster.replicas:
        assert not libraries(replica)
        assert not psutil.Process(replica.process.pid).children()


def test_killing_the_worker(cluster):
    def worker_check():
        command = [sys.executable, "-m", "app.cli", "worker", "--check"]
        return subprocess.run(command, capture_output=True, **cluster.worker.options()).returncode

    with Load(cluster.replicas) as load:
        load.wait_until_served()
        cluster.worker.kill()
        load.wait_until_refused("no_worker")
        load.wait_until_served(clients=["write"])
        eventually(lambda: set(map(readiness, cluster.replicas)) == {"ingest_unavailable"})
        assert worker_check() == 1
        cluster.worker.start()
        load.wait_until_served()
    assert worker_check() == 0
    assert_nothing_lost(cluster, load)


def test_killing_a_replica(cluster):
    with Load(cluster.replicas) as load:
        load.wait_until_served()
        cluster.replicas[0].kill()
        load.wait_until_served(replicas=[1])
        cluster.replicas[0].start()
        load.wait_until_served()
    assert load.refusals["down"]
    assert_nothing_lost(cluster, load)


@pytest.mark.parametrize(
    ("part", "refusal", "unaffected"),
    [("redis", "redis_unavailable", ["write"]), ("postgres", "database_unavailable", [])],
)
def test_killing_a_server(cluster, part, refusal, unaffected):
    server = getattr(cluster, part)
    with Load(cluster.replicas) as load:
        load.wait_until_served()
        server.kill()
        load.wait_until_refused(refusal)
        load.wait_until_served(clients=unaffected)
        server.start()
        load.wait_until_served()
    assert not load.refusals["down"]
    assert_nothing_lost(cluster, load)


def test_a_redis_that_accepts_connections_but_never_answers(cluster):
    with Load(cluster.replicas) as load:
        load.wait_until_served()
        cluster.redis.signal(signal.SIGSTOP)
        try:
            load.wait_until_refused("redis_unavailable")
            load.wait_until_served(clients=["write"])
        finally:
            cluster.redis.signal(signal.SIGCONT)
        load.wait_until_served()
    assert_nothing_lost(cluster, load)


def test_after_all_that_no_picture_stays_in_redis_or_reaches_a_log(cluster):
    with redis.Redis.from_url(cluster.redis.url) as client:
        assert all(client.ttl(key) != -1 for key in client.scan_iter("dprime:job:*"))
        assert nearest(cluster.replicas[0], photo(1, 3)) == "orl-1"
        lasting = [key for key in client.scan_iter() if client.ttl(key) == -1]
        assert all(key.startswith(b"dprime:celery:") for key in lasting)
        assert sum(client.memory_usage(key) or 0 for key in lasting) < 10_000  # under one photo
    for program in (cluster.worker, *cluster.replicas):
        assert "P5" not in program.output  # the start of every ORL file
