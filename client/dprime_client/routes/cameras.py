"""The cameras that see visits, and the outputs that tell of them."""

from collections.abc import Iterable, Sequence

from dprime_client.calls import Caller, call
from dprime_client.contract.cameras import Camera, CameraReport
from dprime_client.contract.common import Page
from dprime_client.contract.outputs import Output
from dprime_client.contract.previews import Preview
from dprime_client.session import Request
from dprime_client.wires import W
from dprime_client.writing import name_segment


class Cameras(Caller[W]):
    @call
    async def list(self) -> list[Camera]:
        """Every camera that a watcher has reported, by name."""
        return (await self._session.get(Page[Camera], "/cameras")).items

    @call
    async def report(self, cameras: Iterable[CameraReport]) -> None:
        """As a watcher does: how its cameras are, and which tracks they have."""
        body = {"cameras": [camera.model_dump(mode="json") for camera in cameras]}
        await self._session.tell(Request("POST", "/cameras/reports", body=body))

    @call
    async def forget(self, name: str) -> None:
        """For a camera that is retired. Its visits stay."""
        await self._session.erase(f"/cameras/{name_segment(name)}")

    @call
    async def previews(self, *cameras: str) -> Sequence[Preview]:
        """Their newest frames. A camera that gives none within a few seconds is left out."""
        request = Request("POST", "/previews", body={"cameras": cameras})
        return (await self._session.ask(Page[Preview], request)).items

    @call
    async def wanted(self, *cameras: str) -> Sequence[str]:
        """As a watcher does: wait up to 20 s to hear of which of them a frame is wanted."""
        request = Request("POST", "/cameras/wanted", body={"cameras": cameras})
        return (await self._session.ask(Page[str], request)).items

    @call
    async def show(self, preview: Preview) -> None:
        """As a watcher does: send a frame that is wanted."""
        body = preview.model_dump(mode="json")
        await self._session.tell(Request("POST", "/cameras/previews", body=body))


class Outputs(Caller[W]):
    @call
    async def list(self) -> list[Output]:
        """How the site file's broker and webhooks are doing."""
        return (await self._session.get(Page[Output], "/outputs")).items
