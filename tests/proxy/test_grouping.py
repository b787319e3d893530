"""Which session a call belongs to, and whether it moves that session's meter."""

import json
import random

import pytest
from multidict import CIMultiDict

from tests.support.junk import mangled
from tests.support.proxy import said
from ullage.proxy import agents
from ullage.proxy.call import Call
from ullage.proxy.conversations import Outline
from ullage.proxy.prompts import Prompt
from ullage.proxy.replies import Reply, text_digest
from ullage.proxy.sessions import Sessions

LONG_REPLY = "Rack it once the lees have settled, and top it up."
TITLE = "### Task:\nGenerate a concise title summarizing the chat history.\nUSER: {}\nASSISTANT: ok"
TOOLS = [{"type": "function", "function": {"name": "shell"}}]


def system(words):
    return {"role": "system", "content": words}


def placed(*calls, headers=()):
    """A letter for each call's session, in lower case for one that leaves the meter alone."""
    sessions, found, letters = Sessions(), {}, ""
    for texts in calls:
        tools = {"tools": TOOLS} if TOOLS in texts else {}
        body = json.dumps({"messages": said(*texts), **tools}).encode()
        outline = Outline(Prompt.of("/v1/chat/completions", body))
        session, is_aside = sessions.place(Call("", CIMultiDict(headers)), outline)
        if not is_aside:
            session.conversation.take(outline)
            session.conversation.reply = text_digest(LONG_REPLY) if "When?" in texts else None
        letter = found.setdefault(session, "ABCDEF"[len(found)])
        letters += letter.lower() if is_aside else letter
    return letters


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([["red"], ["white"], ["red", "ok", "1"], ["white", "ok", "1"]], "ABAB"),
        ([[system("s"), "red"], [system("s"), "white"], [system("s"), "red", "ok", "1"]], "ABA"),
        ([[system("9:00"), "red"], [system("9:01"), "red", "ok", "1"]], "AA"),
        (
            [[system("cook"), "hi"], [system("poet"), "hi"], [system("poet"), "hi", "ok", "1"]],
            "ABB",
        ),
        ([["ex", "ok", "red"], ["ex", "ok", "white"], ["ex", "ok", "red", "ok", "1"]], "ABA"),
        ([["hi"], ["hi", "ok", "red"], ["hi"], ["hi", "ok", "white"]], "AABB"),
        (
            [
                ["hi"],
                ["hi"],
                ["hi", "ok", "red"],
                ["hi", "ok", "white"],
                ["hi", "ok", "red", "ok", "1"],
            ],
            "AAABA",
        ),
        ([["hi"], ["hi", "ok", "red"], ["hi", "ok", "red"], ["hi", "ok", "edited"]], "AAAA"),
        ([["When?"], ["other"], ["summary", LONG_REPLY, "1"]], "ABA"),
        (
            [["red wine"], ["white wine"], [TITLE.format("red wine")], ["red wine", "ok", "1"]],
            "ABaA",
        ),
        (
            [["red"], ["red", "ok", "Write a title for this conversation"], ["red", "ok", "1"]],
            "AaA",
        ),
        ([["red"], ["Write a title for my essay on oak"]], "AB"),
        ([["red"], ["red", "ok", "Write a function that returns the tags of the session."]], "AA"),
        ([["red"], ["Create a component with a title bar for the chat app"]], "AB"),
        ([["red"], ["Write a title for this chat: " + "a customer's words " * 50]], "AB"),
        ([["hi"], ["hi", "Hello", "red"], ["hi", "Good day", "an older chat"]], "AAB"),
    ],
)
def test_calls_that_name_no_session(calls, expected):
    assert placed(*calls) == expected


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([[system("Generate a short title for this conversation."), "red"], [TOOLS, "red"]], "aA"),
        ([[TOOLS, "red"], [system("Is this command safe?"), "a long command"]], "Aa"),
        ([["red", "ok", "white"], ["Sum up"]], "Aa"),
        ([["red wine from the south"], ["Title, please"]], "Aa"),
        ([["a long first prompt"], ["a second"]], "AA"),
        ([[system("s"), "red", "ok", "white"], [system("s"), "sum"]], "AA"),
        ([[TOOLS, "red"], [TOOLS, "red", "ok", "Write a title for this chat page"]], "AA"),
        ([[TOOLS, "red"], [TOOLS, "red", "ok", "[SUGGESTION MODE: what next?]"]], "Aa"),
    ],
)
def test_calls_within_a_named_session(calls, expected):
    assert placed(*calls, headers={"x-ullage-session": "s"}) == expected


