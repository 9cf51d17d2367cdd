"""The real service and HTTP server on a thread of this process, where a test can look inside."""

import asyncio
import threading
from concurrent.futures import Future

import httpx

from app.api.server import Server, bind
from app.assembly import open_service
from app.settings import Settings
from models.errors import BadInput
from models.pool import Pool
from models.pool_file import ChannelSpec
from tests.servers import ADMIN_KEY, UNHURRIED, write_pool
from workers.pipeline.loading import external_channel

CHANNELS = {"face": {"dim": 32, "floor": 0.7}, "body": {"dim": 24}}


def pool_of(channels):
    specs = [
        ChannelSpec(name=name, backbone="external", **facts) for name, facts in channels.items()
    ]
    return Pool(tuple(map(external_channel, specs)))


class Site:
    def __init__(self, folder, channels=CHANNELS, ingest=None, **settings):
        usual = {"data": folder / "data", "admin_key": ADMIN_KEY, "sweep_seconds": 0.05}
        self.settings = Settings(
            pool=write_pool(folder, **channels), **usual | UNHURRIED | settings
        )
        self._ingest = ingest

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)])
        self._thread.start()
        self.url = started.result()
        self.client = self.client_for(ADMIN_KEY)
        return self

    def __exit__(self, *_):
        self.client.close()
        self._server.should_exit = True
        self._thread.join()

    async def _serve(self, started):
        try:
            with bind("127.0.0.1", 0) as listener:
                async with open_service(self.settings, self._ingest) as self.service:
                    self._loop, self._server = asyncio.get_running_loop(), Server(self.service)
                    listener.listen()
                    started.set_result(f"http://127.0.0.1:{listener.getsockname()[1]}")
                    await self._server.serve([listener])
        except Exception as error:
            started.set_exception(error)

    def client_for(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # Plain HTTP: loading the certificates would only cost time.
        options = {"timeout": 120, "trust_env": False, "verify": False}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def run(self, coroutine):
        """Await something on the service's own loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def get(self, path, **params):
        return ok(self.client.get(path, params=params))

    def post(self, path, **body):
        return ok(self.client.post(path, json=body))

    def enrol(self, identity, *samples, **facts):
        return self.post("/enroll", identity=identity, samples=samples, **facts)

    def identify(self, sample, **options):
        (result,) = self.post("/identify", **sample, **options)["results"]
        return result

    def new_key(self, role):
        return self.post("/keys", name=f"a {role}", role=role)


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def refused(response, status):
    """Check that this is a problem document with this status, and return it."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status and problem["code"] and problem["detail"]
    return problem


class StagedIngest:
    """Stands in for the models where a test needs exact sightings: `scenes` maps files to them."""

    pending, ready = 0, True

    def __init__(self, channels=CHANNELS):
        self.scenes, self.samples = {}, []
        self._pool = pool_of(channels)

    async def start(self, pinned):
        return self._pool

    async def embed(self, sample):
        self.samples.append(sample)
        scene = self.scenes.get(sample.frames[0], BadInput("unsupported_image", "Not an image."))
        if isinstance(scene, Exception):
            raise scene
        return scene

    async def close(self):
        pass
