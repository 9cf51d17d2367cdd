"""Every error leaves as an RFC 9457 problem document. None repeats the value that caused it."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from app.api.fields import MAX_DEPTH
from dprime_client.contract.common import Problem
from models.errors import BadInput, DprimeError

MEDIA_TYPE = "application/problem+json"
FAULTS_SHOWN = 5

HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}
ROUTING = {
    404: ("no_such_route", "There is nothing at this path. /docs lists the routes."),
    405: ("method_not_allowed", "This path does not take this method. /docs lists the routes."),
}


class Refusal(DprimeError):
    """An error of HTTP itself, such as a missing key."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.status = status


def document(error: DprimeError) -> Problem:
    return Problem(
        type="about:blank",
        title=HTTPStatus(error.status).phrase,
        status=error.status,
        code=error.code,
        detail=error.detail,
        **error.extra,
    )


def too_deep() -> DprimeError:
    return BadInput("too_deep", f"The JSON is nested too deeply. The limit is {MAX_DEPTH}.")


def invalid_json(fault: str) -> DprimeError:
    return Refusal(400, "invalid_json", f"Invalid JSON: {fault}. Send a JSON object in UTF-8.")


def invalid_field(place: Sequence[str | int], fault: str) -> DprimeError:
    return invalid([{"loc": place, "msg": fault}])


def invalid(faults: Sequence[Mapping[str, Any]], within: Sequence[str | int] = ()) -> DprimeError:
    """Turn pydantic's findings into one error."""
    errors = [
        {
            "field": ".".join(str(part)[:64] for part in (*within, *fault["loc"])) or "body",
            "detail": fault["msg"].removeprefix("Value error, "),
        }
        for fault in faults[:FAULTS_SHOWN]
    ]
    detail = " ".join(f"{error['field']}: {error['detail']}." for error in errors)
    return BadInput("invalid_request", detail, errors=errors)


def respond(error: DprimeError, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = headers or HEADERS.get(error.status)
    return JSONResponse(document(error).model_dump(), error.status, headers, MEDIA_TYPE)


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(DprimeError)
    async def expected(_: Request, error: DprimeError) -> JSONResponse:
        return respond(error)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: Request, error: RequestValidationError) -> JSONResponse:
        return respond(invalid(error.errors()))

    @app.exception_handler(HTTPException)
    async def bad_route(_: Request, error: HTTPException) -> JSONResponse:
        code, detail = ROUTING.get(error.status_code, ("bad_request", error.detail))
        return respond(Refusal(error.status_code, code, detail), error.headers)

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        return respond(DprimeError("internal_error", "The service failed. Its log has the cause."))
