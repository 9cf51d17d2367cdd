"""Posting messages, signed as https://www.standardwebhooks.com describes."""

import asyncio
import hmac
import time
from base64 import b64encode
from typing import Any

import httpx

from app.outputs.specs import WebhookSpec
from app.outputs.target import Fault, silent, unreachable
from dprime_client.contract.visits import VisitMessage


class _Handshake:
    """Hangs up when a try is cancelled during the TLS handshake.

    httpcore leaves that socket to the garbage collector, so each try at a stalled hook would hold
    one of its few connections.
    """

    async def follow(self, event: str, facts: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            self._stream = facts["return_value"]
        elif event == "connection.start_tls.failed":
            await self._stream.aclose()


class Webhook:
    def __init__(self, spec: WebhookSpec) -> None:
        self._spec = spec
        self._http = httpx.AsyncClient(
            verify=spec.tls or False,  # None is plain HTTP, which needs no certificates loaded.
            timeout=None,  # Its limits are on each read, so a slow drip would pass them.
            follow_redirects=False,
            trust_env=False,  # A proxy for the internet must not see a lock's messages.
            headers={"user-agent": "dprime", "content-type": "application/json"},
        )

    async def send(self, message: VisitMessage, expires_at: float) -> None:
        await self.post(message.id, message.model_dump_json().encode())

    async def post(self, id: str, body: bytes) -> None:
        spec, now = self._spec, str(int(time.time()))
        signature = hmac.digest(spec.key, f"{id}.{now}.".encode() + body, "sha256")
        headers = {
            "webhook-id": id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        url, tracing = spec.url.get_secret_value(), {"trace": _Handshake().follow}
        try:
            # As a stream, so that the reply's body is never read.
            async with (
                asyncio.timeout(spec.timeout),
                self._http.stream(
                    "POST", url, content=body, headers=headers, extensions=tracing
                ) as reply,
            ):
                status = reply.status_code
        except TimeoutError:
            raise silent("hook", spec.timeout) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            raise unreachable("hook", error) from None
        if not httpx.codes.is_success(status):
            advice = " Redirects are not followed: give the last URL." * (status // 100 == 3)
            raise Fault(f"The hook answered with status {status}.{advice}")

    async def tend(self) -> bool:
        return False

    async def close(self, is_orderly: bool = True) -> None:
        await self._http.aclose()
