"""What fills a context, request by request. The provider's counts are exact; only shares are not.

Invariants:
- After `enter`, the categories add up to the request's input, and after `reply` to its fill.
- No category is negative.
- Growth that no item explains is `unexplained`, and is never spread over the others.
"""

import copy
import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import takewhile
from operator import attrgetter
from typing import get_args

from sessions_app.core.shares import UNSIZED, guess, guessed, in_proportion, split
from sessions_app.core.stored_contents import Change, Listed
from ullage.events import Category
from ullage.wire import OF_A_REPLY

CATEGORIES: tuple[str, ...] = (*get_args(Category), "unexplained")
SLIGHT = 0.02
"""Of the fill. A smaller fall is taken for a difference in counting, and not for a removal."""

_TOKENIZERS_DIFFER = (0.6, 1.6)
_UNSEEN_REPLY = Listed(category="assistant")
_UNSEEN_SUMMARY = Listed(category="summary")


@dataclass(frozen=True, slots=True)
class Step:
    """A request or, for a sender that reports none, a reading."""

    input: int
    contents: Change
    output: int = 0
    reasoning: int = 0
    output_is_final: bool = True
    model: str = ""
    ids: tuple[str, ...] = ()
    is_last_before_compaction: bool = False


@dataclass(slots=True, eq=False)
class Entry:
    """An item with its tokens. Steps and turns are numbered from 1."""

    category: str
    tokens: int
    entered: int
    """The first step that read it."""
    turn: int = 0
    tool: str = ""
    part: str = ""
    """Of the baseline. Empty for what the records do not list."""
    file: str = ""
    id: str = ""
    left: int | None = None
    """The first step that no longer read it."""


_FIELDS_OF = attrgetter(*(one.name for one in fields(Entry)))


