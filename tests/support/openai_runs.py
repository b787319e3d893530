"""Agents on the SDK's real HTTP client, and a pretend OpenAI for them to call."""

import asyncio
import json
import sys
from pathlib import Path

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    RunState,
    function_tool,
    set_trace_processors,
)
from openai import AsyncOpenAI

from ullage.integrations.openai_agents import instrument


class PretendOpenAI:
    """Calls an agent's first tool once, then answers. Call n has n thousand input tokens."""

    def __init__(self, mock_provider):
        self.mock = mock_provider({"/responses": self.respond, "/chat/completions": self.complete})
        self.url = self.mock.url

    @property
    def spent(self):
        calls = len(self.mock.seen)
        return calls, sum(range(calls + 1)) * 1000

    def plan(self):
        asked, n = json.loads(self.mock.seen[-1].body), len(self.mock.seen)
        tools = [tool.get("function", tool)["name"] for tool in asked.get("tools") or []]
        has_result = "call_" in json.dumps(asked.get("input") or asked.get("messages"))
        call = (
            {"name": tools[0], "arguments": '{"input": "x"}'} if tools and not has_result else None
        )
        return asked, n, call

    def respond(self, handler):
        asked, n, call = self.plan()
        text = {"type": "output_text", "text": "done", "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
        if call:
            item = {"type": "function_call", "call_id": f"call_{n}", **call}
        usage = {
            "input_tokens": 1000 * n,
            "output_tokens": 10,
            "total_tokens": 1000 * n + 10,
            "input_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 3},
        }
        response = {
            "id": f"resp_{n}",
            "model": asked["model"],
            "status": "completed",
            "usage": usage,
        }
        response["output"] = [{"id": f"item_{n}", "status": "completed", **item}]
        if asked.get("stream"):
            done = {"type": "response.completed", "sequence_number": 0, "response": response}
            _send(handler, "text/event-stream", f"data: {json.dumps(done)}\n\n")
        else:
            _send(handler, "application/json", json.dumps(response))

    def complete(self, handler):
        asked, n, call = self.plan()
        message = {"role": "assistant", "content": None if call else "done"}
        if call:
            message["tool_calls"] = [{"id": f"call_{n}", "type": "function", "function": call}]
        completion = {
            "id": f"chat_{n}",
            "model": asked["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {
                "prompt_tokens": 1000 * n,
                "completion_tokens": 10,
                "total_tokens": 1000 * n + 10,
            },
        }
        _send(handler, "application/json", json.dumps(completion))


def _send(handler, content_type, body):
    handler.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {content_type}\r\n\r\n{body}".encode())


@function_tool(needs_approval=True)
def deploy(input: str) -> str:
    return "deployed"


def build_agent(url, *, nested=False, chat=False):
    kind = OpenAIChatCompletionsModel if chat else OpenAIResponsesModel
    client = AsyncOpenAI(base_url=url, api_key="none", max_retries=0)
    worker = Agent(name="worker", model=kind("gpt-5-mini", client), tools=[deploy])
    if not nested:
        return worker
    return Agent(name="lead", model=kind("gpt-5", client), tools=[worker.as_tool("ask", "Asks")])


async def approved_state(agent, text, **options):
    state = await RunState.from_string(agent, text, **options)
    for interruption in state.get_interruptions():
        state.approve(interruption)
    return state


async def _resume_here(url, text):
    set_trace_processors([])
    ullage, agent = instrument(), build_agent(url)
    state = await approved_state(agent, text)
    await Runner.run(agent, state, run_config=ullage.resume(state))


if __name__ == "__main__":
    asyncio.run(_resume_here(sys.argv[1], Path(sys.argv[2]).read_text()))
