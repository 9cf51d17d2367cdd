"""The filters that several routes share. None stands for no filter."""

from typing import TypedDict

from dprime_client.contract.common import Decided
from dprime_client.writing import Moment


class Whose(TypedDict, total=False):
    identity: str | None
    identity_id: str | None


class Period(TypedDict, total=False):
    since: Moment | None
    until: Moment | None


class CapturedPeriod(TypedDict, total=False):
    """By `captured_at`, or where none was sent, by the time of the record."""

    captured_since: Moment | None
    captured_until: Moment | None


class StreamFilters(Whose, total=False):
    decision: Decided | None
    camera: str | None


class LogFilters(StreamFilters, Period, total=False):
    reason: str | None
    track_id: str | None
    key_id: str | None
