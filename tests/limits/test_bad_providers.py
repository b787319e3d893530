import time

import pytest

from tests.support import free_port
from ullage.probes import runner


def drip(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    for _ in range(100):
        handler.wfile.write(b" ")
        time.sleep(0.05)


def flood(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    for _ in range(64):
        handler.wfile.write(b" " * 2**20)


def redirect(handler):
    handler.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: /elsewhere\r\n\r\n")


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (flood, "gave a reply over 8 MiB"),
        (redirect, "gave 302: redirects are not followed"),
        (lambda handler: None, "broke off"),
        ("<!doctype html><p>Sign in", "gave an HTML page, not JSON"),
        ({"data": "none"}, "gave JSON of another shape (at data)"),
        ((401, {"error": "bad key sk-secret"}), "gave 401: the key is missing or wrong"),
        ((429, ""), "gave 429: the provider is limiting requests"),
        ((500, "sk-secret"), "gave 500"),
    ],
)
def test_a_bad_reply_ends_as_a_readable_error(ask, mock_provider, monkeypatch, reply, error):
    monkeypatch.setenv("ULLAGE_KEY_TEST", "sk-secret")
    provider = mock_provider({"/v1/models": reply})
    outcome = ask("vllm", provider.url, "m", "ULLAGE_KEY_TEST")
    assert error in outcome.error
    assert "sk-secret" not in outcome.error
    assert len(provider.seen) == 1


def test_a_hung_or_dripping_reply_ends_at_the_time_limit(ask, mock_provider, monkeypatch):
    monkeypatch.setattr(runner, "TIME_LIMIT", 0.5)
    for provider in (mock_provider({}).hold(), mock_provider({"/v1/models": drip})):
        assert ask("vllm", provider.url, "m").error == "no complete answer within 0.5 s"


def test_a_dead_server_and_an_unset_key_are_named(ask):
    url = f"http://127.0.0.1:{free_port()}"
    assert ask("auto", url, "m").error.startswith(f"cannot connect to {url}")
    assert "ULLAGE_KEY_NONE is not set" in ask("vllm", url, "m", "ULLAGE_KEY_NONE").error


def test_a_models_name_cannot_leave_its_place_in_the_url(ask, mock_provider):
    provider = mock_provider({})
    assert "dot segment" in ask("anthropic", provider.url, "../../admin").error
    ask("anthropic", provider.url, "a/b?c#d")
    assert [seen.path for seen in provider.seen] == ["/v1/models/a%2Fb%3Fc%23d"]
