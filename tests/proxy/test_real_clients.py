"""The official clients, through the proxy, to real Ollama and llama.cpp."""

import anthropic
import ollama as ollama_client
import openai
import pytest

from tests.support import eventually
from tests.support.proxy import said

TEXT = "b" * 100
"""101 tokens."""


def call_every_way(url, *, has_own_routes):
    """Each in a session named after it."""
    chat = {"model": "tiny", "messages": said(TEXT)}
    for stream in (False, True):

        def client(kind, name, stream=stream, path=""):
            named = {"X-Ullage-Session": f"{name} {stream}"}
            return kind(base_url=url + path, api_key="none", default_headers=named)

        def gpt(name):
            return client(openai.OpenAI, name, path="/v1")

        usage = {"stream_options": {"include_usage": True}} if stream else {}
        short = {"stream": stream, "max_tokens": 2}
        yield gpt("chat").chat.completions.create(**chat, **short, **usage)
        yield gpt("text").completions.create(model="tiny", prompt=TEXT, **short, **usage)
        yield gpt("responses").responses.create(
            model="tiny", input=TEXT, max_output_tokens=2, stream=stream
        )
        yield client(anthropic.Anthropic, "messages").messages.create(**chat, **short)
        for route in ("chat", "generate") if has_own_routes else ():
            own = ollama_client.Client(url, headers={"X-Ullage-Session": f"own {route} {stream}"})
            given = chat if route == "chat" else {"model": "tiny", "prompt": TEXT}
            yield getattr(own, route)(**given, stream=stream, options={"num_predict": 2})


@pytest.mark.parametrize(("name", "calls", "window"), [("ollama", 12, 4096), ("llama", 8, 2048)])
def test_every_route_is_counted_streamed_or_not(
    request, server, api, proxy_to, name, calls, window
):
    model_server = request.getfixturevalue(name)
    model_server.start(*(["-c", "2048"] if name == "llama" else []))
    proxy = proxy_to(model_server)
    for reply in call_every_way(proxy.url, has_own_routes=name == "ollama"):
        assert list(reply)
    proxy.stop()

    sessions = api.get("/sessions")["items"]
    assert len(sessions) == calls
    for one in sessions:
        own, limit = one["usage"]["own"], one["limit"]
        assert (own["requests"], own["input"], own["output"]) == (1, 101, 2), one["session"]
        assert (one["used"], one["usage"]["lower_bound"], one["warnings"]) == (103, False, [])
        assert (limit["tokens"], limit["origin"]) == (window, "served")
        assert limit["evidence"]["text"] == "Probed on laptop"
    server.assert_exact()


@pytest.mark.parametrize("options", [(), ("--add-usage",)])
def test_a_stream_with_no_usage_is_a_lower_bound(server, api, proxy_to, ollama, options):
    ollama.start()
    proxy = proxy_to(ollama, *options)
    client = openai.OpenAI(base_url=f"{proxy.url}/v1", api_key="none")
    chunks = client.chat.completions.create(
        model="tiny", messages=said(TEXT), max_tokens=3, stream=True
    )
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == "aaa"
    proxy.stop()

    (session,) = api.get("/sessions")["items"]
    usage = session["usage"]
    expected = (101, 104, False) if options else (0, None, True)
    assert (usage["own"]["input"], session["used"], usage["lower_bound"]) == expected
    assert (usage["own"]["output"], session["agent"], session["state"]) == (3, "openai", "closed")


def test_a_refusal_reaches_the_client_and_the_chart(server, api, proxy_to, llama):
    llama.start("-c", "2048")
    proxy = proxy_to(llama)
    client = anthropic.Anthropic(base_url=proxy.url, api_key="none")
    with pytest.raises(anthropic.BadRequestError, match="exceeds the available context size"):
        client.messages.create(model="tiny", messages=said("b" * 3000), max_tokens=1)

    session = eventually(lambda: [s for s in api.get("/sessions")["items"] if s["outcome"]])[0]
    assert (session["overflow"], session["outcome"]) == ("refused: 3,001 sent", "failed")
    (overflow,) = api.items("overflows", session["session"])
    assert (overflow["limit"], overflow["prompt"], overflow["truncated"]) == (2048, 3001, False)
    assert (session["limit"]["tokens"], api.spent()) == (2048, (0, 0))


def test_interleaved_chats_stay_apart_and_a_title_moves_no_meter(server, api, proxy_to, ollama):
    ollama.start()
    proxy, red, white = proxy_to(ollama), "r" * 1000, "w" * 100
    for texts in ([red], [white], [red, "a", "1"], [white, "a", "22"]):
        proxy.chat(*texts)
    proxy.chat(f"Generate a title for this chat: {white}")
    proxy.stop()

    found = [(s["used"], s["usage"]["own"]["requests"]) for s in api.get("/sessions")["items"]]
    assert sorted(found) == [(105, 3), (1004, 2)]


def test_several_prompts_in_one_call_are_usage_and_no_fill(server, api, proxy_to, llama):
    llama.start("-c", "2048")
    proxy, asked = proxy_to(llama), {"prompt": [TEXT, TEXT], "n_predict": 1}
    proxy.http.post("/completion", json=asked, headers={"X-Ullage-Session": "s"})
    proxy.stop()
    assert (api.spent(), api.session()["used"]) == ((1, 202), None)


def test_an_error_that_quotes_the_prompt_is_no_refusal(server, api, proxy_to, llama):
    llama.start("-c", "2048")
    proxy, words = proxy_to(llama), "This model's maximum context length is 512 tokens"
    assert words in proxy.chat({"content": words}, session="s").text
    proxy.stop()
    assert (api.items("overflows"), api.limit()[0]) == ([], None)


def test_added_usage_leaves_the_client_its_timings(proxy_to, llama):
    llama.start("-c", "2048")
    stream = proxy_to(llama, "--add-usage").chat(TEXT, stream=True).text
    assert ('"timings"' in stream, '"usage"' in stream, "[]" in stream) == (True, False, False)


def test_generate_goes_on_by_its_context_and_each_model_has_its_own(server, api, proxy_to, ollama):
    ollama.start()
    ollama.http.post("/api/copy", json={"source": "tiny", "destination": "other"})
    client, context = ollama_client.Client((proxy := proxy_to(ollama)).url), None
    for text in ("red", "white", "pink"):
        context = client.generate("tiny", text, context=context, options={"num_predict": 1}).context
    for model in ("tiny", "other"):
        proxy.chat(TEXT, model=model)
    proxy.stop()
    assert sorted(s["usage"]["own"]["requests"] for s in api.get("/sessions")["items"]) == [1, 1, 3]
