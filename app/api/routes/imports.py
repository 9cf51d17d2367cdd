import asyncio
from typing import Annotated, Self

from fastapi import APIRouter, Request
from pydantic import Field, StringConstraints, model_validator

from app.api.bodies import read_json
from app.api.fields import File, Text
from app.api.guard import OPERATORS, Call, GuardedRoute
from app.api.inputs import Input
from app.api.openapi import operation
from app.intake.archive import members
from app.intake.columns import Layout
from app.intake.listed import MAX_FILES
from app.intake.plan import plan
from dprime_client.contract.common import Page
from dprime_client.contract.imports import Column, DateOrder, ImportPlan, Member

MAX_SHEET = 4 * 2**20

router = APIRouter(route_class=GuardedRoute, tags=["People"])

FileName = Annotated[str, StringConstraints(min_length=1, max_length=1_024)]


class ImportIn(Input):
    files: list[FileName] = Field(
        max_length=MAX_FILES,
        fail_fast=True,
        description="Their names, with `/` after each folder. They are never opened.",
        examples=[["photos/0017.jpg"]],
    )
    sheets: dict[FileName, File] = Field(
        default_factory=dict,
        description="By name, each CSV file or workbook in base64.",
        examples=[{}],
    )
    columns: dict[Column, Text] = Field(
        default_factory=dict,
        description="The title of a field's column, or a blank for none.",
        examples=[{}],
    )
    dates: DateOrder | None = Field(None, description="How to read 01/02/2030.")
    encoding: Text | None = Field(None, examples=["cp1252"])
    worksheet: Text | None = None

    @model_validator(mode="after")
    def _has_small_sheets(self) -> Self:
        if any(len(sheet) > MAX_SHEET for sheet in self.sheets.values()):
            raise ValueError(f"A sheet may have {MAX_SHEET:,} bytes. Use `dprime import`")
        return self


class ZipIn(Input):
    size: int = Field(ge=0, lt=2**53, description="Of the whole file, in bytes.", examples=[22])
    tail: File = Field(
        description="Its end in base64: at least its list of files.",
        examples=["UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=="],
    )


@router.post("/imports/preview", **operation(OPERATORS, json=ImportIn))
async def preview_import(request: Request, call: Call) -> ImportPlan:
    """Who is in a set of HR's files, what would change, and who has left. Nothing is stored."""
    body = await read_json(request, ImportIn, call.service.settings.max_body_bytes)
    columns = {str(field): title for field, title in body.columns.items()}
    layout = Layout(columns, (), body.encoding, body.dates, body.worksheet)
    enrolled = await call.service.browser.everyone()
    found = await asyncio.to_thread(plan, body.files, body.sheets, layout, enrolled)
    call.require_key()
    return found


@router.post("/imports/zip", **operation(OPERATORS, json=ZipIn))
async def list_zip(request: Request, call: Call) -> Page[Member]:
    """The files in a ZIP of any size, from its last bytes. Nothing is stored."""
    body = await read_json(request, ZipIn, call.service.settings.max_body_bytes)
    found = await asyncio.to_thread(members, body.tail, body.size)
    return Page[Member](items=found, total=len(found))
