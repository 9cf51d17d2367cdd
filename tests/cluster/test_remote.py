"""`RemoteIngest` on a real Redis, with real workers or with a test that plays one step by step."""

import asyncio
import signal
import threading
from contextlib import asynccontextmanager, contextmanager

import numpy as np
import pytest

from app.evaluation.orl import orl_photo
from models.errors import BadInput, SetupError, Unavailable
from models.pool import Channel, Pool
from models.sample import Sample, Sighting
from tests.cluster.parts import FACE, Worker, photo
from tests.servers import Dprime, Exited, Redis, eventually, free_port, write_pool
from tests.workers import builders
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder
from workers.transport import wire
from workers.transport.agreement import queue_of
from workers.transport.celery_app import TASK, connect, make_celery
from workers.transport.lanes import lanes
from workers.transport.mailbox import Inbox
from workers.transport.presence import Presence
from workers.transport.remote import RemoteIngest

PHOTO = Sample((orl_photo(1, 1).read_bytes(),))
SLOW = Sample(tuple(orl_photo(1 + n // 10, 1 + n % 10).read_bytes() for n in range(40)))
CLIP = Sample((b"\x00\x00\x00\x10ftypisom\x00\x00\x00\x00",))
IMAGES, CLIPS = lanes(IngestConfig())
OFFER = Pool((Channel("face", 128, "dlib", "aaaa"), Channel("body", 4, "reid", "bbbb")))

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path) as running:
        yield running


@pytest.fixture
def client(server):
    with connect(server.url) as opened:
        yield opened


@pytest.fixture
def pool(tmp_path):
    return write_pool(tmp_path, face=FACE)


@pytest.fixture
def idle(client):
    """A worker that is alive, but does only what the test does with its inbox."""
    presence = Presence(client, "worker")
    presence.announce({}, OFFER)
    client.persist(presence.key)
    client.persist("dprime:workers")
    return presence, Inbox(client, queue_of(OFFER), presence.key)


@asynccontextmanager
async def ingest_on(url, pool, pinned=None, **settings):
    ingest = RemoteIngest(IngestConfig(pool, **settings), url)
    try:
        ingest.pool = await asyncio.wait_for(ingest.start(pinned or {}), 120)
        yield ingest
    finally:
        await ingest.close()


@asynccontextmanager
async def with_worker(worker, url, pool, pinned=None):
    starting = asyncio.create_task(asyncio.to_thread(worker.start))
    try:
        async with ingest_on(url, pool, pinned) as ingest:
            await starting
            yield ingest
    finally:
        worker.stop()


@contextmanager
def refusal(code, kind=Unavailable):
    with pytest.raises(kind) as caught:
        yield
    assert caught.value.code == code


async def until(check):
    return await asyncio.to_thread(eventually, check)


async def test_a_worker_gives_what_an_embedder_here_would(tmp_path, server, client):
    """Its first choice of backbone loads, but the gallery holds vectors from the second."""
    builders.save_network(tmp_path / "face.onnx", ("n", 3, 112, 112))
    pool = tmp_path / "pool.toml"
    pool.write_text(
        '[channels.face]\nbackbone = "arcface"\nweights = "face.onnx"\nfallbacks = ["dlib"]'
    )
    pinned = {"face": "dlib"}
    samples = [Sample((orl_photo(n, 1).read_bytes(),), thumbnail=True) for n in range(1, 13)]
    clip = Sample((builders.encode_clip([builders.scene((64, 64))] * 3),))
    here = Embedder(IngestConfig(pool), pinned)
    worker = Worker(tmp_path, pool, server.url)

    async with with_worker(worker, server.url, pool, pinned) as ingest:
        assert ingest.pool.channels == here.pool.channels
        *found, unreadable = await asyncio.gather(
            *map(ingest.embed, [*samples, Sample((b"no picture",))]), return_exceptions=True
        )
        assert await ingest.embed(clip) == []
        assert isinstance(unreadable, BadInput)
        for (sighting,), sample in zip(found, samples, strict=True):
            (expected,) = here.embed(sample)
            assert sighting.vectors["face"] @ expected.vectors["face"] > 0.9999
            assert (sighting.box, sighting.thumbnail) == (expected.box, expected.thumbnail)
        assert not client.keys("dprime:job:*") and ingest.pending == 0

        # What a worker cannot read fails alone.
        client.set("dprime:job:foreign", b"from another version")
        client.rpush(f"dprime:waiting:{queue_of(here.pool)}:images", "dprime:job:foreign")
        assert len(await ingest.embed(PHOTO)) == 1
        _, reply = client.lpop("dprime:job:foreign:reply", 2)
        assert "one version" in wire.loads(reply).detail

        # Told to stop, it finishes what it has taken, and takes its card with it.
        takings = client.info("commandstats")["cmdstat_getdel"]["calls"]
        in_hand = asyncio.create_task(ingest.embed(SLOW))
        await until(lambda: client.info("commandstats")["cmdstat_getdel"]["calls"] > takings)
        worker.process.send_signal(signal.SIGTERM)
        assert len(await in_hand) == 1
        assert await asyncio.to_thread(worker.process.wait, 60) == 0
        assert not client.keys("dprime:worker:*")


async def test_a_worker_exits_when_a_batch_takes_far_too_long(tmp_path, server, pool):
    worker = Worker(tmp_path, pool, server.url, ingest_timeout=0.001)
    async with with_worker(worker, server.url, pool) as ingest:
        slow = asyncio.gather(*(ingest.embed(SLOW) for _ in range(16)), return_exceptions=True)
        assert await asyncio.to_thread(worker.process.wait, 60) == 1
        assert "hung" in worker.output
        slow.cancel()


async def test_a_worker_that_finds_only_withdrawn_samples_carries_on(
    tmp_path, server, client, pool
):
    async with with_worker(Worker(tmp_path, pool, server.url), server.url, pool) as ingest:
        queue = queue_of(ingest.pool)
        waiting = f"dprime:waiting:{queue}:images"
        with make_celery(server.url) as celery:
            for _ in range(20):
                client.rpush(waiting, "dprime:job:withdrawn")
                celery.send_task(TASK, ["images"], queue=queue)
                await until(lambda: not client.exists(waiting))
        assert len(await ingest.embed(PHOTO)) == 1


async def test_a_worker_with_other_weights_stops_with_advice(tmp_path, server, pool, idle):
    async with ingest_on(server.url, pool):
        with pytest.raises(Exited, match=r"needs dlib \(128 numbers, fingerprint aaaa\), but"):
            await asyncio.to_thread(Worker(tmp_path, pool, server.url).start)


async def test_a_replica_sends_nothing_to_a_worker_with_other_weights(server, client, pool, idle):
    async with ingest_on(server.url, pool) as ingest:
        client.set(
            idle[0].key, wire.dumps(("gpu-2", {}, Pool((Channel("face", 128, "dlib", "z"),))))
        )
        await until(lambda: not ingest.ready)
        with refusal("worker_mismatch"):
            await ingest.embed(PHOTO)


async def test_channels_that_only_the_worker_has_are_dropped(server, pool, idle):
    _, inbox = idle
    async with ingest_on(server.url, pool) as ingest:
        embedding = asyncio.create_task(ingest.embed(PHOTO))
        (job,) = await until(lambda: inbox.take(IMAGES))
        inbox.reply({job: [Sighting({"body": np.ones(4)}, {"body": 1.0}, missing={"face": "no"})]})
        assert await embedding == [Sighting({}, missing={"face": "no"})]


async def test_images_and_clips_have_a_bounded_queue_each(server, client, pool, idle):
    async with ingest_on(server.url, pool, queue_size=2) as ingest:
        waiting = [asyncio.create_task(ingest.embed(s)) for s in (CLIP, PHOTO, PHOTO)]
        await until(lambda: len(client.keys("dprime:job:*")) == 3)
        for sample in (CLIP, PHOTO):
            with refusal("queue_full"):
                await ingest.embed(sample)
        assert all(0 < client.ttl(key) <= CLIPS.timeout for key in client.keys("dprime:job:*"))

        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting, timeout=30)
        assert not client.keys("dprime:job:*") and ingest.pending == 0
        assert idle[1].take(IMAGES) == {}


async def test_a_request_can_be_cancelled_at_any_moment(server, pool, idle):
    async with ingest_on(server.url, pool) as ingest:
        for steps in range(60):
            embedding = asyncio.create_task(ingest.embed(PHOTO))
            for _ in range(steps):
                await asyncio.sleep(0)
            embedding.cancel()
            await asyncio.wait([embedding], timeout=8)
            assert embedding.cancelled() and ingest.pending == 0


async def test_a_redis_that_is_out_of_memory_counts_as_a_full_queue(server, client, pool, idle):
    async with ingest_on(server.url, pool) as ingest:
        client.config_set("maxmemory", client.info("memory")["used_memory"] + 2_000_000)
        with refusal("queue_full"):
            await ingest.embed(Sample((bytes(8_000_000),)))


async def test_a_sample_that_nobody_takes_is_withdrawn(server, client, pool, idle):
    async with ingest_on(server.url, pool, timeout=0.3) as ingest:
        with refusal("ingest_timeout"):
            await ingest.embed(PHOTO)
        assert not client.keys("dprime:job:*")


async def test_a_worker_that_dies_with_a_sample_fails_it_early(server, client, pool, idle):
    presence, inbox = idle
    async with ingest_on(server.url, pool) as ingest:
        embedding = asyncio.create_task(ingest.embed(PHOTO))
        (job,) = await until(lambda: inbox.take(IMAGES))
        assert not client.exists(job)
        presence.leave()
        with refusal("worker_lost"):
            await embedding
        inbox.reply({job: []})
        assert 0 < client.ttl(f"{job}:reply") <= 10


async def test_a_call_that_a_worker_does_not_act_on_is_made_again(server, client, pool, idle):
    async with ingest_on(server.url, pool) as ingest:
        embedding = asyncio.create_task(ingest.embed(PHOTO))
        for _ in range(2):
            await until(lambda: client.rpop(f"dprime:celery:{queue_of(OFFER)}"))
        (job,) = idle[1].take(IMAGES)
        idle[1].reply({job: []})
        assert await embedding == []


async def test_a_replica_that_waits_for_a_worker_can_be_stopped(server, client, pool):
    ingest = RemoteIngest(IngestConfig(pool), server.url)
    starting = asyncio.create_task(ingest.start({"face": "dlib"}))
    (card,) = await until(lambda: Presence(client, "worker").cards("replica"))
    assert (card.pinned, card.pool) == ({"face": "dlib"}, None)
    starting.cancel()
    await ingest.close()
    await until(lambda: not any("dprime-remote" in each.name for each in threading.enumerate()))


async def test_a_wrong_password_stops_the_start_and_is_not_shown(server, client, pool):
    client.config_set("requirepass", "the-right-one")
    for address in (f"127.0.0.1:{server.port}", "127.0.0.1:no-port"):
        with pytest.raises(SetupError, match="DPRIME_REDIS_URL") as caught:
            async with ingest_on(f"redis://:a-wrong-one@{address}/0", pool):
                pass
        assert "a-wrong-one" not in caught.value.detail


async def test_an_external_pool_needs_neither_worker_nor_redis(tmp_path):
    pool, nowhere = write_pool(tmp_path, face={"dim": 8}), f"redis://127.0.0.1:{free_port()}/0"
    async with ingest_on(nowhere, pool) as ingest:
        assert ingest.ready and ingest.pool.channels[0].dim == 8
        with refusal("embeddings_only", BadInput):
            await ingest.embed(PHOTO)
    with pytest.raises(Exited, match="no worker is needed"):
        Worker(tmp_path, pool, nowhere).start()


async def test_a_full_queue_is_a_503_with_retry_after(tmp_path, server, client, pool, idle):
    with Dprime(tmp_path, pool, redis_url=server.url, queue_size=1) as replica:
        first = asyncio.to_thread(replica.client.post, "/identify", json=photo(1, 1))
        first = asyncio.create_task(first)
        (job,) = await until(lambda: idle[1].take(IMAGES))
        second = replica.client.post("/identify", json=photo(1, 2))
        assert (second.status_code, second.json()["code"]) == (503, "queue_full")
        assert int(second.headers["Retry-After"]) > 0
        idle[1].reply({job: []})
        assert (await first).json() == {"results": []}


def test_celery_refuses_pickles_and_checks_certificates():
    app = make_celery("rediss://:secret@127.0.0.1:1/0")
    with app.connection_for_read() as connection:
        assert connection.ssl["ssl_cert_reqs"].name == "CERT_REQUIRED"
    assert app.conf.accept_content == ["json"]
