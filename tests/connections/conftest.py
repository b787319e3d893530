import pytest

from tests.support import database
from tests.support.inspected import Inspected


@pytest.fixture
def unstarted_server(admin, tmp_path):
    server = Inspected(tmp_path, **database.server_settings())
    yield server
    server.stop()
