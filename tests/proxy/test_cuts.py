"""Real Ollama cuts a prompt and answers 200."""

import json
import re
from collections import Counter

import pytest

from benchmarks import chats
from sessions_app.models import Alert, Overflow
from tests.support import eventually
from tests.support.model_servers import PLAIN, write_tiny_model
from tests.support.pages import words_on
from tests.support.proxy import said
from ullage.proxy import cuts
from ullage.proxy.prompts import Prompt
from ullage.proxy.vocabulary import Vocabulary

WINDOW, EACH = 512, 50
ROLES = ("system", "user", "assistant")
MARKED = "{{ range .Messages }}<|{{ .Role }}\n{{ .Content }}<|{{ end }}"


def chat(proxy, *texts, session="s", **options):
    options = {"num_predict": 1, **options}
    return proxy.chat(*texts, session=session, path="/api/chat", options=options, stream=False)


def test_dropped_history_is_on_the_board_with_its_remedy(server, api, admin, proxy_to, ollama):
    ollama.start()
    proxy = proxy_to(ollama)
    assert chat(proxy, *["b" * 1500] * 7).json()["prompt_eval_count"] == 3001

    eventually(lambda: api.session() and api.session()["used"] and api.session()["overflow"])
    assert "cut: about 10,500 sent, 3,001 read" in words_on("/", admin)
    assert "Set OLLAMA_CONTEXT_LENGTH=5120" in api.session()["warnings"][0]
    assert [(o["limit"], o["prompt"]) for o in api.items("overflows")] == [(4096, 10_500)]

    chat(proxy, *["b" * 1500] * 8, "c")
    chat(proxy, "b" * 1500, "a", "anew")
    eventually(lambda: api.spent()[0] == 3)
    assert (api.session()["overflow"], len(api.items("overflows"))) == (None, 2)
    assert Alert.objects.filter(kind="overflow").get().title == "s is losing history"


def test_a_requests_own_window_counts_for_it_alone(server, api, proxy_to, ollama):
    ollama.start()
    proxy = proxy_to(ollama)
    for _ in range(2):
        chat(proxy, "b" * 4500, session="roomy", num_ctx=100_000)
        chat(proxy, "b" * 1000, session="usual")
        chat(proxy, "b" * 1000, session="tight", num_ctx=512)
    chat(proxy, "b" * 1000, session="usual")
    proxy.stop()

    limits = {name: api.limit(name)[0] for name in ("roomy", "usual", "tight")}
    assert limits == {"roomy": 5120, "usual": 4096, "tight": 512}
    assert {row.session.name for row in Overflow.objects.all()} == {"tight"}
    assert [c for c in api.corrections("usual") if c[1] != 4096] == []
    assert "Raise num_ctx in the client's requests to 1024" in api.session("tight")["warnings"][0]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("tokens", ["bytes", "words"])
def test_all_that_are_a_quarter_over_are_caught_and_none_that_fit(server, proxy_to, ollama, tokens):
    """The truth is what Ollama reads of the same chat, given room for all of it."""
    if tokens == "words":
        text = "".join(piece for kind in chats.KINDS for piece in chats.pieces_of(kind))
        words = Counter(re.findall(r" ?[A-Za-z]+| +|[^\W\d_a-zA-Z]{1,2}|\n", text))
        ollama.model_file = ollama.folder / "words.gguf"
        write_tiny_model(
            ollama.model_file, [*(w for w, _ in words.most_common(1500)), "<|", *ROLES]
        )
    template, per_message = (MARKED, 5) if tokens == "words" else (PLAIN, 0)
    ollama.start(template=template)
    asked = {"model": "tiny", "stream": False, "options": {"num_predict": 1, "num_ctx": 5120}}

    known = Vocabulary.of(
        ollama.http.post("/api/show", json={"model": "tiny", "verbose": True}).json()
    )

    def about(messages):
        return known.count(one["content"] for one in messages) + per_message * len(messages)

    def truth(messages):
        reply = ollama.http.post("/api/chat", json=asked | {"messages": messages})
        return reply.json()["prompt_eval_count"]

    made = dict(chats.around(WINDOW, EACH, about, truth))
    proxy = proxy_to(ollama)
    for name, messages in made.items():
        assert chat(proxy, *messages, session=name, num_ctx=WINDOW).status_code == 200
    proxy.stop()
    caught = dict(Overflow.objects.exclude(prompt=None).values_list("session__name", "prompt"))
    flagged = set(Overflow.objects.values_list("session__name", flat=True))
    assert flagged == set(caught) == {name for name in made if name.startswith("over")}


@pytest.mark.parametrize(
    ("sizes", "read", "earlier", "sent"),
    [
        ([12_000], 3000, None, None),
        ([20_000], 4096, None, 5000),
        ([20_000, 20_000, 100], 25, None, 10_025),
        ([3000, 1500, 1500], 3001, cuts.Measured(3000, 3001, 3001), 6002),
        ([3000, 500, 500], 4001, cuts.Measured(3000, 3001, 3001), None),
    ],
)
def test_with_no_vocabulary_only_what_is_sure_is_flagged(sizes, read, earlier, sent):
    body = json.dumps({"messages": said(*("b" * size for size in sizes))}).encode()
    assert cuts.sent_if_cut(Prompt.of("/api/chat", body), read, 4096, None, earlier) == sent


def test_tools_that_a_template_leaves_out_are_no_cut(server, api, proxy_to, ollama):
    ollama.start(template="{{ if and .Tools (eq (len .Messages) 1) }}{{ .Tools }}{{ end }}" + PLAIN)
    proxy, tool = proxy_to(ollama), {"name": "t", "description": "d" * 2500}
    messages = [*said("go", "ok"), {"role": "tool", "content": "b" * 2500}]
    proxy.chat(*messages, session="s", tools=[{"type": "function", "function": tool}])
    proxy.stop()
    assert (api.session()["used"], api.items("overflows")) == (2506, [])


def test_a_window_that_shrank_is_probed_again_at_once(server, api, proxy_to, ollama):
    ollama.start()
    chat(proxy := proxy_to(ollama), "b", session="before")
    eventually(lambda: api.session("before") and api.limit("before")[0] == 4096)
    ollama.start(OLLAMA_CONTEXT_LENGTH="1024")
    chat(proxy, "b" * 900, "a", "b" * 900)
    proxy.stop()
    assert (api.limit(), api.session()["overflow"]) == (
        (1024, "served"),
        "cut: about 1,800 sent, 902 read",
    )


@pytest.mark.parametrize(("keep_alive", "cuts_seen"), [("5m", 1), ("0", 0)])
def test_a_stream_with_no_usage_leaves_the_fill_unknown(
    server, api, proxy_to, ollama, keep_alive, cuts_seen
):
    """With the model unloaded at once, nothing at all is known of such a call."""
    ollama.start(OLLAMA_KEEP_ALIVE=keep_alive)
    (proxy := proxy_to(ollama)).chat("b" * 500, session="s")
    for size in (6000 if cuts_seen else 3000, 3000):
        proxy.chat("b" * size, session="s", stream=True)
    proxy.stop()
    session = api.session()
    assert (session["used"], session["overflow"], len(api.items("overflows"))) == (
        None,
        None,
        cuts_seen,
    )
