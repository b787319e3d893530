"""What enters the context of Gemini CLI or Qwen Code between one request and the next."""

from ullage.json_fields import Json, mapping, mappings, text
from ullage.sources.google_parts import parts_of
from ullage.sources.items import file_in, item, sealed, within_limit
from ullage.wire import MAX_ITEMS, MAX_NAME_LENGTH

REMEMBERED = 50
"""Prompts to which the person may rewind."""


class ChatContents:
    """Keeps its state in `saved`, which is plain JSON. With `folder`, it names files."""

    def __init__(self, saved: Json, folder: str | None) -> None:
        self._saved, self._folder = saved, folder
        self._entered: list[Json] = saved.setdefault("entered", [])

    def take(self, request: str, *, own: bool = True) -> Json:
        self._settle()
        self._saved.pop("calls", None)
        change = sealed(self._entered, self._saved, request, own=own)
        self._entered.clear()
        return change

    def note_message(self, content: object, *, by_model: bool) -> None:
        self._settle()
        listed = self._saved.get("listed", ())
        if not by_model and isinstance(content, list):
            content = [part for part in mappings(content) if _id_of(part) not in listed]
        self._entered += self._described(content, by_model=by_model)
        if len(self._entered) > 2 * MAX_ITEMS:
            self._entered[:] = within_limit(self._entered)

    def restate_reply(self, parts: list[Json]) -> None:
        """For a reply that is written again whenever it gains a tool's call or its result."""
        self._saved.pop("calls", None)
        self._saved["reply"] = within_limit(self._described(parts, by_model=True))
        self._saved["listed"] = list(filter(None, map(_id_of, parts)))[:MAX_ITEMS]

    def note_prompt(self, key: str | None) -> None:
        request, saved = self._saved.get("request"), self._saved
        if key and request and len(request) <= MAX_NAME_LENGTH and "also" not in saved:
            saved["prompts"] = dict(
                [*saved.get("prompts", {}).items(), (key, request)][-REMEMBERED:]
            )

    def note_rewind(self, to_prompt: str | None) -> None:
        request = self._saved.get("prompts", {}).get(to_prompt)
        if request and request != self._saved.get("request"):
            self._entered.clear()
            self._saved |= {"reply": [], "also": {"follows": request}, "request": request}

    def note_compaction(self) -> None:
        """Its summary, and whatever it wrote after that, may have been noted already."""
        self._settle()
        summaries = [n for n, one in enumerate(self._entered) if one["category"] == "summary"]
        self._entered[:] = self._entered[summaries[-1] :] if summaries else []
        self._saved |= {"also": {"afresh": True}, "prompts": {}}

    def note_summary(self, history: list[Json]) -> None:
        """For a compaction that lists the whole new history, which begins with the summary."""
        self._entered.clear()
        self.note_compaction()
        for message in history:
            self.note_message(message.get("parts"), by_model=message.get("role") == "model")
        if self._entered and not any(one["category"] == "summary" for one in self._entered):
            self._entered[0] |= {"category": "summary"}

    def _settle(self) -> None:
        self._entered += self._saved.pop("reply", ())

    def _described(self, content: object, *, by_model: bool) -> list[Json]:
        described = []
        for category, said, names in parts_of(content, by_model=by_model):
            file = None if self._folder is None else self._file(category, said, names)
            described.append(item(category, said, **names, file=file))
        return described

    def _file(self, category: str, said: object, names: Json) -> str | None:
        """Results come in the order of their calls."""
        calls = self._saved.setdefault("calls", [])
        if category == "tool_calls":
            calls.append([text(names["tool"]), file_in(said, self._folder or "")])
            del calls[:-REMEMBERED]
            return text(calls[-1][1])
        called = (call for call in calls if call[0] == names.get("tool"))
        if category == "tool_results" and (call := next(called, None)):
            calls.remove(call)
            return text(call[1])
        return None


def _id_of(part: Json) -> str | None:
    return text(mapping(part.get("functionResponse")).get("id"))
