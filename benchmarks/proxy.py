"""What `ullage proxy` adds to the first byte, beside LiteLLM's proxy where that is on the PATH."""

import http.client
import json
import secrets
import shutil
import statistics
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks import servers
from benchmarks.results import Result

CALLS, PAUSE_SECONDS = 300, 0.02
LONG_STREAM = 1_000_000
"""Pieces."""
_KEY = f"sk-{secrets.token_hex(32)}"
_HISTORY = [{"role": ("user", "assistant")[n % 2], "content": "wine " * 200} for n in range(21)]


class _Model(BaseHTTPRequestHandler):
    """Answers at once, with as many pieces as `max_tokens` asks for."""

    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        pieces = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["max_tokens"]
        head = {
            "id": uuid.uuid4().hex,
            "object": "chat.completion.chunk",
            "model": "m",
            "created": 1,
        }
        piece = head | {"choices": [{"index": 0, "delta": {"content": "wine "}}]}
        usage = {"prompt_tokens": 4200, "completion_tokens": pieces, "total_tokens": 4200 + pieces}
        last = head | {
            "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}],
            "usage": usage,
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        line = f"data: {json.dumps(piece)}\n\n".encode()
        for sent in range(0, pieces, 100):
            self.wfile.write(line * min(100, pieces - sent))
        self.wfile.write(f"data: {json.dumps(last)}\n\ndata: [DONE]\n\n".encode())

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 8192}]}')

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def _calling(port: int, pieces: int) -> Iterator[tuple[float, http.client.HTTPResponse]]:
    """With the milliseconds until the first byte of the reply's body."""
    body = json.dumps({"model": "m", "stream": True, "max_tokens": pieces, "messages": _HISTORY})
    connection, began = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
    connection.request(
        "POST",
        "/v1/chat/completions",
        body,
        {"Content-Type": "application/json", "Authorization": f"Bearer {_KEY}"},
    )
    reply = connection.getresponse()
    if reply.read(1) != b"d":
        raise RuntimeError(f"port {port} gave {reply.status}, and no stream")
    yield (time.perf_counter() - began) * 1000, reply
    reply.read()
    connection.close()


def relay() -> Iterator[Result]:
    model = ThreadingHTTPServer(("127.0.0.1", 0), _Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{model.server_port}"
    with ExitStack() as stack:
        stack.enter_context(servers.product(folder := stack.enter_context(servers.scratch())))
        ours = stack.enter_context(servers.proxy(folder, url))
        ports = {"direct": model.server_port, "ours": ours.port}
        if program := shutil.which("litellm"):
            ports["theirs"] = stack.enter_context(servers.litellm(folder, program, url, _KEY)).port

        waits: dict[str, list[float]] = {name: [] for name in ports}
        for _ in range(CALLS):
            for name, port in ports.items():
                with _calling(port, 20) as (wait, _):
                    waits[name].append(wait)
                time.sleep(PAUSE_SECONDS)  # So that none pays for another's bookkeeping.
        added = {
            n: statistics.median(w) - statistics.median(waits["direct"]) for n, w in waits.items()
        }
        measure = "Delay that the proxy adds to the first byte, ms, against LiteLLM's"
        yield Result(measure, added["ours"], added.get("theirs", 0), most=0.25)

        with _calling(ours.port, LONG_STREAM) as (_, reply):
            sizes = []
            while reply.read(1024 * 1024):
                sizes.append(ours.memory_mib())
        measure = f"The proxy's peak MiB in a stream of {len(sizes)} MiB, against its first tenth"
        yield Result(measure, max(sizes), max(sizes[: len(sizes) // 10]), most=1.2)
    model.shutdown()
