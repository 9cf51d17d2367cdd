import pytest

from tests.servers import Postgres

pytest_plugins = ["tests.pauses", "tests.priority", "tests.skips"]


@pytest.fixture(scope="session")
def postgres():
    """One cluster for the whole run. A test that kills PostgreSQL starts its own."""
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'data' / 'dprime.db'}"
    else:
        yield request.getfixturevalue("postgres_url")


@pytest.fixture
def crowd():
    from tests.service.crowd import Crowd

    return Crowd()


@pytest.fixture
def site(tmp_path):
    """The service, with an empty gallery of two external channels."""
    from tests.service.site import Site

    with Site(tmp_path) as running:
        yield running


@pytest.fixture
def full_site(tmp_path, crowd):
    """The same, with enough of the crowd enrolled to be calibrated."""
    from tests.service.site import Site

    with crowd.enrol_in(Site(tmp_path)) as running:
        yield running
