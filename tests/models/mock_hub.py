"""A Hugging Face hub on this machine, and processes that know of no other."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "c" * 40


class MockHub(ThreadingHTTPServer):
    """Every repository holds `files`."""

    def __init__(self, folder, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests = files, []
        self.mishaps = []
        """For each of the next requests: seconds of delay, a status, or "drop"."""
        self.closing = threading.Event()
        self.home = folder / "home"
        self.home.mkdir()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def run(self, *arguments, **variables):
        """Python's output. It inherits few variables, since `CI` alone silences some telemetry."""
        url = f"http://127.0.0.1:{self.server_port}"
        kept = ("PATH", "PYTHONPATH", "OMP_NUM_THREADS", "LD_LIBRARY_PATH")
        env = {name: os.environ[name] for name in kept if name in os.environ}
        # As the proxy too, it is sent whatever is meant for another host.
        env |= {"HF_ENDPOINT": url, "http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}
        env |= {"HOME": str(self.home), "COLUMNS": "500", **variables}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(f"{self.command} {self.path} {self.headers['User-Agent']}")
        mishap = hub.mishaps.pop(0) if hub.mishaps else 0.0
        if mishap == "drop":
            return
        if isinstance(mishap, int):
            self.reply(mishap)
            return
        hub.closing.wait(mishap)
        name = path.rpartition("/")[2]
        if "/tree/" in path:
            listed = [{"path": n, "size": len(c), "oid": tag(c)} for n, c in hub.files.items()]
            self.reply(200, json.dumps([{"type": "file", **each} for each in listed]).encode())
        elif path.startswith("/api/models/"):
            siblings = [{"rfilename": name} for name in hub.files]
            self.reply(200, json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode())
        elif name not in hub.files:
            self.reply(404)
        elif "/resolve/" in path:
            # The real hub does this too, so that one question takes two requests.
            self.reply(307, Location=f"/api/resolve-cache/{name}")
        else:
            self.reply(200, hub.files[name], ETag=f'"{tag(hub.files[name])}"')

    do_GET = do_HEAD = do_POST = do_CONNECT = answer

    def reply(self, status, body=b"", **headers):
        with suppress(OSError):
            self.send_response(status)
            for pair in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **headers}.items():
                self.send_header(*pair)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def tag(content):
    return hashlib.sha1(content).hexdigest()
