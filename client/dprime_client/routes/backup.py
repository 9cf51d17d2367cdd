"""A copy of everything that the service has stored."""

from dprime_client.calls import Caller, call
from dprime_client.downloads import Writable, save
from dprime_client.session import Request
from dprime_client.wires import W


class Backup(Caller[W]):
    @call
    async def download(self, file: Writable) -> None:
        """Write an archive for `dprime restore`. After `Unreachable`, it is incomplete."""
        await save(self._session, "application/zip", Request("GET", "/backup"), file)
