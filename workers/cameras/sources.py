"""One connection to a camera, as the packets of video that it sends.

The libraries' errors quote the URL, and so the password. None of them leaves this module.
"""

import io
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import av
import httpx
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext

from workers.cameras.site import CameraSpec
from workers.video.decoding import CODECS, FRAME_PIXELS
from workers.video.demuxing import DEMUXERS, Packet

TIMEOUT = 8.0
"""Seconds of silence after which a connection is given up."""
LARGEST_JPEG = 32 * 2**20
QUICK_START = {
    # FFmpeg would otherwise listen for seconds, and decode, only to describe the stream.
    "analyzeduration": "100000",
    "codec_whitelist": "none",
}

Packets = Generator["Arrival", None, None]


@dataclass(frozen=True, slots=True)
class Arrival:
    packet: Packet
    decoder: VideoCodecContext
    """The same for all of one connection."""
    time: float
    """By the monotonic clock. Cameras' own clocks stick, jump and drift."""


class CameraFault(Exception):
    """Its text is safe to show."""


class Unauthorized(CameraFault):
    def __init__(self) -> None:
        super().__init__("The camera refused the user name or password. Correct them in its URL.")


def connect(spec: CameraSpec) -> Packets:
    """Goes on until it raises `CameraFault`."""
    scheme, advice = spec.url.get_secret_value().partition(":")[0], "Check the URL."
    if scheme.endswith("s") and spec.verify_tls:
        advice += " If the camera signs its own certificate, set `verify_tls = false`."
    try:
        yield from _rtsp(spec) if scheme.startswith("rtsp") else _http(spec)
        fault = CameraFault("The camera ended the stream.")
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        fault = Unauthorized()
    except av.HTTPNotFoundError:
        fault = _no_such_stream()
    except (av.ExitError, av.TimeoutError, httpx.TimeoutException):
        fault = CameraFault(f"The camera sent nothing for {TIMEOUT:g} s. Check it and the network.")
    except av.FFmpegError as error:
        fault = CameraFault(f"The stream cannot be read ({error.strerror}). {advice}")
    except httpx.ConnectError as error:  # Its text is the socket's or TLS's own.
        fault = CameraFault(f"The camera cannot be reached ({error}). {advice}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fault = CameraFault(f"The connection broke ({type(error).__name__}).")
    raise fault


def _rtsp(spec: CameraSpec) -> Packets:
    options = QUICK_START | {
        # Over UDP a busy machine loses packets, and the picture smears until the next key frame.
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "protocol_whitelist": "tcp,tls",
        "tls_verify": str(int(spec.verify_tls)),
    }
    url = spec.url.get_secret_value()
    with av.open(url, "r", "rtsp", container_options=options, timeout=TIMEOUT) as container:
        yield from _demux(container)


def _http(spec: CameraSpec) -> Packets:
    # A proxy from the environment is for the internet, and must not see the camera's password.
    with httpx.Client(timeout=TIMEOUT, verify=spec.verify_tls, trust_env=False) as client:
        url, decoder = httpx.URL(spec.url.get_secret_value()), _decoder("mjpeg")
        while True:
            asked = time.monotonic()
            with _get(client, url) as response:
                kind = response.headers.get("content-type", "").lower()
                if kind.startswith(("multipart/", "video/")):
                    yield from _stream(response, "mpjpeg" if "multipart/" in kind else None)
                    return
                packet = cast(Packet, av.Packet(_jpeg(response)))
            yield Arrival(packet, decoder, time.monotonic())
            time.sleep(max(asked + spec.poll_seconds - time.monotonic(), 0))


@contextmanager
def _get(client: httpx.Client, url: httpx.URL) -> Iterator[httpx.Response]:
    """The password is sent only in the way that the camera asks for."""
    request = client.build_request("GET", url.copy_with(userinfo=b""))
    response = client.send(request, stream=True)
    if response.status_code == httpx.codes.UNAUTHORIZED and url.userinfo and not client.auth:
        response.close()
        is_digest = "digest" in response.headers.get("www-authenticate", "").lower()
        scheme = httpx.DigestAuth if is_digest else httpx.BasicAuth
        client.auth = scheme(url.username, url.password)
        response = client.send(request, stream=True)
    try:
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Unauthorized
        if response.status_code == httpx.codes.NOT_FOUND:
            raise _no_such_stream()
        if not response.is_success:
            advice = "Give the URL that it points to." if response.is_redirect else "Check the URL."
            raise CameraFault(f"The camera answered with status {response.status_code}. {advice}")
        yield response
    finally:
        response.close()


def _jpeg(response: httpx.Response) -> bytes:
    data, deadline = bytearray(), time.monotonic() + TIMEOUT
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > LARGEST_JPEG or time.monotonic() > deadline:
            raise CameraFault("The camera's picture does not end. Give the URL of a JPEG.")
    if not data.startswith(b"\xff\xd8"):
        raise CameraFault("The URL gives neither a JPEG nor a stream. It may be a login page.")
    return bytes(data)


def _stream(response: httpx.Response, demuxer: str | None) -> Packets:
    options = QUICK_START | {"format_whitelist": ",".join(DEMUXERS), "protocol_whitelist": "none"}
    body = _Body(response)
    try:
        with av.open(body, "r", demuxer, container_options=options) as container:
            yield from _demux(container)
    finally:
        if body.error:
            raise body.error


class _Body(io.RawIOBase):
    """A reply as a file. An error cannot pass through FFmpeg, so it is kept for afterwards."""

    def __init__(self, response: httpx.Response) -> None:
        self._chunks, self._rest = response.iter_bytes(), b""
        self.error: httpx.HTTPError | None = None

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        try:
            self._rest = self._rest or next(self._chunks, b"")
        except httpx.HTTPError as error:
            self.error = error
        data, self._rest = self._rest[:size], self._rest[size:]
        return data


def _demux(container: InputContainer) -> Packets:
    stream = next(iter(container.streams.video), None)
    if stream is None or stream.codec_context is None or stream.codec_context.name not in CODECS:
        raise CameraFault("The stream has no video that can be read. Set it to H.264 or H.265.")
    # The container's own decoder would go with it, while packets are still waiting.
    decoder = _decoder(stream.codec_context.name)
    decoder.extradata = stream.codec_context.extradata
    for packet in container.demux(stream):
        if packet.size:
            yield Arrival(packet, decoder, time.monotonic())


def _decoder(name: str) -> VideoCodecContext:
    decoder = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
    decoder.options = {"max_pixels": str(FRAME_PIXELS)}
    # Cameras share the cores among themselves, and more threads would only add delay.
    decoder.thread_count = 1
    return decoder


def _no_such_stream() -> CameraFault:
    return CameraFault("The camera has no stream at this path. Check the URL.")
