from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString, mark_safe

from sessions_app.models import Session
from sessions_app.models.viewer import Viewer, as_viewer
from sessions_app.writing.changes import Changes, Touched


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


class Patch(NamedTuple):
    """Draws again the few fragments that show these sessions' figures."""

    sessions: set[int]
    draw: Callable[[Mapping[int, Session]], dict[str, Fragment]]
    """It is given them by id, as they are now, without any that are gone."""


@dataclass
class Rendering:
    """A page as it was last drawn. A subclass remembers enough to redraw less than all of it."""

    fragments: dict[str, Fragment]
    expires_at: datetime | None = field(default=None, kw_only=True)
    """The first moment at which time alone is known to change it."""

    def expire_by(self, *moments: datetime | None) -> None:
        """If one of these is still to come, and is sooner."""
        self.expires_at = min(filter(None, (self.expires_at, earliest(*moments))), default=None)

    def is_outdated_by(self, touched: Touched) -> bool:
        """Whether it has to be rendered whole."""
        return True

    def patch_for(self, touched: Touched) -> Patch | None:
        """What can be shown of that change at once."""
        return None


class LivePage(ABC):
    """Subclasses are frozen dataclasses: viewers of equal pages share one rendering."""

    min_gap: ClassVar[float] = 0.1
    """The fewest seconds between two renderings."""
    is_detailed: ClassVar[bool] = False
    """It is slow to render, and patches keep its main figures current meanwhile."""

    @property
    def users(self) -> frozenset[int] | None:
        """Whose sessions and tokens it follows. None is anyone's."""
        return None

    def render(self) -> Rendering:
        return Rendering(self.fragments())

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

    @property
    def users(self) -> frozenset[int] | None:
        return self.viewer.seen_in_full


def earliest(*moments: datetime | None) -> datetime | None:
    """Of those that are still to come."""
    now = timezone.now()
    return min((at for at in moments if at and at > now), default=None)


def render_parts(
    folder: str, names: tuple[str, ...], context: dict[str, Any]
) -> dict[str, Fragment]:
    return {name: Fragment(render_to_string(f"{folder}/_{name}.html", context)) for name in names}


def draw(template: str, context: dict[str, Any]) -> Fragment:
    """With Jinja, for what is drawn at every event."""
    return Fragment(mark_safe(render_to_string(template, context, using="jinja2")))
