"""Which reply a row belongs to. A reply has a row for each block, and a relay may reuse its id."""

import re

from ullage.json_fields import Json, mapping, text
from ullage.names import digest, joined
from ullage.sources.claude_code.fields import dollars
from ullage.sources.claude_code.usage import CACHE_LIVES, calls_in, prompt_size
from ullage.sources.records.parser import required, time_in

MAX_SPEAKERS = 64

_WORD = re.compile(r"\w{1,60}", re.ASCII)


class Replies:
    """The latest reply of each speaker: the session itself, or a subagent that its file logs."""

    def __init__(self, saved: dict[str, Json]) -> None:
        self._latest = saved

    def note_user_row(self, row: Json, *, is_prompt: bool) -> None:
        if (latest := self._latest.get(_speaker(row))) and latest["since"] != "prompt":
            latest["since"] = "prompt" if is_prompt else "result"

    def begins_another(self, row: Json) -> bool:
        """Whether this row starts a reply. If not, it goes on with the speaker's latest."""
        latest, message = self._latest.get(_speaker(row)), mapping(row.get("message"))
        if not latest or latest["id"] != message.get("id"):
            return True
        if not latest["since"]:
            return False
        # History is sometimes written again, row for row.
        if latest["first_row"] != _row_id(row) and time_in(row) >= latest["at"]:
            resized = prompt_size(mapping(message.get("usage"))) != latest["prompt"]
            same_call = latest["http_request"] and latest["http_request"] == row.get("requestId")
            if latest["since"] == "prompt" and (resized or not same_call):
                return True
            # Tools run, and their results are written, while the reply still streams.
            if resized and (latest["finished"] or not same_call):
                return True
        latest["since"] = ""
        return False

    def add(self, row: Json) -> tuple[list[Json], str]:
        """The reply's calls as they now stand, with the request itself last, and when it began."""
        speaker, message = _speaker(row), mapping(row.get("message"))
        usage, latest = mapping(message.get("usage")), self._latest.get(speaker, {})
        if latest.get("id") != message.get("id") or self.begins_another(row):
            key = given = required(message, "id")
            if given == latest.get("id"):
                key = joined(f"{given}~{digest(_row_id(row))}")
            latest = {"id": given, "key": key, "first_row": _row_id(row), "at": time_in(row)}
            latest |= {"since": "", "call": {}}
        elif latest["key"] != latest["id"] and time_in(row) < latest["at"]:
            return [], latest["at"]  # An earlier reply with this id, written again.

        model, advisor = text(message.get("model")), text(row.get("advisorModel"))
        *others, call = calls_in(usage, latest["key"], model, advisor)
        if http_request := text(row.get("requestId")):
            call["http_request"] = http_request
        if cost := dollars(row.get("costUSD")):
            call["cost"] = cost
        if life := CACHE_LIVES.get(text(row.get("promptCacheRequested")) or ""):
            call.setdefault("cache_life", life)
        reason = mapping(mapping(message.get("diagnostics")).get("cache_miss_reason"))
        if (cause := text(reason.get("type"))) and _WORD.fullmatch(cause):
            call["miss_cause"] = cause
        if "prompt" not in latest:
            latest["prompt"] = prompt_size(usage) if usage.get("iterations") else call["input"]
        latest["call"] = call = _grown(latest["call"], call)
        latest["http_request"] = call.get("http_request")
        latest["finished"] = latest.get("finished") or bool(message.get("stop_reason"))

        self._latest.pop(speaker, None)
        self._latest[speaker] = latest
        if len(self._latest) > MAX_SPEAKERS:
            del self._latest[next(filter(None, self._latest))]
        return [*others, call | ({} if latest["finished"] else {"lower_bound": True})], latest["at"]


def _speaker(row: Json) -> str:
    if (agent := row.get("agentId")) and isinstance(agent, str):
        return agent
    return "sidechain" if row.get("isSidechain") else ""


def _row_id(row: Json) -> str:
    """The same in a fork's copy of the row."""
    return text(row.get("uuid")) or time_in(row)


def _grown(earlier: Json, call: Json) -> Json:
    if not earlier:
        return call
    highest = {
        name: max(value, earlier[name])
        for name, value in call.items()
        if name in earlier and name != "fill" and isinstance(value, int | float)
    }
    return earlier | call | highest
