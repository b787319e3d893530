import pytest

from tests.support.server import Server
from tests.support.services import Postgres, Redis


@pytest.fixture
def postgres(tmp_path, migrated_postgres):
    service = Postgres(tmp_path, copy_of=migrated_postgres).start()
    yield service
    service.stop()


@pytest.fixture
def redis(tmp_path):
    service = Redis(tmp_path).start()
    yield service
    service.stop()


@pytest.fixture
def machine(postgres, redis, tmp_path):
    """Makes a server with a data folder of its own, on the shared PostgreSQL and Redis."""
    made = []

    def make(**settings):
        (folder := tmp_path / f"machine-{len(made)}").mkdir()
        shared = {"ULLAGE_DATABASE_URL": postgres.url(), "ULLAGE_REDIS_URL": redis.url}
        made.append(Server(folder, **shared | settings, ULLAGE_SECRET_KEY="shared" * 10))
        return made[-1]

    yield make
    for server in made:
        server.stop()
        assert server.process is None or "Traceback" not in server.log, server.log
