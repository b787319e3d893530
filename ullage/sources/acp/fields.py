"""Reading single facts out of ACP messages, whose shape cannot be trusted."""

import re

from ullage.json_fields import Json as Json
from ullage.json_fields import folder_name as folder_name
from ullage.json_fields import mapping as mapping
from ullage.json_fields import mappings as mappings
from ullage.json_fields import text as text

# Codex appends the thinking effort to a legacy model id. Claude's `[1m]` is part of the model.
_EFFORT_SUFFIX = re.compile(r"\[(none|minimal|low|medium|high|xhigh|max|ultra)\]$")
_TOOL_NAME = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_TOOL_KINDS = ("read", "edit", "delete", "move", "search", "execute", "fetch", "switch_mode")


def agent_name(result: Json) -> str | None:
    return text(mapping(result.get("agentInfo") or result.get("info")).get("name"))


def legacy_model(model_id: object) -> str | None:
    name = text(model_id)
    return name and _EFFORT_SUFFIX.sub("", name)


def selection(payload: Json) -> tuple[str | None, str | None]:
    """The provider and model that a result or a `config_option_update` confirms."""
    options = mappings(payload.get("configOptions"))
    by_id: dict[str | None, Json] = {}
    for option in options:
        by_id.setdefault(text(option.get("id") or option.get("configId")), option)
    provider = by_id.get("provider", {})
    models = (o for o in options if o.get("category") == "model" and o is not provider)
    model = text(next(models, by_id.get("model", {})).get("currentValue"))
    legacy = legacy_model(mapping(payload.get("models")).get("currentModelId"))
    return text(provider.get("currentValue")), model or legacy


def endpoint_name(provider_id: object, endpoint: Json) -> str | None:
    """A name for an entry of `providers/list` or `providers/set`. Never its URL or headers."""
    name = text(provider_id)
    # Claude has one slot, "main", and tells what fills it by the API's type.
    return text(endpoint.get("apiType")) if name in (None, "main") else name


def reading(update: Json) -> Json:
    """The fields of a `usage_update` that may leave the machine."""
    cost = mapping(update.get("cost"))
    amount, currency = _number(cost.get("amount")), text(cost.get("currency"))
    return {
        "used": _number(update.get("used")),
        "size": _number(update.get("size")),
        "cost": None
        if amount is None or not currency
        else {"amount": amount, "currency": currency},
        "resolved_model": text(mapping(update.get("_meta")).get("_claude/model")),
    }


def cause_of_wait(method: str, params: Json) -> dict[str, str | None]:
    if method != "session/request_permission":
        return {"reason": "question"}
    return {"reason": "permission", "tool": tool_name(mapping(params.get("toolCall")))}


def tool_name(call: Json) -> str | None:
    """A call's title quotes its input, so only a tool's own name, or else its kind, is given."""
    meta, kind = mapping(call.get("_meta")), text(call.get("kind"))
    places = (meta.get("claudeCode"), mapping(meta.get("goose")).get("toolCall"), meta)
    name = next(filter(None, (text(mapping(place).get("toolName")) for place in places)), None)
    return name if name and _TOOL_NAME.fullmatch(name) else kind if kind in _TOOL_KINDS else None


def outcome(stop_reason: object) -> str | None:
    if stop_reason is None:
        return None
    if stop_reason == "cancelled":
        return "cancelled"
    ended_normally = stop_reason in ("end_turn", "max_tokens", "max_turn_requests")
    return "completed" if ended_normally else "failed"


def _number(value: object) -> int | float | None:
    return value if isinstance(value, int | float) else None
