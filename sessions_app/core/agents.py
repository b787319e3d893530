"""What is known of each agent without its saying so. `docs/limits.md` lists the same facts."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from ullage.wire import LONG_CONTEXT


@dataclass(frozen=True, slots=True)
class Profile:
    """How one agent treats one model."""

    stock: int | None = None
    """The window that it gives the model unless told otherwise."""
    fallback: int | None = None
    """The window that it reports for a model that it does not know."""
    usable_percent: int = 100
    """How much of the model's window it calls its own."""
    compacts_percent: int | None = None
    """Of the model's window, before `reserve` is taken off."""
    reserve: int = 0
    knows_model: bool = False
    """It can be taken to assume the model's listed window."""
    telltale: tuple[range, int] | None = None
    """Compacting by itself at one of these fills shows that it has this window."""

    def whole(self, window: int) -> int:
        return window * 100 // self.usable_percent

    def habit(self, window: int) -> int | None:
        """Where it compacts, as it is installed."""
        if self.compacts_percent is None:
            return None
        point = self.whole(window) * self.compacts_percent // 100 - self.reserve
        # A fixed reserve was never seen with a window that it would mostly fill.
        return point if point > self.reserve else None

    @property
    def telltale_window(self) -> int | None:
        return self.telltale[1] if self.telltale else None

    def window_shown_by(self, fill: int) -> int | None:
        return self.telltale[1] if self.telltale and fill in self.telltale[0] else None


@dataclass(frozen=True, slots=True)
class _Agent:
    names: str
    own_models: str
    profile: Profile
    stock_models: str = ""


_AGENTS = {
    "claude-code": _Agent(
        names=r"claude(-code|-agent)?(-acp|-sdk|-cli)?",
        own_models="claude|opus|sonnet|haiku",
        stock_models=r"claude-((sonnet|opus)-4[-.]6|4[-.]6-(sonnet|opus))(?!\d)",
        profile=Profile(
            stock=200_000,
            compacts_percent=100,
            reserve=33_000,
            telltale=(range(150_000, 180_001), 200_000),
        ),
    ),
    "codex": _Agent(
        names=r"codex(-acp|-cli(-rs)?|-exec|-tui|-vscode|-desktop|-app-server)?",
        own_models=r"gpt-[56]",
        stock_models=r"(?<![a-z])gpt-[56](?!\d|.*-(spark|chat))",
        profile=Profile(stock=258_400, usable_percent=95, compacts_percent=90),
    ),
    "gemini-cli": _Agent(r"gemini(-cli)?", "gemini", Profile(compacts_percent=50)),
    "goose": _Agent(r"goose(-acp|-cli)?", ".", Profile(fallback=128_000, compacts_percent=80)),
    "opencode": _Agent("opencode", "(?!)", Profile()),
    "qwen-code": _Agent(r"qwen(-code)?(-cli)?", "(?!)", Profile()),
}

PAIRED_BY_COUNTS = frozenset({"gemini-cli", "goose", "opencode"})
"""Their turn usage over ACP equals a request in their records, or the sum of a few in a row."""

RUN_BY_GOOSE = {
    "claude-acp": "Claude Code",
    "claude-code": "Claude Code",
    "codex-acp": "Codex",
    "codex": "Codex",
    "gemini-cli": "Gemini CLI",
}
"""goose's providers that are agents themselves, and keep their own records of the same calls."""

UNRECORDED_CALLS = {
    "codex": "for titles",
    "gemini-cli": "for titles, summaries and choosing a model",
    "goose": "for titles",
    "opencode": "for titles",
    "qwen-code": "to check whether a tool is safe to run",
}
"""Calls to a model that the agent makes, and leaves out of its own records."""


@lru_cache(maxsize=1024)
def canonical(agent: str) -> str:
    """One name for an agent, however it is reported."""
    bare = re.sub(r"[ _]", "-", agent.casefold().rpartition("/")[2])
    known = (name for name, entry in _AGENTS.items() if re.fullmatch(entry.names, bare))
    return next(known, agent)


@lru_cache(maxsize=4096)
def profile_of(agent: str, *model_names: str) -> Profile:
    """`model_names` are the spellings of one model, such as an alias and the id behind it."""
    entry = _AGENTS.get(canonical(agent))
    if entry is None:
        return Profile()
    names = " ".join(model_names).casefold().strip()
    listed = entry.stock_models and re.search(entry.stock_models, names)
    return replace(
        entry.profile,
        stock=entry.profile.stock if listed and LONG_CONTEXT not in names else None,
        knows_model=not names or bool(re.search(entry.own_models, names)),
    )
