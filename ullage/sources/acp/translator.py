"""ACP messages in, events out, for protocol versions 1 and 2. No I/O.

Events are built field by field, so nothing leaves that is not named here. A switch or a close
counts when the agent confirms it, which means matching each response to its request.
"""

from dataclasses import dataclass, field
from typing import Literal

from ullage.sources.acp import fields
from ullage.sources.acp.fields import Json
from ullage.sources.acp.sessions import Sessions

Side = Literal["client", "agent"]

MAX_OPEN_REQUESTS = 10_000
MAX_HELD_STATES = 100
_STATES = {"running": "working", "requires_action": "waiting", "idle": "idle"}
_REPLAYING_METHODS = ("session/load", "session/resume", "session/fork")


@dataclass(slots=True)
class _Request:
    method: str
    session: str | None = None
    cwd: str | None = None
    model: str | None = None
    endpoint: str | None = None
    replayed: dict[str, Json | None] = field(default_factory=dict)
    """The sessions whose history this request replays, each with its latest reading."""
    asks_for_history: bool = False
    states: list[Json] = field(default_factory=list)
    """The `state_update`s that came before the response. They tell of the present."""


class Translator:
    """Follows one connection between a client and an agent."""

    def __init__(
        self, *, provider: str | None = None, titles: bool = False, paths: bool = False
    ) -> None:
        self._sessions = Sessions(provider, titles)
        self._requests: dict[tuple[Side, str | int], _Request] = {}
        self._replays: list[_Request] = []
        self._paths = paths

    def feed(self, side: Side, message: object) -> list[Json]:
        """Take one JSON-RPC message, or a batch of them."""
        self._sessions.hears_client |= side == "client"
        for one in fields.mappings(message if isinstance(message, list) else [message]):
            request_id = one.get("id") if isinstance(one.get("id"), str | int) else None
            params = fields.mapping(one.get("params"))
            if method := fields.text(one.get("method")):
                if request_id is not None:
                    self._request(side, request_id, method, params)
                elif side == "agent":
                    self._notification(method, params)
            elif request_id is not None:
                self._response(side, request_id, one)
        return self._sessions.take_events()

    def finish(self) -> list[Json]:
        """The agent has exited, and its sessions with it."""
        self._sessions.close_all()
        return self._sessions.take_events()

    def _request(self, side: Side, request_id: str | int, method: str, params: Json) -> None:
        session_id = fields.text(params.get("sessionId"))
        request = _Request(method, session_id, fields.text(params.get("cwd")))
        if side == "agent":
            if not session_id or method not in ("session/request_permission", "elicitation/create"):
                return
            self._sessions[session_id].permission_requests += 1
            self._sessions.set_state(session_id, "waiting", **fields.cause_of_wait(method, params))
        elif method == "session/prompt" and session_id:
            session = self._sessions[session_id]
            session.prompts += 1
            session.signs.see_prompt(params, session.used)
            session.signs.selection = dict(session.selection)
            session.contents.see_prompt(params)
            if not session.in_turn:
                self._sessions.set_state(session_id, "working")
        elif method in _REPLAYING_METHODS and session_id:
            if method != "session/fork":
                request.replayed[session_id] = None
            request.asks_for_history = method == "session/load" or bool(params.get("replayFrom"))
            self._replays.append(request)
        elif method == "session/set_model":
            request.model = fields.legacy_model(params.get("modelId"))
        elif method == "providers/set":
            request.endpoint = fields.endpoint_name(params.get("providerId"), params)
        self._requests[side, request_id] = request
        if len(self._requests) > MAX_OPEN_REQUESTS:
            self._take_request(next(iter(self._requests)))

    def _take_request(self, key: tuple[Side, str | int]) -> _Request | None:
        request = self._requests.pop(key, None)
        self._replays = [replay for replay in self._replays if replay is not request]
        return request

    def _response(self, side: Side, request_id: str | int, response: Json) -> None:
        # Each direction numbers its own requests.
        request = self._take_request(("client" if side == "agent" else "agent", request_id))
        result = fields.mapping(response.get("result"))
        failed = response.get("error") is not None
        if side == "client":
            if request and request.session:
                self._permission_answered(request.session)
        elif request and request.method == "session/prompt" and request.session:
            if failed:
                self._sessions.note_error(request.session, response["error"])
            self._prompt_answered(request.session, result, failed)
        elif not failed and (request or not self._sessions.hears_client):
            self._confirmed(request or _guess_request(result), result)
        elif request and request.session and request.session in self._sessions:
            self._release_states(request, request.session)  # It goes on as it was.

    def _permission_answered(self, session_id: str) -> None:
        session = self._sessions[session_id]
        session.permission_requests = max(session.permission_requests - 1, 0)
        if session.state == "waiting" and not session.permission_requests:
            self._sessions.set_state(session_id, "working" if session.in_turn else "idle")

    def _prompt_answered(self, session_id: str, result: Json, failed: bool) -> None:
        session = self._sessions[session_id]
        session.prompts -= 1
        # In version 2 the result only accepts the prompt, and a `state_update` ends the turn.
        if failed or "stopReason" in result:
            outcome = "failed" if failed else fields.outcome(result["stopReason"])
            self._sessions.end_turn(session_id, result, outcome, queued=session.prompts > 0)

    def _confirmed(self, request: _Request, result: Json) -> None:
        sessions, created = self._sessions, fields.text(result.get("sessionId"))
        match request.method, request.session:
            case "initialize", _:
                sessions.agent = fields.agent_name(result)
            case "session/new", _ if created:
                sessions.open(created, result, request.cwd)
            case "session/fork", origin if created:
                sessions.open(created, result, request.cwd, forked_from=origin)
                sessions[created].resume()
                self._release_reading(request, created)
            case "session/load" | "session/resume", str(session_id):
                sessions.open(session_id, result, request.cwd)
                sessions[session_id].resume()
                self._release_reading(request, session_id)
                self._release_states(request, session_id)
            case "session/set_config_option", str(session_id):
                sessions.select(session_id, *fields.selection(result))
            case "session/set_model", str(session_id):
                sessions.select(session_id, None, request.model)
            case "session/close", str(session_id):
                sessions.close(session_id)
            case "session/delete" | "session/archive", str(session_id) if session_id in sessions:
                sessions.close(session_id)
            case "providers/set" | "providers/disable", _:
                sessions.endpoint = request.endpoint
            case "providers/list", _:
                active = [p for p in fields.mappings(result.get("providers")) if p.get("current")]
                if len(active) == 1:
                    current = fields.mapping(active[0]["current"])
                    sessions.endpoint = fields.endpoint_name(active[0].get("providerId"), current)

    def _release_reading(self, request: _Request, session_id: str) -> None:
        if reading := request.replayed.get(session_id):
            self._sessions.read(session_id, reading)

    def _release_states(self, request: _Request, session_id: str) -> None:
        for update in request.states:
            # The turn may have begun before this connection did.
            if update.get("state") == "idle" and self._sessions.is_new_usage(session_id, update):
                self._sessions.set_state(session_id, "working")
            self._state(session_id, update)

    def _notification(self, method: str, params: Json) -> None:
        session_id = fields.text(params.get("sessionId"))
        if session_id is None:
            return
        if method == "qwen/notify/session/model-update":
            self._sessions.select(session_id, None, fields.text(params.get("currentModelId")))
        elif method == "session/update":
            update = fields.mapping(params.get("update"))
            if not self._held_as_replay(session_id, update):
                self._update(session_id, update)

    def _held_as_replay(self, session_id: str, update: Json) -> bool:
        """History is not news. Only its last reading counts, once the session is open."""
        for request in self._replays:
            # A fork is replayed under its new id before the result reveals that id.
            unannounced_fork = request.method == "session/fork" and session_id not in self._sessions
            if session_id in request.replayed or unannounced_fork:
                if update.get("sessionUpdate") == "usage_update":
                    request.replayed[session_id] = update
                elif update.get("sessionUpdate") == "state_update":
                    if session_id == request.session:
                        # Among replayed turns, only the last state can be the present one.
                        earlier = [] if request.asks_for_history else request.states
                        request.states = [*earlier[-MAX_HELD_STATES:], update]
                elif update.get("sessionUpdate") == "replay_complete":
                    request.asks_for_history = False
                    request.states = [one | {"usage": None} for one in request.states]
                elif child := fields.text(update.get("sessionId")):
                    request.replayed.setdefault(child, None)
                return True
        return False

    def _update(self, session_id: str, update: Json) -> None:
        sessions = self._sessions
        if session_id in sessions:
            session = sessions[session_id]
            session.signs.see_update(update)
            session.contents.see_update(update, session.folder if self._paths else None)
        match update.get("sessionUpdate"):
            case "usage_update":
                sessions.read(session_id, update)
            case "config_option_update":
                sessions.select(session_id, *fields.selection(update))
            case "state_update":
                self._state(session_id, update)
            case "compaction_update":
                sessions.compact(session_id, update)
            case "session_info_update":
                sessions.set_title(session_id, update)
            case "subagent_update" if child := fields.text(update.get("sessionId")):
                sessions.open_subagent(child, session_id)
                sessions.set_title(child, update)
                self._state(child, fields.mapping(update.get("state")))
            # Where only the agent is heard, its carrying on is the sign that it got an answer.
            case "tool_call_update" | "agent_message_chunk" if (
                not self._sessions.hears_client and session_id in sessions
            ):
                self._permission_answered(session_id)

    def _state(self, session_id: str, update: Json) -> None:
        state = _STATES.get(fields.text(update.get("state")) or "")
        # A subagent's ending is announced twice: on its own session and on its parent's.
        if state == "idle" and self._sessions[session_id].state != "idle":
            self._sessions.end_turn(session_id, update, fields.outcome(update.get("stopReason")))
        elif state:
            self._sessions.set_state(session_id, state)


def _guess_request(result: Json) -> _Request:
    """Where only the agent is heard, two results can still be told by their shape."""
    return _Request("initialize" if "protocolVersion" in result else "session/new")
