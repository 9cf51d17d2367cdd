"""Errors that a user can act on. The API sends them as problem documents."""

from typing import get_args


class DprimeError(Exception):
    """A failure with a stable `code`, and a `detail` that names the cause and the remedy."""

    status = 500

    def __init__(self, code: str, detail: str, **extra: object) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.extra = extra
        """Further members of the problem document. They must be JSON values."""


class BadInput(DprimeError):
    """The request or file is wrong. Sending it again will not help."""

    status = 422


class BadValue(BadInput, ValueError):
    """An argument is wrong. Python callers expect a `ValueError` for that."""


class TooLarge(BadInput):
    """The input is past a documented limit."""

    status = 413


class NotFound(DprimeError):
    status = 404

    def __init__(self, kind: str, advice: str = "It may have been erased or have expired.") -> None:
        super().__init__(f"{kind}_not_found", f"There is no {kind} with this id. {advice}")


class Conflict(DprimeError):
    """The request is well formed, but the stored records do not allow it."""

    status = 409


class Unavailable(DprimeError):
    """The service is busy or has lost a part. The same request may work shortly."""

    status = 503


class SetupError(DprimeError):
    """The settings, models or stored data do not allow the service to run."""


def expect(holds: bool, name: str, wanted: object, value: object) -> None:
    if not holds:
        raise BadValue("invalid_request", f"`{name}` should be {wanted}, not {value!r}.")


def expect_choice(literal: object, name: str, value: object) -> None:
    if value not in (choices := get_args(literal)):
        expect(False, name, f"one of {', '.join(choices)}", value)
