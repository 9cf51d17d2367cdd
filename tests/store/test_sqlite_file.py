import sqlite3
import stat
from contextlib import closing

import pytest

from app.store import database as database_module
from app.store.database import Database
from models.errors import SetupError
from tests.store.builders import add_person


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "dprime.db"


def open_at(path):
    return closing(Database.open(f"sqlite:///{path}"))


def test_a_new_file_is_private_and_alone(path):
    with open_at(path):
        pass
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("size", [0, 1, 100, 1_024, 20_000])
def test_a_file_that_was_cut_short_is_refused_and_left_as_it_is(path, size):
    with open_at(path) as database:
        add_person(database, "badge-17")
    path.write_bytes(cut := path.read_bytes()[:size])
    for _ in range(2):
        with pytest.raises(SetupError, match=r"is empty|malformed"), open_at(path):
            pass
    assert path.read_bytes() == cut


def test_the_log_beside_an_emptied_file_is_left_too(path):
    path.parent.mkdir()
    path.touch()
    (log := path.with_name("dprime.db-wal")).write_bytes(b"the latest changes")
    with pytest.raises(SetupError, match="dprime restore"), open_at(path):
        pass
    assert log.read_bytes() == b"the latest changes"


def test_an_emptied_file_that_something_has_opened_since_is_refused(path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    with pytest.raises(SetupError, match="is empty"), open_at(path):
        pass


def test_a_first_start_that_dies_can_be_made_again(path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(database_module.command, "upgrade", lambda *_: 1 / 0)
        Database.open(f"sqlite:///{path}")
    with open_at(path) as database:
        assert add_person(database, "badge-17")


def test_a_sqlite_without_returning_is_named_as_the_cause(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"3\.35"), open_at(path):
        pass


def test_commits_reach_the_disk_on_macos_too(path):
    with open_at(path) as database, database.read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1


def test_a_read_that_outlasts_the_close_leaves_no_log_behind(path):
    with open_at(path) as database:
        reading = database.read()
        reading.__enter__().exec_driver_sql("SELECT count(*) FROM keys").scalar()
    reading.__exit__(None, None, None)
    assert list(path.parent.iterdir()) == [path]
