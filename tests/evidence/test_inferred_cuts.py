"""With no proxy, a cut is told from how the fill moves."""

from datetime import datetime

import pytest

from sessions_app.models import Alert
from tests.support import event, reading
from tests.support.ledger import request
from tests.support.pages import words_on
from ullage.sources.acp import Translator

OPEN = event("open", provider="ollama", model="tiny")
SERVED = event("limit", provider="ollama", model="tiny", served=4096)


def fills(*used, size=128_000):
    return [reading(one, size) for one in used]


def after(characters, used, **more):
    items = [
        {"category": name, "size": size} for name, size in {"user": characters, **more}.items()
    ]
    return reading(used, 128_000, items=items)


@pytest.mark.parametrize(
    ("events", "cuts", "compactions"),
    [
        ([SERVED, *fills(3200, 3900, 2300)], 1, 0),
        ([*fills(3200, 3900, 2300), SERVED], 1, 0),
        ([SERVED, *fills(3900, 2300, 2600, 1700)], 2, 0),
        ([SERVED, *fills(4106)], 1, 0),
        ([request("r", 4096), SERVED, *fills(4097)], 1, 0),
        ([SERVED, *fills(3700), after(2200, 3900)], 1, 0),
        ([SERVED, *fills(2000), after(9000, 1200)], 1, 0),
        ([SERVED, *fills(3900, 2300), event("overflow", truncated=True, prompt=7000)], 1, 0),
        ([*fills(3900, 2300), event("overflow", truncated=True, prompt=7000)], 1, 0),
        ([SERVED, request("r", 4000, output=200)], 0, 0),
        ([SERVED, *fills(3000), after(2200, 3600)], 0, 0),
        ([SERVED, *fills(3800), after(2000, 3700, reasoning=3000)], 0, 0),
        ([SERVED, *fills(2000, 500)], 0, 1),
        ([SERVED, *fills(3500), after(10, 500)], 0, 1),
        ([SERVED, *fills(3900, 900, size=4096)], 0, 1),
        ([SERVED | {"kind": "llamacpp"}, *fills(3900, 900)], 0, 1),
        ([SERVED, *fills(3900), event("compaction"), *fills(900)], 0, 1),
        ([SERVED, *fills(3900, 900), event("compaction", before=3900, after=900)], 0, 1),
        (
            [*fills(4106), event("configure", model="b"), SERVED | {"model": "b"}, *fills(4106)],
            0,
            0,
        ),
    ],
)
def test_what_is_taken_for_a_cut(api, events, cuts, compactions):
    api.send(OPEN, *events)
    assert (len(api.items("overflows")), len(api.items("compactions"))) == (cuts, compactions)
    assert bool(api.session()["overflow"]) == bool(cuts)


def test_the_page_says_since_when_until_the_window_is_raised(api, admin):
    api.send(OPEN, SERVED, *fills(3900, 2300, 3900, 2000))
    first, _ = api.items("overflows")
    words = words_on(f"/sessions/{api.session()['id']}/", admin)
    assert f"Since {datetime.fromisoformat(first['at']):%d %b %H:%M} UTC. History was" in words
    assert (api.session()["tokens_left"], api.get("/board")["summary"]["near"]) == (0, 1)
    assert "history cut" in words_on("/", admin)
    assert "OLLAMA_CONTEXT_LENGTH=128000" in Alert.objects.get(kind="overflow").text

    api.send(SERVED | {"served": 32_768})
    assert (api.session()["overflow"], len(api.items("overflows"))) == (None, 2)


def test_gooses_unannounced_compaction_on_request_is_no_cut(api):
    def read(used):
        update = {"sessionUpdate": "usage_update", "used": used, "size": 128_000}
        return tap.feed(
            "agent", {"method": "session/update", "params": {"sessionId": "s", "update": update}}
        )

    tap, prompt = Translator(), {"sessionId": "s", "prompt": [{"type": "text", "text": "/compact"}]}
    tap.feed("agent", {"id": 0, "result": {"protocolVersion": 1, "agentInfo": {"name": "goose"}}})
    api.send(OPEN, SERVED, *read(4050))
    api.send(
        *tap.feed("client", {"id": 1, "method": "session/prompt", "params": prompt}), *read(76)
    )
    assert api.items("overflows") == []
    assert [(c["before"], c["after"]) for c in api.items("compactions")] == [(4050, 76)]