@pytest.mark.parametrize(
    ("headers", "named", "agent"),
    [
        ({"X-Ullage-Session": "s", "agent-session-id": "g"}, ("s", None), "goose"),
        (
            {"X-Claude-Code-Session-Id": "s", "x-claude-code-agent-id": "a1"},
            ("a1", "s"),
            "claude-code",
        ),
        (
            {"session-id": "s", "thread-id": "s", "user-agent": "codex_exec/0.1"},
            ("s", None),
            "codex",
        ),
        ({"session-id": "s", "thread-id": "t"}, ("s:subagent:t", "s"), None),
        (
            {"x-session-affinity": "s", "x-parent-session-id": "p", "user-agent": "opencode/1"},
            ("s", "p"),
            "opencode",
        ),
    ],
)
def test_the_headers_of_known_agents(headers, named, agent):
    headers = CIMultiDict(headers)
    assert (agents.session_in(headers)[:2], agents.agent_in(headers)) == (named, agent)


def test_junk_in_a_request_or_a_reply_raises_nothing():
    luck = random.Random(17)
    blocks = [{"type": "text", "text": "a"}, {"content": [{"text": "b"}]}, {"input": {"c": 1}}]
    call = {
        "role": "assistant",
        "content": blocks,
        "tool_calls": [{"function": {"arguments": "{}"}}],
    }
    tool = {"name": "t", "input_schema": {"properties": {"p": {"description": "d"}}}}
    request = {"model": "m", "system": blocks, "messages": [call], "tools": [tool], "prompt": ["p"]}
    request |= {"options": {"num_ctx": 9}, "input": "i"}
    usage = {
        "prompt_tokens": 5,
        "input_tokens": 5,
        "cache_read_input_tokens": 2,
        "output_tokens": 1,
    }
    reply = {"id": "i", "type": "message_start", "message": {"usage": usage, "content": blocks}}
    reply |= {"choices": [{"delta": {"content": "a"}}], "timings": {"prompt_n": 1}, "usage": usage}
    for _ in range(500):
        prompt = Prompt.of("/api/chat", json.dumps(mangled(request, luck, 3)).encode())
        assert not prompt.messages or Outline(prompt).size >= 0
        (read := Reply()).feed(json.dumps(mangled(reply, luck, 3)).encode())
        read.finish()
        assert all(0 <= count < 2**31 for count in read.counts.values())


def test_a_stream_gives_the_same_counts_wherever_it_is_split():
    stream = (
        'event: message_start\r\ndata: {"type": "message_start", "message": {"usage": '
        '{"input_tokens": 5, "cache_read_input_tokens": 70,'
        ' "cache_creation_input_tokens": 20}}}\r\n\r\n'
        'data: {"type": "content_block_delta", "delta": {"text": "酒"}}\n\n'
        'data: {"type": "message_delta", "usage": {"output_tokens": 9}}'
    ).encode()
    for place in range(len(stream)):
        reply = Reply()
        reply.is_stream = True
        reply.feed(stream[:place])
        reply.feed(stream[place:])
        reply.finish()
        assert reply.is_complete
        assert reply.counts == {"input": 95, "output": 9, "cache_read": 70, "cache_write": 20}