class Window:
    def __init__(self) -> None:
        self.step = self.turn = self.used = 0
        self.categories = dict.fromkeys(CATEGORIES, 0)
        self.results_by_tool: Counter[str] = Counter()
        self.entries: list[Entry] = []
        """All that ever entered, in order."""
        self.is_described = False
        """Whether the sender has listed any items."""
        self.assumed_cleared = 0
        """Tokens that left with no record since the last compaction, taken for tool results."""
        self._held: dict[Entry, None] = {}
        self._reasoning: list[Entry] = []
        self._last: Step | None = None
        self._reply: list[Entry] = []
        self._baseline: list[Entry] = []
        """As it was at first, which is what a compaction returns to."""
        self._baseline_scale = 1.0
        self._steps_by_id: dict[str, int] = {}
        self._counted = self._guessed = 2_000.0
        self._drops_reasoning = {True: False, False: False}
        """At a new turn, and within one."""

    @property
    def held(self) -> list[Entry]:
        return [entry for entry in self._held if entry.tokens]

    @property
    def _scale(self) -> float:
        """The provider's tokens for each that the sender guessed, so far."""
        return self._counted / self._guessed

    def largest(self, most: int) -> list[Entry]:
        """Single items. What no record describes is not one."""
        items = (e for e in self.held if e.category not in ("baseline", "unexplained"))
        return heapq.nlargest(most, items, key=lambda entry: entry.tokens)

    def baseline_parts(self) -> dict[str, int]:
        """Largest first. The empty name is what the records do not list."""
        parts = Counter[str]()
        for entry in self.held:
            parts[entry.part] += entry.tokens * (entry.category == "baseline")
        return {part: tokens for part, tokens in parts.most_common() if tokens}

    def just_entered(self) -> list[Entry]:
        return list(takewhile(lambda entry: entry.entered >= self.step, reversed(self.entries)))

    def copy(self, *, to_shrink: bool = True) -> "Window":
        """For `follow_reading`. It has what is held, and none of what has left."""
        twin = copy.copy(self)
        twin.entries = [Entry(*_FIELDS_OF(e)) for e in self._held] if to_shrink else [*self._held]
        twin._held = dict.fromkeys(twin.entries)
        twin.categories, twin.results_by_tool = dict(self.categories), self.results_by_tool.copy()
        return twin

    def enter(self, step: Step) -> None:
        """Becomes the input of this request."""
        self.step += 1
        items = step.contents.items
        self.is_described |= items is not None
        self.turn += not self.turn or any(item.category == "user" for item in items or ())
        if items is None and (self._last is None or not self.is_described):
            self._remove(self.held)
            self._add("unexplained", step.input)
        elif self._last is None or (step.contents.afresh and not self._baseline):
            self._begin(step.input, items or (), inherits=bool(step.contents.follows))
        elif step.contents.afresh:
            self._begin_again(step.input, [_UNSEEN_SUMMARY] if items is None else items)
        else:
            self._go_on(step, self._last, items or ())
        self._last, self._reply = step, []
        self._steps_by_id.update(dict.fromkeys(step.ids, self.step))

    def reply(self) -> None:
        """Adds the output of the request just entered. The next one says what it held."""
        if (step := self._last) is None:
            return
        thought = min(step.reasoning, step.output)
        kinds = {"reasoning": thought, "assistant": step.output - thought}
        if not self.is_described:
            kinds = {"unexplained": step.output}
        self._reply = [self._add(kind, tokens, later=1) for kind, tokens in kinds.items() if tokens]

    def follow_reading(self, used: int, *, compacted: bool) -> None:
        """For a fill that is newer than the last request. No request may be entered after it."""
        if compacted and self.is_described:
            baseline = sum(entry.tokens for entry in self._baseline)
            self._remove(self.held)
            # Some agents leave the baseline out of the figure that they give then.
            for entry in self._baseline if baseline < used else ():
                self._add("baseline", entry.tokens, tool=entry.tool, part=entry.part)
            self._add("summary", used - self.used)
        elif used >= self.used:
            self._add("unexplained", used - self.used)
        else:
            self._shrink(self.used - used, used)

    def _begin(self, tokens: int, items: Sequence[Listed], *, inherits: bool) -> None:
        """One that `inherits` goes on from a conversation that is not known here."""
        self._remove(self.held)
        weights = [guess(item) or UNSIZED for item in items]
        is_whole = {"system_prompt", "tool_definitions"} <= {item.part for item in items}
        expected = sum(weights)
        is_whole &= not inherits and tokens < expected * _TOKENIZERS_DIFFER[1]
        shared = tokens if is_whole else min(round(expected), tokens)
        self._baseline_scale = shared / expected if expected else 1.0
        self._place(items, in_proportion(shared, weights))
        if inherits:
            self._add("unexplained", tokens - shared)
            return
        self._add("baseline", tokens - shared)
        self._baseline = [
            Entry("baseline", e.tokens, 0, tool=e.tool, part=e.part)
            for e in self.held
            if e.category == "baseline"
        ]

    def _begin_again(self, tokens: int, items: Sequence[Listed]) -> None:
        self._remove(self.held)
        self.assumed_cleared = 0
        listed = [item for item in items if item.category == "baseline"]
        others = [item for item in items if item.category != "baseline"]
        parts = {item.part for item in listed}
        kept = [entry for entry in self._baseline if entry.part not in parts]
        # By the scale of its first listing, so that an error in the guesses cancels out.
        weights = [e.tokens for e in kept] + [guessed([i], self._baseline_scale) for i in listed]
        room = max(tokens - round(guessed(others, self._scale) / 2), 0)
        shares = in_proportion(min(round(sum(weights)), room), weights)
        for entry, share in zip(kept, shares, strict=False):
            self._add("baseline", share, tool=entry.tool, part=entry.part)
        self._place(listed, shares[len(kept) :])
        self._place(others, split(tokens - self.used, others, self._scale))
        self._add("unexplained", tokens - self.used)

    def _go_on(self, step: Step, last: Step, items: Sequence[Listed]) -> None:
        contents = step.contents
        if earlier := self._steps_by_id.get(contents.follows or ""):
            self._rewind(earlier)
        new = self._settle_reply(last, items)
        if cleared := set(contents.cleared or ()):
            self._remove([entry for entry in self._held if entry.id in cleared])
        expected = guessed(new, self._scale)
        self._drop_reasoning(step, new, expected)
        if step.model != last.model and step.model and last.model:
            self._recount(step.input - round(expected))

        # The baseline's items may be listed again without having entered again.
        least = guessed([item for item in new if item.category != "baseline"], self._scale)
        growth = step.input - self.used
        if growth < 0 or growth < least * 0.4 - step.input * SLIGHT:
            is_slight = -growth <= step.input * SLIGHT and least <= step.input * SLIGHT
            growth = min(round(least if is_slight else expected), step.input)
            if step.is_last_before_compaction:  # The call that summarises may go without tools.
                baseline = [e for e in self.held if e.category == "baseline"]
                self._trim(baseline, self.used + growth - step.input)
            self._shrink(self.used + growth - step.input, step.input)
        elif all(guess(item) for item in new) and 0.5 * expected < growth < 2 * expected:
            self._counted, self._guessed = self._counted + growth, self._guessed + guessed(new, 1)
        self._place(new, split(step.input - self.used, new, self._scale))
        self._add("unexplained", step.input - self.used)

    def _settle_reply(self, last: Step, items: Sequence[Listed]) -> list[Listed]:
        """Splits the last output among its items. Returns those that share the growth."""
        of_reply = [item for item in items if item.category in OF_A_REPLY]
        said = [entry for entry in self._reply if entry.category == "assistant"]
        others = [item for item in items if item.category not in OF_A_REPLY]
        if last.reasoning:
            of_reply = [item for item in of_reply if item.category != "reasoning"]
        if not (last.output_is_final and last.output):
            is_unseen = bool(last.output and others and not of_reply)
            if of_reply or is_unseen:
                self._withdraw(said)
            return [*of_reply, *[_UNSEEN_REPLY] * is_unseen, *others]
        if said and of_reply:
            self._withdraw(said)
            self._place(of_reply, split(said[0].tokens, of_reply, self._scale, whole=True))
        return others

    def _drop_reasoning(self, step: Step, new: Sequence[Listed], expected: float) -> None:
        """Providers differ, and none says so. It is learned where the counts leave no doubt."""
        if not (thought := self.categories["reasoning"]):
            return
        at_new_turn = any(item.category == "user" for item in new)
        surplus = step.input - self.used - expected
        is_unsized = not all(guess(item) for item in new)
        if step.is_last_before_compaction and (not new or step.input < self.used):
            at_new_turn = True  # The call that summarises has a prompt, which is in no record.
        elif thought > 0.5 * expected and (surplus < 0 or not is_unsized):
            doubt = 0.3 * expected + 0.1 * thought + 20
            if abs(surplus + thought) < min(doubt, abs(surplus)):
                self._drops_reasoning[at_new_turn] = True
            elif surplus > -thought / 2:
                self._drops_reasoning[at_new_turn] = False
        if self._drops_reasoning[at_new_turn]:
            self._remove([entry for entry in self._reasoning if entry.left is None])
            self._reasoning = []

    def _rewind(self, to: int) -> None:
        """The reply of that request stays."""
        later = [entry for entry in self._held if entry.entered > to]
        self._remove([e for e in later if e.entered > to + 1 or e.category not in OF_A_REPLY])
        self._reply = [entry for entry in self._reply if entry.left is None]

    def _recount(self, tokens: int) -> None:
        """Another model may count the same text differently."""
        low, high = _TOKENIZERS_DIFFER
        if (
            self.used * SLIGHT < abs(tokens - self.used)
            and low * self.used < tokens < high * self.used
        ):
            factor, held = tokens / self.used, self.held
            for entry, share in zip(
                held, in_proportion(tokens, [e.tokens for e in held]), strict=True
            ):
                self._count(entry, share - entry.tokens)
                entry.tokens = share
            for entry in self._baseline:
                entry.tokens = round(entry.tokens * factor)
            self._counted *= factor
            self._baseline_scale *= factor

    def _shrink(self, tokens: int, fill: int) -> None:
        """Something left, and the records do not say what."""
        if tokens <= 0:
            return
        if tokens <= fill * SLIGHT:
            self._trim(reversed(self._held), tokens)
            return
        held = self.held
        tokens = self._trim([entry for entry in held if entry.category == "unexplained"], tokens)
        if tokens <= self.categories["tool_results"]:
            # Agents that make room without compacting clear their oldest results.
            self.assumed_cleared += tokens
            self._trim([entry for entry in held if entry.category == "tool_results"], tokens)
            return
        staying = self.used - tokens
        keeps_baseline = self.categories["baseline"] <= staying
        self._remove([e for e in self.held if not (keeps_baseline and e.category == "baseline")])
        self._add("unexplained", staying - self.used)

    def _trim(self, entries: Iterable[Entry], tokens: int) -> int:
        """Takes from these in order. Returns how many tokens they lacked."""
        whole = []
        for entry in entries:
            if entry.tokens > tokens:
                self._count(entry, -max(tokens, 0))
                entry.tokens, tokens = entry.tokens - max(tokens, 0), 0
                break
            whole.append(entry)
            tokens -= entry.tokens
        self._remove(whole)
        return tokens

    def _place(self, items: Sequence[Listed], shares: Sequence[int]) -> None:
        for item, tokens in zip(items, shares, strict=True):
            names = {key: getattr(item, key) or "" for key in ("tool", "part", "file", "id")}
            self._add(item.category, tokens, 0, **names)

    def _add(self, category: str, tokens: int, later: int = 0, **names: str) -> Entry:
        entry = Entry(category, tokens, self.step + later, self.turn)
        for key, name in names.items():
            setattr(entry, key, name)
        if tokens:
            self.entries.append(entry)
            self._held[entry] = None
            self._count(entry, tokens)
            if category == "reasoning":
                self._reasoning.append(entry)
        return entry

    def _withdraw(self, provisional: list[Entry]) -> None:
        self._remove(provisional)
        del self.entries[len(self.entries) - len(provisional) :]

    def _remove(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            entry.left = self.step
            del self._held[entry]
            self._count(entry, -entry.tokens)

    def _count(self, entry: Entry, tokens: int) -> None:
        self.used += tokens
        self.categories[entry.category] += tokens
        if entry.category == "tool_results":
            self.results_by_tool[entry.tool] += tokens
