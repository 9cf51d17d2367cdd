"""The service as a watcher calls it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from app.words import plain
from dprime_client import BadRequest, Client, ClientError, Sample
from dprime_client.contract.cameras import CameraReport
from dprime_client.contract.previews import Preview
from dprime_client.contract.visits import Visit
from models.errors import BadInput, Unavailable
from workers.cameras.site import Site
from workers.cameras.visit import Look, OpenVisit

LONG_TIMEOUT, SHORT_TIMEOUT = 30.0, 5.0


class RemoteService:
    def __init__(self, client: Client, site: Site, may_teach: bool = True) -> None:
        # With no patience, since the watcher sends again by itself.
        self._slow = client.with_options(timeout=LONG_TIMEOUT, patience=0)
        self._quick = client.with_options(timeout=SHORT_TIMEOUT, patience=0)
        self._site, self._may_teach = site, may_teach

    def check_key(self) -> None:
        """A service that is not up yet is waited for, but a wrong key will stay wrong."""
        try:
            self._quick.cameras.report([])
        except ClientError as error:
            if error.status in (401, 403):
                raise

    def identify(self, visit: OpenVisit, look: Look) -> Visit | None:
        with _as_the_watcher_expects():
            results = self._slow.identify(
                Sample(look.frames(), silhouettes=look.silhouettes()),
                framing="crop",
                modality=look.modality,
                camera=visit.camera,
                track_id=visit.track_id,
                captured_at=look.captured_at,
                target_fpir=self._site.cameras[visit.camera].target_fpir,
                per_visit=True,
                admit=look.is_last and self._may_teach,
                top_k=1,
            )
        return next((result.visit for result in results), None)

    def report(self, cameras: list[CameraReport]) -> None:
        with _as_the_watcher_expects():
            self._quick.cameras.report(cameras)

    def wanted(self, cameras: list[str]) -> Sequence[str]:
        with _as_the_watcher_expects():
            return self._slow.cameras.wanted(*cameras)

    def show(self, preview: Preview) -> None:
        with _as_the_watcher_expects():
            self._quick.cameras.show(preview)


@contextmanager
def _as_the_watcher_expects() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        kind = BadInput if isinstance(error, BadRequest) else Unavailable
        raise kind(error.code, plain(error.detail)) from error
