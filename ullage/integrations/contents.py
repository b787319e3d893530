"""What has entered a context, and left it, for an SDK that shows each call's whole input."""

import threading
from collections import Counter
from collections.abc import Iterable

from ullage.json_fields import Json
from ullage.names import digest
from ullage.sources.items import Part, item, within_limit
from ullage.wire import MAX_ITEMS, OF_A_REPLY, UNKNOWN_REQUEST

SESSIONS_REMEMBERED = 1_000


def listed(parts: Iterable[Part]) -> list[Json]:
    """Each with an id from its content, by which the next call's input is compared."""
    items, seen = [], Counter[str]()
    for part in parts:
        key = digest(part)
        seen[key] += 1
        items.append(item(part.category, part.content, **part.names, id=f"{key[:10]}{seen[key]}"))
    return items


class Inputs:
    def __init__(self) -> None:
        self._held: dict[str, dict[str, str]] = {}
        """For each session, the category of each id in its last call's input."""
        self._lock = threading.Lock()

    def change(self, session: str, items: list[Json]) -> Json:
        """The fields for a request whose whole input is `items`."""
        now = {one["id"]: one["category"] for one in items}
        with self._lock:
            before = self._held.pop(session, None)
            self._held[session] = now
            if len(self._held) > SESSIONS_REMEMBERED:
                del self._held[next(iter(self._held))]
        new = [one for one in items if one["id"] not in (before or ())]
        gone = [key for key in before or () if key not in now]
        has_history = any(one["category"] in OF_A_REPLY for one in items)
        if before is None and has_history:  # Another process may have reported it.
            return going_on(_from_last_reply(items))
        is_summarised = any(one["category"] == "summary" for one in new)
        keeps_nothing = (
            all(before[key] == "baseline" for key in now if key in before) if before else True
        )
        if keeps_nothing or is_summarised or len(gone) > MAX_ITEMS:
            return {"items": within_limit(items), "afresh": True}
        return {"items": within_limit(new)} | ({"cleared": gone} if gone else {})


def going_on(items: list[Json]) -> Json:
    """For a call that adds these to a conversation which is not seen here."""
    added = (one for one in items if one["category"] not in ("baseline", "summary"))
    return {"items": within_limit(added), "follows": UNKNOWN_REQUEST}


def _from_last_reply(items: list[Json]) -> list[Json]:
    start = max(n for n, one in enumerate(items) if one["category"] in OF_A_REPLY)
    while start and items[start - 1]["category"] in OF_A_REPLY:
        start -= 1
    return items[start:]
