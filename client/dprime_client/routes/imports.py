"""Asking what an import would do. Nothing is stored."""

from base64 import b64encode
from collections.abc import Iterable, Mapping

from dprime_client.calls import Caller, call
from dprime_client.contract.common import Page
from dprime_client.contract.imports import Column, DateOrder, ImportPlan, Member
from dprime_client.session import Request
from dprime_client.wires import W
from dprime_client.writing import given


class Imports(Caller[W]):
    @call
    async def preview(
        self,
        files: Iterable[str],
        sheets: Mapping[str, bytes] | None = None,
        *,
        columns: Mapping[Column, str] | None = None,
        dates: DateOrder | None = None,
        encoding: str | None = None,
        worksheet: str | None = None,
    ) -> ImportPlan:
        """`files` are only names, with `/` after each folder. `sheets` has the bytes of any."""
        encoded = {name: b64encode(data).decode() for name, data in (sheets or {}).items()}
        options = {"columns": columns, "dates": dates, "encoding": encoding, "worksheet": worksheet}
        body = {"files": list(files), "sheets": encoded, **given(options)}
        return await self._session.ask(ImportPlan, Request("POST", "/imports/preview", body=body))

    @call
    async def list_zip(self, tail: bytes, size: int) -> list[Member]:
        """The files in a ZIP of `size` bytes, from as much of its end as holds their list."""
        body = {"size": size, "tail": b64encode(tail).decode()}
        page = await self._session.ask(Page[Member], Request("POST", "/imports/zip", body=body))
        return page.items
