"""What is amiss with the way the service decides, in a form that a program can put in its words."""

from typing import Literal

from pydantic import BaseModel, Field

AdviceCode = Literal[
    "no_face_channel",
    "too_few_people",
    "paper_method_waits",
    "channel_unused",
    "channel_strict",
    "target_unproven",
    "strangers_set_aside",
    "channel_left_out",
    "channel_fell_back",
    "channel_lost",
    "no_person_detector",
    "gpu_unused",
    "setup",
]


class Advice(BaseModel):
    code: AdviceCode
    detail: str = Field(description="The sentence in `warnings`.")
    channel: str | None = None
    number: int | None = Field(None, description="The people or samples needed, or set aside.")
