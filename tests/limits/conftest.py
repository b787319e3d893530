import html

import pytest
from asgiref.sync import async_to_sync
from django.test import Client
from django.utils.html import strip_tags

from sessions_app.models import Provider
from ullage.probes import Endpoint, runner


@pytest.fixture
def ask():
    def run(kind, url, model=None, key_env=""):
        endpoint = Endpoint(kind, url, key_env)
        if model is None:
            return async_to_sync(runner.ask_models)(endpoint)
        return async_to_sync(runner.ask_limit)(endpoint, model)

    return run


@pytest.fixture
def browser(admin):
    client = Client()
    client.force_login(admin)
    return client


@pytest.fixture
def text_of(browser):
    """A page's words, or with `data` those of the page that a form leads to."""

    def read(path, data=None):
        reply = browser.get(path) if data is None else browser.post(path, data, follow=True)
        assert reply.status_code == 200
        return " ".join(html.unescape(strip_tags(reply.content.decode())).split())

    return read


@pytest.fixture
def tiny(mock_provider, admin):
    """A pretend Ollama that serves `tiny:latest` with 4,096, registered as of kind `auto`."""
    loaded = {"models": [{"name": "tiny:latest", "context_length": 4096}]}
    mock = mock_provider({"/api/version": {"version": "1"}, "/api/ps": loaded, "/api/tags": loaded})
    mock.row = Provider.objects.create(name="box", url=mock.url)
    return mock
