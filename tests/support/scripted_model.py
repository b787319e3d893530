"""A model for the real Claude Code and Codex. Each request waits until the test answers it."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4

from tests.support import free_port

OUTPUT = 10
_ASKS_FOR_A_SUMMARY = ("CONTEXT CHECKPOINT COMPACTION", "create a detailed summary")


class Answer(NamedTuple):
    tokens: int = 0
    text: str = "Done."
    tool: tuple | None = None
    """Its name and its input."""
    fails: bool = False


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", free_port()), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.served, self.is_down = queue.Queue(), [], False
        self.plan_headers, self.refusal = {}, None
        """Sent with every reply, and the error of a 429 that is sent in place of one."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, *values, **fields):
        self.answers.put(Answer(*values, **fields))

    def take(self, request):
        if self.is_down:
            return Answer(fails=True)
        if _is_for_a_title(request):
            return Answer(0, '{"title": "Tidy the cellar"}')
        answer = self.answers.get(timeout=120)
        self.is_down = answer.fails  # Until the test says otherwise, since agents try again.
        self.served += [] if answer.fails else [answer.tokens]
        return answer

    def handle_error(self, request, address):
        """An agent hangs up when it is interrupted or killed."""


def _is_for_a_title(request):
    history = request.get("messages") or request["input"]
    if any(words in json.dumps(history[-1]) for words in _ASKS_FOR_A_SUMMARY):
        return False
    has_tools = request.get("tools") or any(item.get("tools") for item in history)
    is_a_suggestion = "SUGGESTION MODE" in json.dumps(history[-1])
    return not has_tools or is_a_suggestion or "format" in (request.get("text") or {})


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = {"messages": _anthropic, "responses": _openai}.get(
            self.path.partition("?")[0].rpartition("/")[2]
        )
        if stream and self.server.refusal:
            body = {"type": "error", "error": self.server.refusal}
            self._send(429, "application/json", json.dumps(body))
            return
        if not stream or (answer := self.server.take(request)).fails:
            error = {"type": "invalid_request_error", "message": "the model is down"}
            self._send(400 if stream else 404, "application/json", json.dumps({"error": error}))
            return
        events = stream(answer, request["model"], uuid4().hex)
        frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self._send(200, "text/event-stream", "".join(frames))

    def _send(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Request-Id", f"req_{uuid4().hex}")
        for name, value in self.server.plan_headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _anthropic(answer, model, key):
    usage = {"input_tokens": answer.tokens, "output_tokens": OUTPUT if answer.tokens else 0}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text}
    if answer.tool:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": answer.tool[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.tool[1])}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": model}
    ending = {"stop_reason": "tool_use" if answer.tool else "end_turn"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _openai(answer, model, key):
    usage = {"input_tokens": answer.tokens, "output_tokens": OUTPUT if answer.tokens else 0}
    said = [{"type": "output_text", "text": answer.text}]
    item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": said}
    if answer.tool:
        name, given = answer.tool
        item = {"id": f"fc_{key}", "call_id": f"call_{key}", "name": name, "namespace": "functions"}
        if isinstance(given, str):
            item |= {"type": "custom_tool_call", "input": given}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(given)}
    response = {"id": f"resp_{key}", "model": model}
    ending = {"usage": usage | {"total_tokens": sum(usage.values())}}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | ending}
