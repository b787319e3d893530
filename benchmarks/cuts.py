"""How well cuts are told on a model of your own: `python -m benchmarks.cuts OLLAMA_URL MODEL`."""

import json
import sys
from collections import Counter

import httpx

from benchmarks import chats
from benchmarks.chats import Messages
from ullage.probes import Endpoint
from ullage.proxy import cuts, vocabulary
from ullage.proxy.prompts import Prompt

WINDOW, ROOMY, EACH = 1024, 4096, 50


def main(url: str, model: str) -> None:
    known = vocabulary.fetch(Endpoint("ollama", url), model) or sys.exit("it gave no vocabulary")

    def read(messages: Messages, num_ctx: int) -> int:
        options = {"num_predict": 1, "num_ctx": num_ctx}
        asked = {"model": model, "messages": messages, "stream": False, "options": options}
        reply = httpx.post(f"{url}/api/chat", json=asked, timeout=600, trust_env=False)
        return int(reply.json()["prompt_eval_count"])

    def prompt_of(messages: Messages) -> Prompt:
        return Prompt.of("/api/chat", json.dumps({"messages": messages}).encode())

    def estimate(messages: Messages) -> int:
        return known.tokens_in(prompt_of(messages))

    errors = []

    def truth(messages: Messages) -> int:
        tokens = read(messages, ROOMY)
        errors.append(estimate(messages) / tokens - 1)
        return tokens

    flagged: Counter[str] = Counter()
    for name, messages in list(chats.around(WINDOW, EACH, estimate, truth)):
        sent = cuts.sent_if_cut(prompt_of(messages), read(messages, WINDOW), WINDOW, known)
        flagged[name.rpartition(" ")[0]] += bool(sent)
    for group, count in flagged.items():
        print(f"{group}: {count} of {EACH} flagged")
    print(f"The estimate was off by {min(errors):+.1%} to {max(errors):+.1%}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
