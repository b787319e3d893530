"""What Claude Code, Codex and Gemini CLI really sent, against the totals of the model's server."""

import random

import pytest
from django.contrib.auth.models import User

from sessions_app.core.ledger import PICO, Counts
from sessions_app.models import Event, Request, Trace
from tests.support.ledger import Ledger
from tests.support.otlp import bodies, export, post, read, truth

CLAUDE, CLAUDES_HELPER = "03900242-2d16-43a3-b27d-1853fb5cc08d", "a7bf8d262f808146f"
CODEX = "01a2b123-e241-7c40-b1ec-f069ef282073"
GEMINI = "6f4be53f-a26c-4646-88cd-cfc71357b7f7"

# For each session: its parent, provider, requests and fill.
SESSIONS = {
    "claude-code": {
        CLAUDE: (None, "anthropic", 12, 22_099),
        CLAUDES_HELPER: (CLAUDE, "anthropic", 1, 7_044),
    },
    "claude-code-no-request-id": {
        "7e423fa8-73bd-495a-a80e-3f21c4ee8845": (None, "anthropic", 1, 31_100)
    },
    "codex": {
        CODEX: (None, "mock", 8, 14_077),
        "01a2b124-79d1-74a0-9e71-3c4f828d7a58": (CODEX, "mock", 1, 9_044),
    },
    "gemini-cli": {
        GEMINI: (None, "google", 10, 14_077),
        "11702820-d428-43ab-bcdd-93bc810cffa4": (GEMINI, "google", 3, 118),
    },
}


def listed(ledger):
    return {
        s.name: (s.parent and s.parent.name, s.provider, s.totals.own.requests, s.meter.used)
        for s in ledger.sessions.all()
    }


@pytest.mark.parametrize("agent", SESSIONS)
def test_the_totals_and_sessions_are_right_in_any_order_and_sent_twice(db, agent):
    sent, luck = bodies(agent), random.Random(agent)
    orders = [sent, sent[::-1], *(luck.sample(sent, len(sent)) for _ in range(3))]
    for n, order in enumerate(orders):
        ledger = Ledger(User.objects.create_user(f"user{n}"))
        for _ in range(2):
            assert export(ledger, *order).total() == Counts(*truth(agent)["totals"].values())
            assert listed(ledger) == SESSIONS[agent]
    assert not Request.objects.filter(provider="")


@pytest.mark.parametrize("agent", SESSIONS)
def test_each_body_gets_a_plain_success(api, agent):
    for path, body in zip(bodies(agent), truth(agent)["bodies"], strict=True):
        kind = {"Content-Type": body["content_type"]}
        reply = post(api, body["path"], kind, content=path.read_bytes())
        assert (reply.status_code, reply.content in (b"", b"{}")) == (200, True)
    assert post(api, "/v1/metrics", json={"resourceMetrics": [{}]}).json() == {}


def test_claude_code_gives_its_window_its_cost_and_its_compaction(ledger):
    export(ledger, *bodies("claude-code"))
    for session in ledger.sessions:
        assert (session.meter.limit.tokens, session.meter.limit.origin) == (200_000, "agent")
    assert sum(Request.objects.values_list("stated_cost", flat=True)) == 454_989 * PICO // 10**6
    compactions = ledger.session(CLAUDE).compactions
    assert list(compactions.values_list("before", "after", "inferred")) == [(66_088, 3_152, False)]


def test_gemini_clis_compression_is_a_compaction(ledger):
    export(ledger, *bodies("gemini-cli"))
    told = ledger.session(GEMINI).compactions.filter(inferred=False)
    assert list(told.values_list("before", "after")) == [(48_000, 177)]
    assert [one.automatic for body in bodies("gemini-cli") for one in read(body).compactions] == [
        False
    ]


def test_codex_never_lists_its_title_call_and_keeps_no_text(ledger):
    for body in bodies("codex"):
        assert listed(export(ledger, body)).keys() <= SESSIONS["codex"].keys()
    assert Request.objects.get(context=False).input == 111
    assert "[text]" not in str([*Trace.objects.values(), *Event.objects.values()])


@pytest.mark.parametrize(
    ("agent", "key"),
    [
        ("claude-code-no-request-id", "otel-ae2fa3ae724d3d2a4cf5474e92e6bf56"),
        ("codex", "otel-d4b862c8d27216a453474f6d07d0da11"),
        ("gemini-cli", "otel-063c45cca1224f75df2171a634651a1d"),
    ],
)
def test_a_call_with_no_id_keeps_the_key_that_earlier_releases_gave_it(ledger, agent, key):
    export(ledger, *bodies(agent))
    assert Request.objects.latest("at").key == key
