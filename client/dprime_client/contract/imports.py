"""What an import would do. Nothing is stored until its photos are enrolled."""

from typing import Literal

from pydantic import BaseModel, Field

from dprime_client.contract.people import Person

DateOrder = Literal["dmy", "mdy"]
Fact = Literal["name", "consent", "expires_at"]
Column = Literal[
    "identity",
    "file",
    "name",
    "first_name",
    "last_name",
    "consent",
    "expires_at",
    "camera",
    "modality",
    "framing",
    "box",
]


class Remark(BaseModel):
    """Why a sample was skipped, or what is odd about one that was stored."""

    identity: str = ""
    sample: str
    reason: str
    detail: str


class SheetReading(BaseModel):
    """How a sheet was understood."""

    file: str
    titles: list[str]
    columns: dict[str, str] = Field(description="The title that was used for each field.")
    unused: list[str]
    encoding: str | None = Field(description="Only if it was guessed.")
    example: str | None = Field(description="A cell that shows whether the guess is right.")
    worksheets: list[str] = Field(description="Those that list people. The first was read.")


class Change(BaseModel):
    field: Fact
    old: str | None
    new: str


class PlannedPhoto(BaseModel):
    file: str = Field(description="One of the names that were sent.")
    options: dict[str, str] = Field(description="Form fields for enrolment, such as `box`.")


class PlannedPerson(BaseModel):
    identity: str
    facts: dict[str, str] = Field(description="The `name`, `consent` and `expires_at` on file.")
    photos: list[PlannedPhoto]
    enrolled: Person | None = Field(description="As they are stored now. Null if they are new.")
    changes: list[Change] = Field(description="Where `facts` differ from what is stored.")


class ImportPlan(BaseModel):
    people: list[PlannedPerson]
    skipped: list[Remark]
    notes: list[str]
    sheet: SheetReading | None
    leavers: list[Person] = Field(description="Enrolled people whom the files do not name.")
    leavers_unknown: str | None = Field(description="Why the files cannot tell who has left.")
    enrolled: int = Field(description="How many people are enrolled now.")


class Member(BaseModel):
    """A file in a ZIP."""

    name: str
    offset: int = Field(description="Of its local header.")
    packed_size: int
    size: int
    deflated: bool
