"""The cameras that see visits, and the outputs that tell of them."""

from collections.abc import Iterable

from dprime_client.calls import Caller, call
from dprime_client.contract.cameras import Camera, CameraReport
from dprime_client.contract.common import Page
from dprime_client.contract.outputs import Output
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


class Outputs(Caller[W]):
    @call
    async def list(self) -> list[Output]:
        """How the site file's broker and webhooks are doing."""
        return (await self._session.get(Page[Output], "/outputs")).items
