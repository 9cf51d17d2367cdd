"""Behind a pooler that gives each transaction whichever session is free."""

import os
import shutil
import tempfile
from contextlib import closing, suppress

import psycopg
import pytest

from app.store.database import Database
from models.errors import Unavailable
from tests.servers import Program, find_program
from tests.service.site import Site, ok


class PgBouncer(Program):
    def __init__(self, postgres, url):
        self.program = find_program("pgbouncer", "/usr/sbin")
        # Not under pytest's folder, which another user cannot enter.
        super().__init__(tempfile.mkdtemp(prefix="dprime-pgbouncer-"))
        self.folder.chmod(0o755)
        self.url = url.replace(f":{postgres.port}/", f":{self.port}/")
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=dprime\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def command(self):
        return [self.program, self.folder / "pgbouncer.ini"]

    def options(self):
        """It refuses to run as root."""
        return {"user": "nobody"} if os.geteuid() == 0 else {}

    def is_up(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


@pytest.fixture
def pooled_url(postgres, postgres_url):
    with PgBouncer(postgres, postgres_url) as pooler:
        yield pooler.url
    shutil.rmtree(pooler.folder)


def test_the_service_works(tmp_path, pooled_url, crowd):
    with Site(tmp_path, database_url=pooled_url) as site:
        for number in range(12):  # psycopg would prepare a statement at its sixth use
            id = site.enrol(f"badge-{number}", crowd.sample(number))["id"]
            assert site.identify(crowd.sample(number), admit=False)["id"] == id
            ok(site.client.delete(f"/identities/{id}"))
        assert site.get("/events")["total"] == 36


def test_a_wait_for_the_write_lock_still_ends(pooled_url):
    with (
        closing(Database.open(pooled_url, timeout=0.2)) as database,
        database.write(),
        pytest.raises(Unavailable),
        database.write(),
    ):
        pass
