import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection

from sessions_app.models import Provider, Token
from tests.support.ledger import Ledger
from tests.support.provider import MockProvider, vllm_models
from tests.support.server import Api, Server
from tests.support.services import Postgres


@pytest.fixture(scope="session")
def django_db_modify_db_settings(tmp_path_factory):
    if not settings.ON_POSTGRES:
        yield
        return
    postgres = Postgres(tmp_path_factory.mktemp("postgres")).start()
    settings.DATABASES["default"]["PORT"] = postgres.port
    yield
    postgres.stop()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """It is in a scratch folder anyway, and the writer's thread never lets go of it."""
    return True


@pytest.fixture
def admin(transactional_db):
    return User.objects.create_superuser("admin")


@pytest.fixture
def member(admin):
    return User.objects.create_user("member")


@pytest.fixture
def unstarted_server(admin, tmp_path):
    """It shares the tests' database, so that they can set up and inspect rows directly."""
    pattern = (
        "postgres://ullage@127.0.0.1:{PORT}/{NAME}" if settings.ON_POSTGRES else "sqlite:///{NAME}"
    )
    database = pattern.format(**connection.settings_dict)
    server = Server(tmp_path, ULLAGE_DATABASE_URL=database, ULLAGE_SECRET_KEY=settings.SECRET_KEY)
    yield server
    server.stop()
    assert server.process is None or "Traceback" not in server.log, server.log


@pytest.fixture
def server(unstarted_server):
    return unstarted_server.start()


@pytest.fixture
def api_for(unstarted_server):
    def build(user, scope="admin"):
        return Api(unstarted_server, Token(user=user, name="test-token", scope=scope).issue())

    return build


@pytest.fixture
def api(server, api_for, admin):
    return api_for(admin)


@pytest.fixture
def mock_provider():
    started = []

    def start(routes):
        started.append(MockProvider(routes))
        return started[-1]

    yield start
    for provider in started:
        provider.stop()


@pytest.fixture
def register(mock_provider, admin):
    """Starts a pretend vLLM with these models' windows, and registers it."""

    def build(name="local", **windows):
        mock = mock_provider({"/v1/models": vllm_models(**windows)})
        mock.row = Provider.objects.create(name=name, kind="vllm", url=mock.url)
        return mock

    return build


@pytest.fixture
def ledger(db):
    return Ledger(User.objects.create_user("someone"))
