from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Schema
from pydantic import BaseModel, Field

Item = TypeVar("Item")
Value = TypeVar("Value")
Row = TypeVar("Row", bound=Model)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = None


class Paging(Schema):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: Annotated[int, Field(ge=0, lt=2**63)] | None = None

    def page(
        self,
        request: HttpRequest,
        rows: QuerySet[Row],
        present: Callable[[list[Row]], Iterable[Item]],
        *,
        newest_first: bool = False,
    ) -> dict[str, object]:
        """By key and not by offset, so that rows added meanwhile shift nothing."""
        if self.cursor is not None:
            rows = (
                rows.filter(pk__lt=self.cursor) if newest_first else rows.filter(pk__gt=self.cursor)
            )
        found = list(rows.order_by("-pk" if newest_first else "pk")[: self.limit + 1])
        following = None
        if len(found) > self.limit:
            found.pop()
            following = _from(request, found[-1].pk)
        return {"items": list(present(found)), "next": following}

    def part_of(
        self, request: HttpRequest, values: Sequence[Value], present: Callable[[Value], Item]
    ) -> dict[str, object]:
        """For a list that is worked out, and grows at its end."""
        start = self.cursor or 0
        end = start + self.limit
        following = _from(request, end) if end < len(values) else None
        return {"items": list(map(present, values[start:end])), "next": following}


def _from(request: HttpRequest, cursor: int) -> str:
    query = request.GET.copy()
    query["cursor"] = str(cursor)
    return request.build_absolute_uri(f"?{query.urlencode()}")
