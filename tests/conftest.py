"""A test gets the cheapest server that will do, by the fixtures that it names.

| It names | It gets |
|---|---|
| `api` alone | Django's request handler in this process: no socket, probe or timer |
| `server` | A real `ullage serve`, shared with the tests around it |
| `own_server` | One that it may stop, kill or start again |
| `unstarted_server` | One that it sets up and starts itself |

All of them use the test's database, so that it can set up and inspect rows directly.
"""

from datetime import UTC, datetime

import pytest
from django.conf import settings
from django.contrib.auth.models import User

from sessions_app.models import Provider, Token
from sessions_app.writing.writer import writer
from tests.support import database, eventually, quotas
from tests.support.ledger import Ledger
from tests.support.model_servers import LlamaServer, OllamaServer, write_tiny_model
from tests.support.provider import MockProvider, vllm_models
from tests.support.proxy import Proxy
from tests.support.server import Api, Server, SharedServer
from tests.support.services import Postgres

PRIVATE_SERVERS = {"own_server", "unstarted_server"}


def _shares_a_server(test):
    return "server" in test.fixturenames and PRIVATE_SERVERS.isdisjoint(test.fixturenames)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    # Together, because the shared server is stopped for any other test that uses the database.
    items.sort(key=lambda test: not _shares_a_server(test))


@pytest.fixture(autouse=True)
def _quota_clock():
    quotas.clock.zero = datetime.now(UTC).replace(microsecond=0)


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


@pytest.fixture(scope="session")
def shared_server(django_db_setup, tmp_path_factory):
    server = SharedServer(tmp_path_factory.mktemp("shared"), **database.server_settings())
    yield server
    server.stop()


@pytest.fixture
def db(db, shared_server):
    shared_server.stop()


@pytest.fixture
def transactional_db(request, shared_server, django_db_blocker):
    """Django's own would empty the tables in a way that a running server cannot outlive."""
    if not _shares_a_server(request):
        shared_server.stop()
    with django_db_blocker.unblock():
        yield
        # A job that nobody waits for would otherwise lose the database with its lock still held.
        eventually(lambda: writer.idle)
        database.empty()


@pytest.fixture
def admin(transactional_db):
    return User.objects.create_superuser("admin")


@pytest.fixture
def member(admin):
    return User.objects.create_user("member")


@pytest.fixture
def unstarted_server(admin, tmp_path):
    server = Server(tmp_path, **database.server_settings())
    yield server
    server.stop()
    assert server.process is None or "Traceback" not in server.log, server.log


@pytest.fixture
def own_server(unstarted_server):
    return unstarted_server.start()


@pytest.fixture
def server(request, admin, shared_server):
    if not _shares_a_server(request):
        yield request.getfixturevalue("own_server")
        return
    yield shared_server.lend_to(admin)
    assert "Traceback" not in shared_server.log, shared_server.log


@pytest.fixture
def api_for(request, admin):
    named = [n for n in ("server", "own_server", "unstarted_server") if n in request.fixturenames]
    server = request.getfixturevalue(named[0]) if named else None

    def build(user, scope="admin"):
        return Api(server, Token(user=user, name="test-token", scope=scope).issue())

    return build


@pytest.fixture
def api(api_for, admin):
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


@pytest.fixture(scope="session")
def migrated_postgres(tmp_path_factory):
    """Stopped, for tests to copy. Its database `template1` is still empty."""
    postgres = Postgres(folder := tmp_path_factory.mktemp("migrated")).start()
    Server(folder, ULLAGE_DATABASE_URL=postgres.url()).run("token", "list").check_returncode()
    postgres.stop()
    return postgres


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tiny.gguf"
    write_tiny_model(path)
    return path


@pytest.fixture
def llama(tmp_path, model_file):
    server = LlamaServer("llama-server", tmp_path, model_file)
    yield server
    server.stop()


@pytest.fixture
def ollama(tmp_path, model_file):
    server = OllamaServer("ollama", tmp_path, model_file)
    yield server
    server.stop()


@pytest.fixture
def proxy_to(request, tmp_path):
    """It reports to the test's server, if that has one."""
    has_server = "server" in request.fixturenames
    env = (request.getfixturevalue("server") if has_server else Server(tmp_path)).env
    started = []

    def start(upstream, *options):
        started.append(Proxy(env | {"ULLAGE_SOURCE": "laptop"}, tmp_path, upstream.url, *options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.stop()
