"""How the site is doing."""

from typing import Unpack

from dprime_client.calls import Caller, call
from dprime_client.contract.report import Report
from dprime_client.routes.filters import Period
from dprime_client.wires import W


class Reports(Caller[W]):
    @call
    async def get(self, **period: Unpack[Period]) -> Report:
        """Estimated misses and false accepts, by default over the last seven days."""
        return await self._session.get(Report, "/report", **period)
