import re

import pytest
from rich.console import Console

from tests.support import event, reading
from tests.support.ledger import request
from ullage.commands import board_text


@pytest.fixture
def printed(api, monkeypatch, capsys):
    def at(width):
        terminal = Console(width=width, force_terminal=True, color_system=None)
        monkeypatch.setattr(board_text, "Console", lambda **_: terminal)
        board_text.show(api.get("/board"))
        return capsys.readouterr().out

    return at


def test_the_terminal_says_why_a_session_has_stopped(api, printed):
    api.send(event("open", "child", parent="s", agent="my-agent"), request("r", 600, "child"))
    api.send(event("state", "broken", state="idle", outcome="failed"))
    api.http.put(f"/sessions/{api.session()['id']}/budget", json={"tokens": 500})
    text = printed(200)
    assert re.search(r"broken .* failed", text)
    assert re.search(r"child .* my-agent +budget spent", text)
    assert "idle" not in text


def test_the_terminal_cuts_no_number(api, printed):
    api.send(event("open", title="a title that is much too long to fit"))
    for currency in ("EUR", "JPY", "USD"):
        api.send(reading(123_456, 1_000, cost={"amount": 987_654.32, "currency": currency}))
    for width in (40, 60, 80, 200):
        text = printed(width)
        assert "12345%" in text, text
        assert text.count("987,654.32") == (6 if width == 200 else 3), text
