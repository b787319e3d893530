"""Telling which conversation a call goes on with, from hashes that never leave memory."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ullage.proxy.prompts import Prompt
from ullage.proxy.replies import text_digest

OPENING_CHARACTERS = 256
"""Of a bare prompt, which has no messages to compare."""
QUOTED_WORDS = 6
ASIDE_SECONDS = 120.0
"""A client asks for a title and the like this soon after the call that it is about."""

_INSTRUCTION = 600
_ERRAND = re.compile(
    r"\b(?:generate|create|write|suggest|give|provide|return) "
    r"(?:(?!that |which |with |and )[\w,-]+ ){0,7}(?:title|tags|follow-up questions|search queries)"
    r"\b[^.\n]{0,160}?\b(?:this|the|our|following) (?:\w+ )?(?:conversation|chat|session|dialogue)"
    r"\b(?! (?:app|page|bot|window|widget))",
    re.IGNORECASE,
)
_TITLE = re.compile(r"\btitle\b", re.IGNORECASE)
_SUGGESTION = "[SUGGESTION MODE"


class Outline:
    """Of one call."""

    def __init__(self, prompt: Prompt) -> None:
        longest = None if prompt.is_chat else OPENING_CHARACTERS
        self.prompt, self.size = prompt, prompt.size
        self.messages = [text_digest(one.text[:longest]) for one in prompt.messages]
        self.system = text_digest(prompt.system) if prompt.system else None
        self.tools = text_digest(prompt.tools) if prompt.tools else None
        self._asked = [prompt.system[:_INSTRUCTION], prompt.messages[-1].text[:_INSTRUCTION]]

    @property
    def is_an_errand(self) -> bool:
        """It asks for something about the conversation, such as its title."""
        if self._asked[1].startswith(_SUGGESTION):
            return True
        asked = self._asked[len(self.messages) > 1 :]
        is_brief = len(self.messages) == 1 or len(self._asked[1]) < _INSTRUCTION
        return is_brief and not self.tools and any(map(_ERRAND.search, asked))

    @property
    def is_short(self) -> bool:
        """Too short to bring a subject of its own."""
        return self.size < _INSTRUCTION

    @property
    def mentions_a_title(self) -> bool:
        return any(map(_TITLE.search, self._asked))

    @property
    def beginnings(self) -> set[bytes]:
        """Of its first and last messages."""
        ends = (self.prompt.messages[n].text.split()[:QUOTED_WORDS] for n in (0, -1))
        return {text_digest("".join(words)) for words in ends}

    @cached_property
    def quotes(self) -> set[bytes]:
        words = " ".join(one.text for one in self.prompt.messages).split()[-2_000:]
        runs = (words[n : n + k] for n in range(len(words)) for k in range(1, QUOTED_WORDS + 1))
        return {text_digest("".join(run)) for run in runs}


@dataclass(slots=True, eq=False)
class Conversation:
    """As its latest call left it."""

    messages: list[bytes] = field(default_factory=list)
    system: bytes | None = None
    tools: bytes | None = None
    model: str | None = None
    quotes: set[bytes] = field(default_factory=set)
    size: int = 0
    reply: bytes | None = None
    reply_id: str | None = None
    opening: int = 0
    """How many messages its first call had."""
    twins: int = 0
    """How often that call was repeated. Each repeat may have been another chat that began alike."""

    def take(self, call: Outline) -> None:
        self.twins += call.messages == self.messages and len(call.messages) == self.opening
        self.opening = min(self.opening or len(call.messages), len(call.messages))
        self.messages, self.system, self.tools = call.messages, call.system, call.tools
        self.quotes, self.size, self.model = call.beginnings, call.size, call.prompt.model

    def is_extended_by(self, call: Outline) -> bool:
        return 0 < len(self.messages) == self._shared(call) < len(call.messages)

    def likeness(self, call: Outline) -> tuple[int, int, bool] | None:
        """Higher for a surer match, and None for none."""
        shared, sent = self._shared(call), len(call.messages)
        same_setting = (call.system, call.prompt.model) == (self.system, self.model)
        is_quoted = self.reply is not None and self.reply in call.messages[-3:]
        if call.prompt.follows and call.prompt.follows == self.reply_id:
            rank = 5
        elif self.is_extended_by(call):
            rank = 3 + is_quoted
        elif call.messages == self.messages and (same_setting or sent > self.opening):
            rank = 3  # Tried again.
        elif is_quoted:
            rank = 2  # The client has dropped or rewritten earlier messages.
        elif 0 < self.opening < shared:
            rank = 1  # A message was edited, or a twin has gone its own way.
        else:
            return None
        return rank, shared, same_setting

    def is_left_by(self, call: Outline) -> bool:
        """Whether the call is of a twin, which from now on is a conversation of its own."""
        is_twin = bool(self.twins) and (self.likeness(call) or (0,))[0] == 1
        self.twins -= is_twin
        return is_twin

    def is_beside(self, call: Outline) -> bool:
        """For a call that is known to be of this session: whether it leaves the context alone."""
        if call.is_an_errand:
            return True
        if not self.messages or self.likeness(call):
            return False
        if self.tools:
            return not call.tools
        if len(call.messages) > 1 or call.tools or (call.system and call.system == self.system):
            return False
        is_unlike = len(self.messages) > 1 or call.system != self.system
        return call.mentions_a_title or (is_unlike and call.size < self.size)

    def _shared(self, call: Outline) -> int:
        pairs = enumerate(zip(self.messages, call.messages, strict=False))
        return next(
            (n for n, (a, b) in pairs if a != b), min(len(self.messages), len(call.messages))
        )
