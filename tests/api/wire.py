"""Bare sockets to a real `dprime serve`, for what an HTTP client would not send."""

import http.client
import json
import socket
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.servers import ADMIN_KEY, Dprime, write_pool

SECONDS = 20
"""The cap on any one wait. It is no measure of speed."""
MEMORY = 600 * 2**20
"""The cap on what the server may take beyond what it started with."""
DIMS = {"face": 512, "body": 768}


@contextmanager
def capped_server(folder, **settings):
    pool = write_pool(folder, **{name: {"dim": dim} for name, dim in DIMS.items()})
    with Dprime(folder, pool, rate_limit=0, **settings) as server:
        process = psutil.Process(server.process.pid)
        if hasattr(psutil, "RLIMIT_DATA"):
            process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + MEMORY] * 2)
        server.client.timeout = SECONDS
        yield server
        assert server.process.poll() is None and "Traceback" not in server.output, server.output


def head(line, key=ADMIN_KEY, **headers):
    headers = {"host": "x"} | ({"authorization": f"Bearer {key}"} if key else {}) | headers
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([f"{line} HTTP/1.1", *lines, "\r\n"]).encode()


class Sockets(ExitStack):
    def __init__(self, server):
        super().__init__()
        self._address = "127.0.0.1", server.port

    def open(self, data=b""):
        connection = self.enter_context(socket.create_connection(self._address, SECONDS))
        connection.sendall(data)
        return connection


def reply(connection):
    """The status of the next reply, and its JSON."""
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionError):
        while data := connection.recv(2**20):
            received += data
    return received
