"""The settings with which each terminal agent exports its usage, and as little else as it can."""

import json
import shlex

# Off is Claude Code's default, but a variable left in the shell would turn one on.
_CLAUDE_CODE_TEXTS = (
    "USER_PROMPTS",
    "ASSISTANT_RESPONSES",
    "SYSTEM_PROMPTS",
    "TOOL_DETAILS",
    "TOOL_CONTENT",
    "RAW_API_BODIES",
)


def recipes(url: str, token: str) -> dict[str, str]:
    return {
        "claude_code": _claude_code(url, token),
        "codex": _codex(url, token),
        "gemini": _gemini(url, token),
    }


def _claude_code(url: str, token: str) -> str:
    variables = {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{url}/v1/logs",
        "OTEL_EXPORTER_OTLP_LOGS_HEADERS": f"Authorization=Bearer {token}",
        "OTEL_RESOURCE_INCLUDE_HOST": "1",
        **{f"OTEL_LOG_{text}": "0" for text in _CLAUDE_CODE_TEXTS},
    }
    return json.dumps({"env": variables}, indent=2)


def _codex(url: str, token: str) -> str:
    return f"""[otel]
log_user_prompt = false
log_agent_responses = false
tool_result = {{ max_bytes = 0 }}

[otel.exporter.otlp-http]
endpoint = {json.dumps(f"{url}/v1/logs")}
protocol = "binary"
headers = {{ Authorization = "Bearer {token}" }}"""


def _gemini(url: str, token: str) -> str:
    # The detector that is left out sends the command line, and with it the prompt of `gemini -p`.
    return f"""export GEMINI_TELEMETRY_ENABLED=true
export GEMINI_TELEMETRY_OTLP_PROTOCOL=http
export GEMINI_TELEMETRY_OTLP_ENDPOINT={shlex.quote(url)}
export GEMINI_TELEMETRY_OTLP_HEADERS="Authorization=Bearer {token}"
export GEMINI_TELEMETRY_LOG_PROMPTS=false
export GEMINI_TELEMETRY_TRACES_ENABLED=false
export OTEL_NODE_RESOURCE_DETECTORS=env,host"""
