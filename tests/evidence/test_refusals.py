"""Overflow errors, in each server's words and wherever they are seen."""

import json
import random
import subprocess

import pytest

from tests.support import confined
from tests.support.provider import recorded
from tests.support.real_agents import Machine
from ullage.sources.refusals import overflow_in

MAXIMUM = "This model's maximum context length is 8192 tokens"
REFUSALS = [
    (recorded("llamacpp-c2048-overflow-anthropic")[1], 2048, 3001),
    (recorded("litellm-overflow")[1], 2048, 3001),
    ({"type": "exceed_context_size_error", "n_prompt_tokens": 900, "n_ctx": 512}, 512, 900),
    (f"{MAXIMUM}. However, your messages resulted in 9000 tokens.", 8192, 9000),
    (
        f"{MAXIMUM}. However, you requested 9100 tokens (9000 in the messages, 100 in the",
        8192,
        9000,
    ),
    (f"{MAXIMUM}, however you requested 9005 tokens (9000 in your prompt; 5 for the", 8192, 9000),
    (f"{MAXIMUM}. However, your request has 9000 input tokens.", 8192, 9000),
    (
        f"'max_tokens' is too large: 8000. {MAXIMUM} and your request has 300 input tokens",
        8192,
        300,
    ),
    (
        f"{MAXIMUM}. However, you requested about 9100 tokens (9000 of text input, 100 in",
        8192,
        9000,
    ),
    ("Input length (9000) exceeds model's maximum context length (8192).", 8192, 9000),
    ("You passed 9000 input tokens. However, the model's context length is only 8192", 8192, 9000),
    (
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        8192,
        9000,
    ),
    (
        "Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 509,178 tokens.",
        272_000,
        509_178,
    ),
    (
        "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
        8192,
        9000,
    ),
    ("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", 8186, 9000),
    (
        "Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of 9100 tokens: 9000 tokens from the input messages and 100",
        8192,
        9000,
    ),
    ("ContextWindowExceededError: Model=m, Max Input Tokens=1500, Got=1901", 1500, 1901),
    ("prompt is too long: 213462 tokens > 200000 maximum", 200_000, 213_462),
    (r'{"message": "prompt is too long: 9 tokens \u003e 8 maximum"}', 8, 9),
    (
        "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
        200_000,
        188_240,
    ),
    (
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        1_048_575,
        1_196_265,
    ),
    ("The input token count exceeds the maximum number of tokens allowed 131072.", 131_072, None),
    ("Your input exceeds the context window of this model.", None, None),
    ("the input length exceeds the context length", None, None),
    ("maximum context length is 999999999999 tokens", None, None),
]


@pytest.mark.parametrize(("error", "limit", "prompt"), REFUSALS)
def test_only_the_numbers_are_read_however_it_is_wrapped(error, limit, prompt):
    expected = {name: n for name, n in (("limit", limit), ("prompt", prompt)) if n}
    wrapped = {"code": -32603, "data": {"details": f"API Error: 400 {json.dumps(error)}"}}
    assert overflow_in(error) == overflow_in(wrapped) == expected


def test_a_count_that_was_not_finished_says_so(api):
    found = overflow_in(f"{MAXIMUM}. Your prompt contains at least 8193 input tokens")
    api.send({"type": "overflow", "session": "s", **found})
    assert api.session()["overflow"] == "refused: at least 8,193 sent"


@pytest.mark.parametrize(
    "error",
    [
        "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000.",
        "max_tokens is too large: 100000. This model supports at most 16384 completion tokens",
        "max_tokens: 200000 > 64000, which is the maximum allowed number of output tokens",
        "Context size has been exceeded.",  # A pool that slots share, and no prompt's fault.
        "Username exceeds the maximum allowed length (24).",
        None,
    ],
)
def test_other_errors_are_no_overflow(error):
    assert overflow_in(error) is None


def test_spliced_errors_give_plausible_numbers_or_none():
    luck, texts = random.Random(17), [json.dumps(error) for error, _, _ in REFUSALS]
    for _ in range(2000):
        spliced = "".join(
            one[luck.randrange(40) : luck.randrange(200)] for one in luck.sample(texts, 3)
        )
        found = overflow_in(spliced.replace("9", luck.choice(["9", "0", "9" * 30, "٩"]))) or {}
        assert all(0 < n < 2**31 for n in found.values())


@pytest.mark.parametrize("command", [("claude", "-p"), ("codex", "exec", "--skip-git-repo-check")])
def test_in_the_transcript_of_a_real_agent_on_llama_cpp(server, api, llama, tmp_path, command):
    llama.start("-c", "2048")
    machine = Machine(tmp_path, llama)
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "ANTHROPIC_BASE_URL": llama.url}
    env |= {"ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    how = {"env": env, "cwd": machine.project, "stdin": subprocess.DEVNULL, "timeout": 60}
    subprocess.run([confined(command[0]), *command[1:], "--model", "tiny", "hello"], **how)
    for _ in range(2):
        server.run("import", *map(str, tmp_path.glob(".c*/**/*.jsonl"))).check_returncode()

    (session,) = api.get("/sessions")["items"]
    (overflow,) = api.items("overflows", session["session"])
    assert (overflow["limit"], overflow["prompt"] > 2048) == (2048, True)
    assert (session["limit"]["tokens"], session["limit"]["evidence"]["by"]) == (2048, "refusal")
