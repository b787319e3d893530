"""How many model requests some events tell of. One request may be in many events and files."""

from ullage.json_fields import Json


class RequestCount:
    def __init__(self) -> None:
        self._ids: set[str] = set()

    def __len__(self) -> int:
        return len(self._ids)

    def add(self, events: list[Json]) -> None:
        for event in events:
            for call in [event] if event["type"] == "request" else event.get("requests", ()):
                self._ids.discard(call.get("http_request", ""))
                self._ids.add(call["request"])
