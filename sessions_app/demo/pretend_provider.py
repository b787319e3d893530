"""A slow stand-in for a vLLM server and an Ollama one, on a loopback port."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DELAY_SECONDS = 3.5

_VLLM_WINDOWS = {
    "qwen3-coder": 258_400,
    "glm-4.5-air": 65_536,
    "devstral": 32_768,
    "gemma-3": 98_304,
}
_OLLAMA_MODELS = {"models": [{"name": "qwen3:8b", "context_length": 4096}]}
_REPLIES: dict[str, object] = {
    "/v1/models": {
        "data": [
            {"id": model, "owned_by": "vllm", "max_model_len": tokens}
            for model, tokens in _VLLM_WINDOWS.items()
        ]
    },
    "/api/ps": _OLLAMA_MODELS,
    "/api/tags": _OLLAMA_MODELS,
    "/api/show": {"model_info": {"general.architecture": "qwen3", "qwen3.context_length": 131_072}},
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path in ("/v1/models", "/api/ps"):
            time.sleep(DELAY_SECONDS)
        self.send_response(200 if self.path in _REPLIES else 404)
        self.end_headers()
        self.wfile.write(json.dumps(_REPLIES.get(self.path)).encode())

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass


def start() -> str:
    """Returns its URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
