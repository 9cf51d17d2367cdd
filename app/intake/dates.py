"""Erase dates. A person is erased at this time, so a date with two readings is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

from dprime_client.contract.imports import DateOrder
from models.errors import BadInput

SERIAL = re.compile(r"\d{5}([.,]\d+)?")
"""Excel's count of days, from 1927 to 2173."""
DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
NEVER = "9999-"
"""HR systems end an open contract on 31 December 9999."""


def read_date(text: str, order: DateOrder | None) -> str:
    """ISO 8601."""
    text = " ".join(re.sub(r"[年月]", "-", text).replace("日", " ").split())
    if re.match(r"\d{4}", text):
        day_first = [False]
    elif order:
        day_first = [order == "dmy"]
    else:
        day_first = [True] if re.match(r"\d+\.", text) else [True, False]
    readings = set()
    # A part that the text leaves out would come from the default, and then differ.
    for default in (datetime(2001, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)):
        with suppress(ValueError, OverflowError):
            moments = (parser.parse(text, default=default, dayfirst=x) for x in day_first)
            readings.add(tuple(moment.isoformat() for moment in moments))
    if len(readings) != 1:
        raise BadInput("bad_date", f"Expected a whole date such as 2030-12-31, got '{text}'.")
    moment, *others = readings.pop()
    if others and others != [moment]:
        one, other = (f"{datetime.fromisoformat(each):%d %B}" for each in (moment, *others))
        raise BadInput("ambiguous_date", f"'{text}' may be {one} or {other}.")
    return moment


def order_of(column: Iterable[str]) -> DateOrder | None:
    """31/12/2030 settles 04/03/2031, unless the column also has a 12/31/2030."""
    orders: set[DateOrder] = set()
    for text in column:
        if parts := re.match(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d\d", text):
            first, second = map(int, parts.groups())
            if min(first, second) <= 12 < max(first, second) <= 31:
                orders.add("dmy" if first > 12 else "mdy")
    return orders.pop() if len(orders) == 1 else None


def read_expiry(cell: str, order: DateOrder | None) -> str | None:
    if SERIAL.fullmatch(cell):
        seconds = round(float(cell.replace(",", ".")) * 86_400)
        cell = (DAY_ZERO + timedelta(seconds=seconds)).isoformat()
    moment = read_date(cell, order)
    if moment.startswith(NEVER):
        return None
    if datetime.fromisoformat(moment) <= datetime.now(UTC):
        raise BadInput("past_date", f"Expected an erase date in the future, got {moment[:10]}.")
    return moment
