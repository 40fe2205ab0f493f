import pytest

from tests.core.export import database_servers

DATABASE_SERVERS = {
    "postgresql": database_servers.start_postgresql,
    "mariadb": database_servers.start_mariadb,
}


@pytest.fixture(scope="package", params=DATABASE_SERVERS)
def server(request):
    with DATABASE_SERVERS[request.param]() as database:
        yield database
