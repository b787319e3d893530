"""A call's id. The server's own joins it to other reports, but only if it names that call alone."""

import re
import uuid

from ullage.json_fields import Json, name

REMEMBERED = 1_000
SHORTEST_RANDOM_ID = 20

_POOLED = re.compile(r"chatcmpl-\d{1,3}")


class RequestIds:
    def __init__(self) -> None:
        self._seen: dict[str, None] = {}

    def of(self, given: str | None) -> Json:
        is_usable = given and len(given) >= SHORTEST_RANDOM_ID and name(given) == given
        if given and is_usable and given not in self._seen:
            self._seen[given] = None
            if len(self._seen) > REMEMBERED:
                del self._seen[next(iter(self._seen))]
            return {"request": given}
        # The ledger joins Ollama's few ids by their counts.
        pooled = given if given and _POOLED.fullmatch(given) else None
        return {"request": f"proxy-{uuid.uuid4().hex}", "http_request": pooled}
