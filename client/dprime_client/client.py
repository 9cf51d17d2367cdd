"""The two clients. They have the same methods."""

import logging
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from ssl import SSLContext
from typing import Any, Self, Unpack

from dprime_client.address import Address
from dprime_client.calls import Caller, call
from dprime_client.contract.common import Health
from dprime_client.contract.enrolment import BatchEnrolled, Enrolled
from dprime_client.contract.keys import Me
from dprime_client.contract.results import BatchResults, Failure, Result, Results
from dprime_client.errors import ClientError
from dprime_client.routes.admissions import Admissions
from dprime_client.routes.backup import Backup
from dprime_client.routes.cameras import Cameras, Outputs
from dprime_client.routes.enrichment import Reviews, Verdicts
from dprime_client.routes.events import Events
from dprime_client.routes.imports import Imports
from dprime_client.routes.keys import Keys
from dprime_client.routes.people import Exemplars, Identities
from dprime_client.routes.report import Reports
from dprime_client.routes.threshold import Calibrator, Profiles
from dprime_client.routes.visits import Visits
from dprime_client.samples import (
    Applicant,
    Content,
    EnrollOptions,
    QueryOptions,
    Sample,
    Samples,
    in_json,
    load,
    load_each,
    query_body,
    samples_body,
)
from dprime_client.session import Request, Session
from dprime_client.wires import Async, Blocking, W
from dprime_client.writing import given

TIMEOUT = 600.0
"""A long clip takes minutes."""
PATIENCE = 120.0
THIS_MACHINE = ("all://127.0.0.1", "all://localhost", "all://[::1]")

log = logging.getLogger("dprime_client")


def _log_wait(fault: ClientError, seconds: float) -> None:
    log.warning("Trying again in %g s. %s", seconds, fault)


class _Client(Caller[W]):
    _wire: type[W]

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        patience: float = PATIENCE,
        on_wait: Callable[[ClientError, float], None] = _log_wait,
        verify: SSLContext | bool = True,
    ) -> None:
        """Without `url`, it uses DPRIME_URL and DPRIME_KEY.

        One try waits `timeout` seconds for the service, and a call is tried again for `patience`
        seconds. `on_wait` is told the cause and the length of each wait between tries.
        """
        address = Address.of(url, key)
        wire = self._wire(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.key}"} if address.key else {},
            verify=verify,
            # A proxy from the environment cannot reach this machine, and must not see the key.
            mounts=dict.fromkeys(THIS_MACHINE),
        )
        self._use(Session(wire, address, timeout, patience, on_wait))

    def _use(self, session: Session[W]) -> None:
        self._session = session
        self.identities, self.exemplars = Identities(session), Exemplars(session)
        self.admissions, self.reviews = Admissions(session), Reviews(session)
        self.verdicts, self.report = Verdicts(session), Reports(session)
        self.backup, self.imports = Backup(session), Imports(session)
        self.profiles, self.calibration = Profiles(session), Calibrator(session)
        self.events, self.visits = Events(session), Visits(session)
        self.cameras, self.outputs, self.keys = Cameras(session), Outputs(session), Keys(session)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    @property
    def url(self) -> str:
        return self._session.address.url

    @property
    def has_key(self) -> bool:
        return self._session.address.key is not None

    def with_options(self, *, timeout: float | None = None, patience: float | None = None) -> Self:
        """A client that shares this one's connections, so closing either closes both."""
        other = copy(self)
        other._use(replace(self._session, **given({"timeout": timeout, "patience": patience})))
        return other

    @call
    async def enroll(
        self, identity: str, samples: Samples, **options: Unpack[EnrollOptions]
    ) -> Enrolled:
        """Store samples of a person, who is created if `identity` is new."""
        person = Applicant(identity, samples, **options)
        body = await self._session.wire.aside(lambda: samples_body(*_load_person(person)))
        # If a reply were lost, a second try at creating them would find them taken.
        request = Request("POST", "/enroll", body=body, repeatable=not options.get("create_only"))
        return await self._session.ask(Enrolled, request)

    @call
    async def enroll_batch(self, people: Iterable[Applicant]) -> list[Enrolled | Failure]:
        """Up to 256 people in one request. Each succeeds or fails alone."""

        def write(person: Applicant) -> dict[str, Any]:
            fields, samples = _load_person(person)
            return fields | {"samples": list(map(in_json, samples))}

        body = {"people": await self._session.wire.aside(lambda: list(map(write, people)))}
        request = Request("POST", "/enroll/batch", body=body)
        return (await self._session.ask(BatchEnrolled, request)).responses

    @call
    async def identify(
        self, sample: Content | Sample, **options: Unpack[QueryOptions]
    ) -> list[Result]:
        """One result for each person in the sample, largest first."""
        body = await self._session.wire.aside(lambda: query_body(load(sample, options)))
        return (await self._session.ask(Results, Request("POST", "/identify", body=body))).results

    @call
    async def identify_batch(
        self, samples: Iterable[Content | Sample], **options: Unpack[QueryOptions]
    ) -> list[Results | Failure]:
        """Up to 256 samples in one request. Each succeeds or fails alone."""
        queries = await self._session.wire.aside(
            lambda: list(map(in_json, load_each(samples, options)))
        )
        request = Request("POST", "/identify/batch", body={"queries": queries})
        return (await self._session.ask(BatchResults, request)).responses

    @call
    async def me(self) -> Me:
        """The name and role of this client's key."""
        return await self._session.get(Me, "/me")

    @call
    async def health(self) -> Health:
        """Returns if the process is alive."""
        return await self._session.get(Health, "/healthz")

    @call
    async def ready(self) -> Health:
        """Returns once the service can identify, or raises `Busy` when patience runs out."""
        return await self._session.get(Health, "/readyz")

    @call
    async def metrics(self) -> str:
        """In Prometheus's text format."""
        return (await self._session.fetch("text/plain", Request("GET", "/metrics"))).text

    @call
    async def close(self) -> None:
        """Calls that are waiting to try again give up, and streams end."""
        await self._session.wire.close()


class Client(_Client[Blocking]):
    """A dprime service. Several threads may use one at the same time."""

    _wire = Blocking

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client[Async]):
    """A dprime service, for asyncio. Several tasks may use one at the same time."""

    _wire = Async

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _load_person(person: Applicant) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    return {"identity": person.identity, **person.facts}, load_each(person.samples, person.options)
