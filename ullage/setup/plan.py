"""What a run would change, worked out in full before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ullage.setup import files


class Step(NamedTuple):
    subject: str
    details: list[str]
    take: Callable[[], str | None]
    """May return advice. Raises `OSError` or `ValueError`, which fails this step alone."""
    is_vital: bool = False
    """It limits or directs what is sent, so no later step may be taken without it."""


@dataclass
class Plan:
    found: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What only the user can put right. Unlike a problem, it does not fail the run."""
    problems: list[str] = field(default_factory=list)

    def leave_alone(self, path: Path, error: Exception) -> None:
        verb = "changed" if isinstance(error, OSError) else "parsed"
        self.problems.append(
            f"Left {files.shown(path)} alone, as it cannot be {verb} "
            f"({files.cause(error)}). Mend it, and run this again."
        )

    def carry_out(self) -> list[str]:
        """Returns the steps' advice. What fails is added to `problems`."""
        advice = []
        for step in self.steps:
            try:
                advice.append(step.take())
            except (OSError, ValueError) as error:
                stopped = " Nothing further was changed." * step.is_vital
                self.problems.append(f"Not done: {step.subject}: {files.cause(error)}.{stopped}")
                if step.is_vital:
                    break
        return list(filter(None, advice))
