from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from starlette.types import Send

from app.api.guard import ADMINS, Call, Caller, GuardedRoute
from app.api.openapi import operation
from app.replica.background import logger
from models.errors import DprimeError

MEDIA_TYPE = "application/zip"
HEADERS = {
    "Content-Disposition": 'attachment; filename="dprime-backup.zip"',
    "X-Accel-Buffering": "no",  # or nginx would keep a copy on its disk
}

router = APIRouter(route_class=GuardedRoute, tags=["Backup"])


@router.get("/backup", response_class=StreamingResponse, **operation(ADMINS, 409, gives=MEDIA_TYPE))
async def download_backup(call: Call) -> StreamingResponse:
    """The archive that `dprime export` writes. If it cannot be finished, the connection is cut."""
    return _Download(call)


class _Download(StreamingResponse):
    """The backup begins and ends with the sending, so a reply that is never sent holds nothing."""

    def __init__(self, call: Caller) -> None:
        super().__init__((), headers=HEADERS, media_type=MEDIA_TYPE)
        self._call = call

    async def stream_response(self, send: Send) -> None:
        has_begun = False
        try:
            async with self._call.service.backups.download(self._call.key.id) as chunks:
                has_begun = True
                await send(
                    {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
                )
                async for chunk in chunks:
                    self._call.require_key()
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except DprimeError as error:
            if not has_begun:
                raise
            # The server closes the connection of a reply that is left unfinished.
            logger.warning("The download of a backup was cut off. %s", error.detail)
        else:
            await send({"type": "http.response.body"})
