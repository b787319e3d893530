from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from sessions_app.models.viewer import Viewer, as_viewer
from sessions_app.writing.changes import Changes


@dataclass(frozen=True, slots=True)
class Fragment:
    """One element with an id, which the browser swaps whole."""

    html: SafeString
    parts: tuple["Fragment", ...] = ()
    """Elements inside it that can be swapped alone for as long as `shape` stays the same."""
    shape: object = None

    def __html__(self) -> SafeString:
        return self.html

    def __str__(self) -> SafeString:
        return self.html

    def changes_since(self, before: "Fragment | None") -> list[str]:
        if before is not None and self.parts and self.shape == before.shape:
            pairs = zip(self.parts, before.parts, strict=True)
            return [html for part, was in pairs for html in part.changes_since(was)]
        return [] if before is not None and self.html == before.html else [self.html]


class LivePage(ABC):
    """Subclasses are frozen dataclasses: viewers of equal pages share one rendering."""

    min_gap: ClassVar[float] = 0.1
    """The fewest seconds between two renderings."""

    @abstractmethod
    def fragments(self) -> dict[str, Fragment]:
        """Empty once what the page shows no longer exists."""

    @abstractmethod
    def is_affected_by(self, changes: Changes) -> bool: ...


@dataclass(frozen=True)
class ViewersPage(LivePage):
    """A page that lists whatever its viewer may see."""

    viewer: Viewer

    def __post_init__(self) -> None:
        object.__setattr__(self, "viewer", as_viewer(self.viewer))


def render_parts(
    folder: str, names: tuple[str, ...], context: dict[str, Any]
) -> dict[str, Fragment]:
    return {name: Fragment(render_to_string(f"{folder}/_{name}.html", context)) for name in names}
