import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from models.errors import BadInput, SetupError, Unavailable
from models.sample import Sample
from tests.workers.builders import (
    FACE_POOL,
    encode,
    encode_clip,
    figure,
    photo,
    pool_config,
    save_network,
)
from workers.ingest import IngestConfig
from workers.transport import wire
from workers.transport.child import embed_batch
from workers.transport.local import LocalIngest

BODY_POOL = '[channels.body]\nbackbone = "reid"\nweights = "body.onnx"\n'
BODY = Sample((encode(figure(1, (200, 30, 30))),))


@contextlib.asynccontextmanager
async def running(folder, pool=BODY_POOL, **settings):
    save_network(folder / "body.onnx")
    # With an empty folder in its place, the person detector is neither fetched nor loaded.
    (folder / "detr-resnet-50").mkdir()
    ingest = LocalIngest(pool_config(folder, pool, **settings))
    await ingest.start({})
    try:
        yield ingest
    finally:
        await ingest.close()


def child_pid():
    """Of this process's one ingest child, if it has one."""
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if "workers.transport.child" in child.cmdline():
                return child.pid
    return None


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def test_concurrent_samples_each_get_their_own_answer(tmp_path, embedder):
    samples = [Sample((encode(photo(person)),)) for person in range(1, 13)]

    async def run():
        async with running(tmp_path, FACE_POOL) as ingest:
            calls = (ingest.embed(sample) for sample in [Sample((b"",)), *samples])
            return await asyncio.gather(*calls, return_exceptions=True), ingest.pending

    (error, *results), pending = asyncio.run(run())
    assert isinstance(error, BadInput) and pending == 0
    for sample, (sighting,) in zip(samples, results, strict=True):
        assert sighting.vectors["face"] @ embedder.embed(sample)[0].vectors["face"] > 0.999


def test_a_full_queue_refuses_and_a_killed_child_is_replaced(tmp_path):
    async def run():
        async with running(tmp_path, queue_size=2, timeout=120) as ingest:
            first = child_pid()
            os.kill(first, signal.SIGSTOP)
            sent = asyncio.create_task(ingest.embed(BODY))
            await asyncio.sleep(0.2)
            queued = asyncio.create_task(ingest.embed(BODY))
            await until(lambda: ingest.pending == 2)
            with pytest.raises(Unavailable, match="2 images are waiting"):
                await ingest.embed(BODY)

            os.kill(first, signal.SIGKILL)
            with pytest.raises(Unavailable, match="not running"):
                await sent
            assert not ingest.ready
            assert "body" in (await queued)[0].vectors
            second = child_pid()
            assert ingest.ready and second != first
        assert not psutil.pid_exists(second)
        with pytest.raises(Unavailable):
            await ingest.embed(BODY)

    asyncio.run(run())


def test_a_hung_child_times_out_and_is_replaced(tmp_path):
    async def run():
        async with running(tmp_path, timeout=0.3) as ingest:
            first = child_pid()
            os.kill(first, signal.SIGSTOP)
            with pytest.raises(Unavailable, match=r"not embedded in 0\.3 s"):
                await ingest.embed(BODY)
            await until(lambda: ingest.ready and child_pid() not in (None, first))
            assert ingest.pending == 0 and not psutil.pid_exists(first)

    asyncio.run(run())


def test_a_child_with_other_weights_is_not_used(tmp_path, caplog):
    async def run():
        async with running(tmp_path) as ingest:
            save_network(tmp_path / "body.onnx", ("n", 3, 128, 64))
            os.kill(child_pid(), signal.SIGKILL)
            await until(lambda: "models have changed" in caplog.text)
            assert not ingest.ready
            save_network(tmp_path / "body.onnx")
            await until(lambda: ingest.ready)

    asyncio.run(run())


def test_clips_do_not_hold_up_images(tmp_path):
    frames = [photo(person % 40 + 1, zoom=2) for person in range(240)]
    clip = Sample((encode_clip(frames, rate=1),))

    async def run():
        async with running(tmp_path, queue_size=8) as ingest:
            playing = asyncio.create_task(ingest.embed(clip))
            await asyncio.sleep(0.1)
            with pytest.raises(Unavailable, match="clips are waiting"):
                await ingest.embed(clip)
            for _ in range(3):
                assert "body" in (await ingest.embed(BODY))[0].vectors
            assert not playing.done()
        with pytest.raises(Unavailable):
            await playing

    asyncio.run(run())


def test_external_channels_need_no_child(tmp_path):
    async def run():
        async with running(tmp_path, '[channels.a]\nbackbone = "external"\ndim = 4') as ingest:
            assert ingest.ready and child_pid() is None
            with pytest.raises(BadInput, match="Send `embeddings`"):
                await ingest.embed(BODY)

    asyncio.run(run())


def test_the_childs_advice_reaches_the_parent(tmp_path):
    ingest = LocalIngest(pool_config(tmp_path, BODY_POOL))
    with pytest.raises(SetupError, match=r"body\.onnx was not found"):
        asyncio.run(ingest.start({"body": "reid"}))
    assert not ingest.ready


PARENT = """
import asyncio, psutil, sys
from pathlib import Path
from workers.ingest import IngestConfig
from workers.transport.local import LocalIngest

async def main():
    ingest = LocalIngest(IngestConfig(Path(sys.argv[1])))
    await ingest.start({})
    [child] = psutil.Process().children()
    print(child.pid, *{"torch", "cv2", "onnxruntime"} & set(sys.modules), flush=True)
    await asyncio.sleep(600)

asyncio.run(main())
"""


def test_the_parent_loads_no_model_and_its_child_dies_with_it(tmp_path):
    command = [sys.executable, "-c", PARENT, pool_config(tmp_path, FACE_POOL).pool_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            pid, *heavy = parent.stdout.readline().split()
            child = psutil.Process(int(pid))
        finally:
            parent.kill()
    assert heavy == []
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_loading_child_has_left_standard_input_and_dies_with_its_parent(tmp_path):
    """Its pool file is a named pipe, so it loads for as long as the test holds that open."""
    os.mkfifo(pool_file := tmp_path / "pool.toml")
    request = wire.dumps(("load", (IngestConfig(pool_file), {})))
    command = [sys.executable, "-m", "workers.transport.child"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(wire.LENGTH.pack(len(request)) + request)
        child.stdin.flush()
        with pool_file.open("wb"):
            assert Path(f"/proc/{child.pid}/fd/0").samefile(os.devnull)
            child.stdin.close()
            assert child.wait(30) == 0
        assert child.stdout.read() == b""


def test_ctrl_c_does_not_reach_the_child(tmp_path):
    async def run():
        async with running(tmp_path):
            # A terminal signals every process of its foreground group.
            assert os.getpgid(child_pid()) != os.getpgrp()

    asyncio.run(run())


def test_an_unforeseen_error_fails_one_sample_only(embedder):
    broken, (sound,) = embed_batch(embedder, [Sample(None), BODY])
    assert broken.code == "ingest_failed" and "body" in sound.vectors
