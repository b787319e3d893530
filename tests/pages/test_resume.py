import re

import pytest

from tests.support import event
from tests.support.pages import signed_in, words_on

UUID = "5b0e7c52-91d4-4f6a-8c3e-2a7d90b4e1f8"


def offered(api, user, name):
    page = signed_in(user).get(f"/sessions/{api.session(name)['id']}/").text
    return re.findall(r"<pre.*?>(.*?)</pre>", page, re.DOTALL)


@pytest.mark.parametrize(
    ("agent", "name", "command"),
    [
        ("claude-code", UUID, "claude --resume"),
        ("@agentclientprotocol/claude-agent-acp", UUID, "claude --resume"),
        ("codex", UUID, "codex resume"),
        ("codex_exec", UUID, "codex resume"),
        ("gemini-cli", UUID, "gemini --resume"),
        ("qwen-code", UUID, "qwen --resume"),
        ("OpenCode", "ses_4f2a9c01ffeAbCd", "opencode --session"),
        ("goose", "20261226_1", "goose session --resume --session-id"),
    ],
)
def test_each_agent_has_its_command(api, admin, agent, name, command):
    api.send(event("open", name, agent=agent), event("close", name))
    assert offered(api, admin, name) == [f"{command} {name}"]


def test_nothing_is_offered_that_a_shell_or_the_agent_could_take_for_more_than_an_id(api, admin):
    names = ["a; ls", "$(ls)", "`ls`", "a'b", 'a"b', "a\nls", "--yolo", "%PATH%", "a b", "а", "a&b"]
    api.send(*(event("open", name, agent="codex") for name in names))
    assert [offered(api, admin, name) for name in names] == [[]] * len(names)


def test_an_unknown_agent_has_none(api, admin):
    api.send(event("open", UUID, agent="my-agent"))
    assert offered(api, admin, UUID) == []


def test_a_subagent_is_resumed_through_its_topmost_parent(api, admin):
    api.send(event("open", UUID, agent="codex", project="shop"))
    api.send(event("open", "child", parent=UUID), event("open", parent="child", agent="codex"))
    assert offered(api, admin, "s") == [f"codex resume {UUID}"]
    said = words_on(f"/sessions/{api.session()['id']}/", admin)
    assert "Resume shop, which runs this subagent, on laptop, in the folder shop" in said
