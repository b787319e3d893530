"""A small ACP agent that really calls a model server, and an editor for it behind the tap.

Like goose, it assumes a window of 128,000. Run as `acp_agent.py BASE_URL [HEADER]`.
"""

import itertools
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SESSION = "20261230_1"


class Editor:
    def __init__(self, process):
        self._process, self._ids = process, itertools.count()
        self.ask("initialize")
        self.ask("session/new", cwd="/cellar")

    def ask(self, method, **params):
        request = {
            "id": next(self._ids),
            "method": method,
            "params": {"sessionId": SESSION, **params},
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return next(one for one in map(json.loads, self._process.stdout) if "id" in one)

    def prompt(self, text):
        return self.ask("session/prompt", prompt=[{"type": "text", "text": text}])

    def choose(self, option, value):
        self.ask("session/set_config_option", configId=option, value=value)


@contextmanager
def editing(env, url, *options, header=""):
    tap = [str(Path(sys.executable).with_name("ullage")), "tap", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    agent = [sys.executable, "-I", __file__, url, header]
    with subprocess.Popen(
        [*tap, "--", *agent], env=env | {"ULLAGE_SOURCE": "laptop"}, **pipes
    ) as process:
        yield Editor(process)


def _say(**message):
    print(json.dumps(message), flush=True)


def _serve(url, header):
    chosen, history = (
        {"provider": "ollama", "model": "tiny"},
        [{"role": "system", "content": "s" * 1600}],
    )
    for request in map(json.loads, sys.stdin):
        params, result = request["params"], {"agentInfo": {"name": "goose"}, "sessionId": SESSION}
        if "configId" in params:
            chosen[params["configId"]] = params["value"]
        result["configOptions"] = [{"id": name, "currentValue": v} for name, v in chosen.items()]
        if "prompt" in params:
            history.append({"role": "user", "content": params["prompt"][0]["text"]})
            body = json.dumps(
                {"model": chosen["model"], "messages": history, "max_tokens": 1}
            ).encode()
            headers = {"Content-Type": "application/json"} | ({header: SESSION} if header else {})
            try:
                usage = json.load(urlopen(Request(f"{url}/v1/chat/completions", body, headers)))[
                    "usage"
                ]
            except HTTPError as error:
                _say(id=request["id"], error={"code": -32603, "data": error.read().decode()})
                continue
            history.append({"role": "assistant", "content": "a"})
            update = {
                "sessionUpdate": "usage_update",
                "used": usage["total_tokens"],
                "size": 128_000,
            }
            _say(method="session/update", params={"sessionId": SESSION, "update": update})
            counts = {
                "inputTokens": usage["prompt_tokens"],
                "outputTokens": 1,
                "totalTokens": usage["total_tokens"],
            }
            result = {"stopReason": "end_turn", "usage": counts}
        _say(id=request["id"], result=result)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
