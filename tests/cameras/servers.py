"""Cameras for tests and benchmarks, on free local ports, and a `dprime watch` for them."""

import base64
import hashlib
import json
import re
import socket
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers import ROOT, Program, environment, find_program

USER, PASSWORD = "viewer", "s3cret/#?@ pä%41ss"


class Mediamtx(Program):
    """An RTSP server that loops each of `clips`, an MP4 without B-frames, at its own path."""

    def __init__(self, folder, clips, certificate=None):
        self.program = find_program("mediamtx")
        super().__init__(folder)
        self.clips, self.certificate = clips, certificate

    def url(self, path, password="${CAMERA_PASSWORD}"):
        scheme = "rtsps" if self.certificate else "rtsp"
        return f"{scheme}://{USER}:{password}@127.0.0.1:{self.port}/{path}"

    def command(self):
        digest = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": USER, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]}
            ],
            "paths": {
                name: {"alwaysAvailable": True, "alwaysAvailableFile": str(clip)}
                for name, clip in self.clips.items()
            },
        }
        if self.certificate:
            settings |= {
                "rtspEncryption": "strict",
                "rtspsAddress": settings.pop("rtspAddress"),
                "rtspServerCert": str(self.certificate),
                "rtspServerKey": str(self.certificate),
            }
        (file := self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        return [self.program, file]

    def is_up(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


class Watch(Program):
    """`dprime watch`, with these arguments, for a running `Dprime`."""

    def __init__(self, folder, service, *arguments, key=None, **settings):
        super().__init__(folder)
        self.arguments = arguments
        self.settings = {"url": service.url, "key": key or service.key, **settings}

    def command(self):
        return [sys.executable, "-m", "app.cli", "watch", *self.arguments]

    def options(self):
        return {"env": environment(**self.settings), "cwd": ROOT}

    def is_up(self):
        return "Camera '" in self.output


class WebCamera(ThreadingHTTPServer):
    """Serves `pictures` in a loop, at /snapshot.jpg one by one and at /video as MJPEG."""

    daemon_threads = True

    def __init__(self, pictures, login=None, rate=10):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pictures, self.login, self.rate = pictures, login, rate
        self.flowing = threading.Event()
        self.flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def url(self, path, password="${CAMERA_PASSWORD}"):
        return f"http://{USER}:{password}@127.0.0.1:{self.server_port}/{path}"

    def picture(self):
        self.flowing.wait()
        return self.pictures[int(time.monotonic() * self.rate) % len(self.pictures)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with suppress(OSError):
            if not self._is_let_in():
                challenge = f'{self.server.login} realm="cam", nonce="abc", qop="auth"'
                self._begin(401, **{"WWW-Authenticate": challenge})
            elif self.path == "/snapshot.jpg":
                self._begin(200, **{"Content-Type": "image/jpeg"})
                self.wfile.write(self.server.picture())
            elif self.path == "/video":
                self._stream()
            elif self.path == "/":
                self._begin(200, **{"Content-Type": "text/html"})
                self.wfile.write(b"<html>Sign in</html>")
            else:
                self._begin(404)

    def _stream(self):
        self._begin(200, **{"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        while True:
            picture = self.server.picture()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
            self.wfile.write(head.encode() + picture + b"\r\n")
            time.sleep(1 / self.server.rate)

    def _is_let_in(self):
        given = self.headers.get("Authorization", "")
        if self.server.login == "Basic":
            return given == f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}"
        if self.server.login == "Digest":
            said = dict(re.findall(r'(\w+)="?([^",]*)', given))
            secret, request = _md5(USER, "cam", PASSWORD), _md5("GET", self.path)
            right = _md5(secret, "abc", said.get("nc"), said.get("cnonce"), "auth", request)
            return said.get("response") == right
        return True

    def _begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _md5(*parts):
    return hashlib.md5(":".join(map(str, parts)).encode()).hexdigest()
