"""Reading a published table of prices, whose format is recognised by its content."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from sessions_app.limits import table_litellm
from sessions_app.limits.table_schema import Host, Model, library_objects
from ullage.events import describe


class TableError(ValueError):
    """A table that cannot be loaded. The message names the cause."""


@dataclass
class Table:
    format: str
    hosts: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Each entry that could not be read, with the cause."""

    def read(self, name: object, entry: object) -> dict[str, Any] | None:
        try:
            model = Model.model_validate(entry)
        except ValidationError as error:
            self.skip(name, error)
            return None
        return model.stored() if model.is_useful else None

    def skip(self, name: object, error: ValueError) -> None:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        self.skipped.append(f"{name!a:.80}: {ascii(cause)[1:-1]:.200}")


def parse(content: bytes) -> Table:
    try:
        table = _recognised(_decoded(content))
        table.hosts = [host for host in table.hosts if host["models"]]
        library_objects(json.dumps(table.hosts))  # Every process will have to.
    except (RecursionError, ValidationError):
        raise TableError("it is nested too deeply") from None
    if not table.hosts:
        cause = f" ({table.skipped[0]})" if table.skipped else ""
        raise TableError(f"it has no model with a usable price or window{cause}")
    return table


def _decoded(content: bytes) -> object:
    try:
        return json.loads(content, parse_float=Decimal)
    except ValueError as error:
        raise TableError(f"it is not JSON ({error})") from None
    except ArithmeticError:
        raise TableError("it holds a number that is out of range") from None


def _recognised(document: object) -> Table:
    match document:
        case {"providers": list(hosts)} | list(hosts):
            return _from_genai_prices(hosts)
        case dict() if any(map(table_litellm.is_entry, document.values())):
            return _from_litellm(document)
    raise TableError(
        "it is neither genai-prices' data nor LiteLLM's model_prices_and_context_window.json"
    )


def _from_genai_prices(hosts: list[object]) -> Table:
    table = Table("genai-prices")
    for number, raw in enumerate(hosts, 1):
        try:
            host = Host.model_validate(raw)
        except ValidationError as error:
            table.skip(f"provider {number}", error)
            continue
        entries, host.models = host.models, []
        for entry in entries:
            name = entry.get("id") if isinstance(entry, dict) else None
            if model := table.read(name, entry):
                host.models.append(model)
        table.hosts.append(host.stored())
    return table


def _from_litellm(entries: dict[str, Any]) -> Table:
    table, hosts = Table("LiteLLM"), table_litellm.Hosts()
    for key, entry in entries.items():
        if table_litellm.is_wanted(key, entry):
            try:
                model = table.read(key, table_litellm.converted(key, entry))
            except ValueError as error:
                table.skip(key, error)
                continue
            if model:
                hosts.add(key, entry, model)
    table.hosts = hosts.stored()
    return table
