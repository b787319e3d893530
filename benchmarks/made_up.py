"""Seeded input in the shapes of real transcripts and traces."""

import json
import random
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

MODEL = "claude-sonnet-4-5"
VERSION = "2.1.358"
REQUESTS_PER_FILE = 200
REQUESTS_PER_TURN = 10
_CODE = 'def total(rows):\n    return sum(row["amount"] for row in rows if row.get("paid"))\n'


def write_transcripts(folder: Path, files: int) -> int:
    """About 1.2 MB each, spread over 30 days. Returns the tokens that they hold."""
    chance, tokens = random.Random(files), 0
    for n in range(files):
        session = str(uuid.UUID(int=chance.getrandbits(128)))
        path = folder / "projects" / f"-work-project{n % 12}" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        at = datetime.now(UTC) - timedelta(days=1 + n % 30, minutes=n)
        common = {"sessionId": session, "cwd": f"/work/project{n % 12}", "version": VERSION}
        with path.open("w") as file:
            for row, spent in _rows(chance):
                at, tokens = at + timedelta(seconds=3), tokens + spent
                stamp = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
                own = {"uuid": str(uuid.UUID(int=chance.getrandbits(128))), "timestamp": stamp}
                file.write(json.dumps({**row, **common, **own}, separators=(",", ":")) + "\n")
    return tokens


def _rows(chance: random.Random) -> Iterator[tuple[dict[str, object], int]]:
    """A prompt or a tool's result, then a reply in two blocks."""
    for n in range(REQUESTS_PER_FILE):
        if n % REQUESTS_PER_TURN:
            result = [{"type": "tool_result", "content": _CODE * 46}]
            yield {"type": "user", "message": {"role": "user", "content": result}}, 0
        else:
            prompt = {"role": "user", "content": _CODE * 4}
            yield {"type": "user", "permissionMode": "default", "message": prompt}, 0
        usage = {
            "input_tokens": chance.randint(1, 50),
            "cache_creation_input_tokens": chance.randint(100, 900),
            "cache_read_input_tokens": 15_000 + 600 * n,
            "output_tokens": chance.randint(20, 900),
        }
        key = f"{chance.getrandbits(96):024x}"
        stop = "tool_use" if (n + 1) % REQUESTS_PER_TURN else "end_turn"
        for block in range(2):
            message = {"id": f"msg_{key}", "role": "assistant", "model": MODEL, "stop_reason": stop}
            content = [{"type": "text", "text": _CODE * 5}]
            row = {"type": "assistant", "requestId": f"req_{key}"}
            spent = 0 if block else sum(usage.values())
            yield {**row, "message": {**message, "content": content, "usage": usage}}, spent


def _running_session() -> dict[str, object]:
    session = str(uuid.UUID(int=1))
    path = f"/work/.claude/projects/-work-shop/{session}.jsonl"
    return {"session_id": session, "transcript_path": path, "cwd": "/work/shop", "prompt_id": "p"}


def hook_input(event: str) -> dict[str, object]:
    tool = {"tool_name": "Bash", "tool_use_id": "toolu_1", "tool_input": {"command": "cat a.py"}}
    own: dict[str, Mapping[str, object]] = {
        "UserPromptSubmit": {"prompt": _CODE * 4},
        "PreToolUse": tool,
        "PostToolUse": {**tool, "tool_response": {"stdout": _CODE * 46, "stderr": ""}},
        "Stop": {"last_assistant_message": _CODE * 5, "background_tasks": []},
    }
    return {**_running_session(), "hook_event_name": event, "model": MODEL, **own[event]}


def status_input() -> dict[str, object]:
    usage = {"input_tokens": 9, "cache_read_input_tokens": 81_000, "output_tokens": 300}
    now = int(datetime.now(UTC).timestamp())
    return {
        **_running_session(),
        "version": VERSION,
        "model": {"id": MODEL, "display_name": "Sonnet 4.5"},
        "workspace": {"current_dir": "/work/shop", "project_dir": "/work/shop"},
        "cost": {"total_cost_usd": 1.25},
        "context_window": {"context_window_size": 200_000, "current_usage": usage},
        "rate_limits": {
            "five_hour": {"used_percentage": 23.5, "resets_at": now + 3_600},
            "seven_day": {"used_percentage": 41.2, "resets_at": now + 86_400},
        },
    }


def exports(spans: int, per_export: int = 500, per_trace: int = 10) -> list[bytes]:
    """Every span is a model call with a short prompt."""
    chance, bodies = random.Random(spans), []
    now = int(datetime.now(UTC).timestamp() * 1e9)
    for start in range(0, spans, per_export):
        request = ExportTraceServiceRequest()
        scope = request.resource_spans.add().scope_spans.add()
        for n in range(start, start + per_export):
            trace = random.Random(f"{spans} {n // per_trace}").randbytes(16)
            span = scope.spans.add(trace_id=trace, span_id=chance.randbytes(8), name="chat")
            span.start_time_unix_nano = span.end_time_unix_nano = now - (spans - n) * 10**6
            texts = {
                "openinference.span.kind": "LLM",
                "session.id": f"s{n // per_trace % 200}",
                "llm.provider": "anthropic",
                "llm.model_name": MODEL,
                "input.value": _CODE * 3,
            }
            for key, text in texts.items():
                span.attributes.add(key=key).value.string_value = text
            for key, number in (("prompt", 1000 + n), ("completion", 200)):
                span.attributes.add(key=f"llm.token_count.{key}").value.int_value = number
        bodies.append(request.SerializeToString())
    return bodies
