import pytest
from asgiref.sync import async_to_sync

from ullage.probes import Endpoint, runner


@pytest.fixture
def ask():
    def run(kind, url, model=None, key_env=""):
        endpoint = Endpoint(kind, url, key_env)
        if model is None:
            return async_to_sync(runner.ask_models)(endpoint)
        return async_to_sync(runner.ask_limit)(endpoint, model)

    return run
