"""Requests to a running service, with patience for one that is busy or restarting."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any, Self

import httpx

from app.settings import ClientSettings
from app.words import plain
from models.errors import BadInput, DprimeError, SetupError, Unavailable

PATIENCE = 120.0
"""Seconds for which one request is tried again."""

TIMEOUT = httpx.Timeout(600, connect=10)
"""A long clip takes minutes."""

BUSY = (429, 503)
REFUSED_INPUT = (400, 413, 415, 422)


class Client:
    """Several threads may use one at the same time."""

    def __init__(
        self,
        url: str,
        key: str | None,
        patience: float = PATIENCE,
        on_wait: Callable[[str], None] | None = None,
    ) -> None:
        """`on_wait` is told why, the first time that a request has to be sent again."""
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._patience, self._on_wait = patience, on_wait
        self._has_answered = False
        self._closed = Event()
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {_header_safe(key)}"} if key else {},
            timeout=TIMEOUT,
            # A proxy from the environment cannot reach this machine, and must not see the key.
            mounts=dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]")),
        )

    @classmethod
    def from_environment(
        cls, on_wait: Callable[[str], None] | None = None, patience: float = PATIENCE
    ) -> Self:
        settings = ClientSettings()
        if settings.key is None:
            raise SetupError(
                "missing_key",
                "Set DPRIME_KEY to a key. The service shows an admin key at its first start; "
                "if that is lost, run `dprime keys recover` on its machine.",
            )
        return cls(settings.url, settings.key.get_secret_value(), patience, on_wait)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._http.close()

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params)

    def request(self, method: str, path: str, repeatable: bool = True, **content: Any) -> Any:
        """Return the reply's JSON. Raises `BadInput` only when this request's content is at fault.

        A `repeatable` request does no harm if it arrives twice, so it is also sent again when the
        connection breaks.
        """
        deadline, pause = time.monotonic() + self._patience, 0.25
        while True:
            pause = min(2 * pause, 10)
            try:
                response = self._http.request(method, path, **content)
            except httpx.RequestError as error:
                fault: DprimeError = self._unreachable(error)
                # A service that has never answered is more likely a wrong address.
                if not (repeatable and self._has_answered):
                    raise fault from error
                wait = pause
            else:
                self._has_answered = True
                if response.is_success:
                    return self._content(response)
                fault = self._problem(response)
                if response.status_code not in BUSY:
                    raise fault
                wait = _retry_after(response) or pause
            if self._closed.is_set() or time.monotonic() + wait > deadline:
                raise fault
            if on_wait := self._on_wait:
                self._on_wait = None
                on_wait(f"Waiting for the service. {fault.detail}")
            if self._closed.wait(wait):
                raise fault

    def _content(self, response: httpx.Response) -> Any:
        try:
            return None if response.status_code == httpx.codes.NO_CONTENT else response.json()
        except ValueError:
            raise self._foreign(response) from None

    def _problem(self, response: httpx.Response) -> DprimeError:
        try:
            problem = dict(response.json())
            code, detail = problem.pop("code"), plain(problem.pop("detail"))
        except (ValueError, TypeError, KeyError):
            return self._foreign(response)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            detail += " The key comes from DPRIME_KEY."
        kind = BadInput if response.status_code in REFUSED_INPUT else DprimeError
        error = kind(code, detail, **problem)
        error.status = response.status_code
        return error

    def _foreign(self, response: httpx.Response) -> DprimeError:
        """A reply from a proxy, or from another program on that port."""
        status = plain(f"{response.status_code} {response.reason_phrase}")
        if response.status_code == 413:
            return BadInput("body_too_large", f"A proxy answered {status}. Raise its body limit.")
        target = response.headers.get("location")
        moved = f" It points to {plain(target)}." if target else ""
        return SetupError(
            "unexpected_reply",
            f"{self.url} answered {status}, but not as dprime does.{moved} Check DPRIME_URL.",
        )

    def _unreachable(self, error: httpx.RequestError) -> Unavailable:
        return Unavailable(
            "unreachable",
            f"No answer from {self.url} ({plain(str(error) or type(error).__name__)}). "
            "Start the service with `dprime serve`, or set DPRIME_URL to where it runs.",
        )


def _address(url: str) -> httpx.URL:
    url = url.strip()
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    raise SetupError("bad_url", "DPRIME_URL should look like http://HOST:8000 or https://HOST.")


def _header_safe(key: str) -> str:
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise SetupError("bad_key", "DPRIME_KEY holds characters that no key has. Copy it again.")
    return key


def _retry_after(response: httpx.Response) -> float | None:
    """The header gives either seconds or a date."""
    text = response.headers.get("retry-after", "")
    if text.isdecimal():
        return float(text)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds(), 0)
    return None
