"""The service as a watcher calls it."""

from base64 import b64encode

from app.connection import Client
from dprime_client.contract.cameras import CameraReport, CameraReports
from dprime_client.contract.results import Results
from dprime_client.contract.visits import Visit
from workers.cameras.site import Site
from workers.cameras.visit import Look, OpenVisit

LOOK_TIMEOUT, REPORT_TIMEOUT = 30.0, 5.0


class RemoteService:
    def __init__(self, client: Client, site: Site, may_teach: bool = True) -> None:
        """The client should have no patience: the watcher sends again by itself."""
        self._client, self._site, self._may_teach = client, site, may_teach

    def identify(self, visit: OpenVisit, look: Look) -> Visit | None:
        query = {
            "frames": [b64encode(file).decode() for file in look.frames()],
            "silhouettes": [b64encode(file).decode() for file in look.silhouettes()],
            "framing": "crop",
            "modality": look.modality,
            "camera": visit.camera,
            "track_id": visit.track_id,
            "captured_at": look.captured_at,
            "target_fpir": self._site.cameras[visit.camera].target_fpir,
            "per_visit": True,
            "admit": look.is_last and self._may_teach,
            "top_k": 1,
        }
        reply = self._client.request("POST", "/identify", json=query, timeout=LOOK_TIMEOUT)
        return next((result.visit for result in Results.model_validate(reply).results), None)

    def report(self, cameras: list[CameraReport]) -> None:
        body = CameraReports(cameras=cameras).model_dump(mode="json")
        self._client.request("POST", "/cameras/reports", json=body, timeout=REPORT_TIMEOUT)
