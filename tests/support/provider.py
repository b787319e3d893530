import json
import threading
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import DATA, eventually

Seen = namedtuple("Seen", "path headers body")


def recorded(name):
    """The status and body of a real server's reply."""
    sample = json.loads((DATA / "providers" / f"{name}.json").read_text())
    return sample["status"], sample["body"]


def vllm_models(**windows):
    rows = [{"id": name, "owned_by": "vllm", "max_model_len": n} for name, n in windows.items()]
    return {"data": rows}


class MockProvider:
    """Answers from `routes`: a body, a status and a body, or a function of the handler."""

    def __init__(self, routes):
        self.routes = routes
        self.seen = []
        self._gate = threading.Event()
        self._gate.set()
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    provider._answer(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def hold(self):
        self._gate.clear()
        return self

    def release(self):
        self._gate.set()

    def wait_until_asked(self, times=1):
        eventually(lambda: len(self.seen) >= times)

    def stop(self):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        bare_path = handler.path.partition("?")[0]
        reply = self.routes.get(handler.path, self.routes.get(bare_path, (404, "not found")))
        self.seen.append(Seen(handler.path, handler.headers, body))
        self._gate.wait()
        if callable(reply):
            return reply(handler)
        status, content = reply if isinstance(reply, tuple) else (200, reply)
        handler.send_response(status)
        handler.end_headers()
        return handler.wfile.write(
            (content if isinstance(content, str) else json.dumps(content)).encode()
        )
