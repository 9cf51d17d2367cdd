from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from app.store import identities, log, tables
from app.store.database import Database
from app.store.records import IdentityRecord
from models.errors import SetupError
from tests.servers import free_port
from tests.store.builders import add_person


def test_the_migration_builds_the_tables(database):
    with database.read() as connection:
        options = {"include_name": lambda name, *_: name != "spacer"}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, tables.metadata) == []


def test_the_migration_has_the_keys_and_index_conditions_that_alembic_does_not_compare(database):
    inspector = inspect(database.engine)
    where = f"{database.engine.dialect.name}_where"
    for table in tables.metadata.sorted_tables:
        key = inspector.get_pk_constraint(table.name)["constrained_columns"]
        assert key == [column.name for column in table.primary_key]
        found = inspector.get_indexes(table.name)
        partial = {index["name"] for index in found if where in index.get("dialect_options", {})}
        assert partial == {
            index.name for index in table.indexes if index.dialect_kwargs.get(where) is not None
        }


def test_on_sqlite_a_spacer_comes_before_all_personal_data(tmp_path):
    database = Database.open(f"sqlite:///{tmp_path / 'dprime.db'}")
    personal = {
        "identity",
        "search",
        "consent",
        "metadata",
        "vectors",
        "jpeg",
        "thumbnail",
        "files",
    }
    for table in tables.metadata.tables:
        names = [column["name"] for column in inspect(database.engine).get_columns(table)]
        assert personal.isdisjoint(takewhile(lambda name: name != "spacer", names))
    database.close()


def test_opening_again_keeps_the_data(database, database_url):
    person, _ = add_person(database, "badge-17")
    again = Database.open(database_url)
    with again.read() as connection:
        assert identities.every(connection) == [person]
    again.close()


def test_a_schema_from_the_future_is_refused(database, database_url):
    with database.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(SetupError, match="newer dprime"):
        Database.open(database_url)


@pytest.mark.parametrize("way", ["write", "bulk_write"])
def test_a_failed_write_leaves_nothing(database, way):
    with pytest.raises(KeyError), getattr(database, way)() as write:
        identities.add(write, IdentityRecord(identity="badge-17"))
        raise KeyError
    with database.read() as connection:
        assert (identities.every(connection), log.head(connection)) == ([], 0)


@pytest.mark.parametrize(("shared", "journal"), [(False, "delete"), (True, "wal")])
def test_a_bulk_write_leaves_the_write_ahead_log_only_when_alone(tmp_path, shared, journal):
    def mode(connection):
        return connection.exec_driver_sql("PRAGMA journal_mode").scalar()

    database, other = (Database.open(f"sqlite:///{tmp_path / 'a.db'}", timeout=0.2) for _ in "12")
    if not shared:
        other.close()
    with database.bulk_write() as write:
        identities.add(write, IdentityRecord(identity="badge-17"))
        assert mode(write.connection) == journal
    with other.read() as connection:
        assert (len(identities.every(connection)), mode(connection)) == (1, "wal")
    database.close()
    other.close()


def test_a_read_is_one_snapshot(database):
    with database.read() as connection, ThreadPoolExecutor(1) as other:
        assert log.head(connection) == 0
        other.submit(add_person, database, "badge-17").result()
        assert identities.every(connection) == []


@pytest.mark.parametrize("url", ["nonsense", "mysql://a:secret@127.0.0.1/b", "sqlite://"])
def test_other_urls_are_refused(url):
    with pytest.raises(SetupError, match="postgresql://USER") as error:
        Database.open(url)
    assert "secret" not in error.value.detail


def test_an_absent_server_is_reported_without_the_password():
    with pytest.raises(SetupError, match="refused") as error:
        Database.open(f"postgres://dprime:secret@127.0.0.1:{free_port()}/dprime")
    assert "secret" not in error.value.detail


def test_a_file_that_is_no_database_is_reported(tmp_path):
    (tmp_path / "dprime.db").write_text("Not a database. " * 100)
    with pytest.raises(SetupError, match="not a database"):
        Database.open(f"sqlite:///{tmp_path / 'dprime.db'}")
