"""A running `ullage proxy`, and what tests say to one."""

import json
import re

import httpx

from tests.support import eventually
from tests.support.processes import Forked


class Proxy:
    def __init__(self, env, folder, upstream, *options):
        (log := folder / f"proxy-{id(self)}.log").write_text("")
        command = ["proxy", "--upstream", upstream, "--port", "0", *options]
        self._log, self.process = log, Forked(command, env, folder, log, log)
        self.url = eventually(lambda: re.search(r"Listening on (\S+),", self.log), 30)[1]
        self.port = int(self.url.rpartition(":")[2])
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60, verify=False)

    @property
    def log(self):
        return self._log.read_text()

    def chat(self, *texts, session=None, path="/v1/chat/completions", headers=(), **fields):
        headers = dict(headers) | ({"X-Ullage-Session": session} if session else {})
        body = {"model": "tiny", "messages": said(*texts), "max_tokens": 1, **fields}
        return self.http.post(path, json=body, headers=headers)

    def stop(self):
        """Once it has, every call is reported."""
        if self.process.poll() is None:
            self.process.terminate()
        assert self.process.wait(20) == 0
        assert "Traceback" not in self.log
        assert "could not follow" not in self.log


def said(*texts):
    """The user and the model in turn. A message may also be given whole."""
    whole = [text for text in texts if isinstance(text, dict)]
    plain = [text for text in texts if isinstance(text, str)]
    return whole + [
        {"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(plain)
    ]


def respond(handler, body, kind="application/json", status=200):
    handler.send_response_only(status)
    handler.send_header("Content-Type", kind)
    handler.end_headers()
    handler.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
