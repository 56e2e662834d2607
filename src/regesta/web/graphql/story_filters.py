"""The contract's filters and orders for lists of stories."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import strawberry
from sqlalchemy import ColumnElement, ColumnOperators, and_, false, true

from regesta.store.story_tables import stories
from regesta.stories.listing import Order
from regesta.stories.words import folded
from regesta.web.graphql.errors import refusal
from regesta.web.graphql.limits import MOST_REFERENCES
from regesta.web.graphql.object_queries import SortDirection
from regesta.web.graphql.scalars import DateTime

_LONGEST_VALUE = 1_000  # characters
_OPERATORS: dict[str, Callable[..., Any]] = {
    "equals": ColumnOperators.__eq__,
    "in_": ColumnOperators.in_,
    "not_in": ColumnOperators.not_in,
    "lt": ColumnOperators.__lt__,
    "lte": ColumnOperators.__le__,
    "gt": ColumnOperators.__gt__,
    "gte": ColumnOperators.__ge__,
    "contains": partial(ColumnOperators.contains, autoescape=True),
    "starts_with": partial(ColumnOperators.startswith, autoescape=True),
    "ends_with": partial(ColumnOperators.endswith, autoescape=True),
}


@strawberry.input
class NestedStringFilter:
    equals: str | None = None
    in_: list[str] | None = strawberry.field(name="in", default=None)
    not_in: list[str] | None = None
    lt: str | None = None
    lte: str | None = None
    gt: str | None = None
    gte: str | None = None
    contains: str | None = None
    starts_with: str | None = None
    ends_with: str | None = None


@strawberry.input(description="Case and accents do not count.")
class StringFilter(NestedStringFilter):
    not_: NestedStringFilter | None = strawberry.field(name="not", default=None)


@strawberry.input
class NestedDateTimeFilter:
    equals: DateTime | None = None
    in_: list[DateTime] | None = strawberry.field(name="in", default=None)
    not_in: list[DateTime] | None = None
    lt: DateTime | None = None
    lte: DateTime | None = None
    gt: DateTime | None = None
    gte: DateTime | None = None


@strawberry.input
class DateTimeFilter(NestedDateTimeFilter):
    not_: NestedDateTimeFilter | None = strawberry.field(name="not", default=None)


@strawberry.input(description="All that is given must hold.")
class StoryWhereInput:
    text: str | None = strawberry.field(default=None, description="Words to search for.")
    title: StringFilter | None = None
    garbage: bool | None = strawberry.field(
        default=None, description="True finds nothing, as a deleted story is not kept."
    )
    updated_at: DateTimeFilter | None = None
    created_at: DateTimeFilter | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        return [
            false() if self.garbage else true(),
            *_conditions(stories.c.folded_title, self.title, _text),
            *_conditions(stories.c.updated // 1000, self.updated_at, _seconds),
            *_conditions(stories.c.created // 1000, self.created_at, _seconds),
        ]


@strawberry.input
class StoryOrderByInput:
    updated_at: SortDirection | None = None
    created_at: SortDirection | None = None
    rating: SortDirection | None = None

    def orders(self) -> Iterator[Order]:
        if self.updated_at:
            yield "updated", self.updated_at.value
        if self.created_at:
            yield "created", self.created_at.value
        if self.rating:
            yield "rating", self.rating.value


def _conditions(
    column: ColumnElement[Any], given: object, read: Callable[[Any], object]
) -> Iterator[ColumnElement[bool]]:
    for name, operator in _OPERATORS.items():
        if (value := getattr(given, name, None)) is None:
            continue
        if isinstance(value, list) and name in ("in_", "not_in"):
            if len(value) > MOST_REFERENCES:
                raise refusal(f"A filter can list at most {MOST_REFERENCES:,} values.")
            yield operator(column, [*map(read, value)])
        else:
            yield operator(column, read(value))
    if negated := getattr(given, "not_", None):
        yield ~and_(true(), *_conditions(column, negated, read))


def _text(value: str) -> str:
    if len(value) > _LONGEST_VALUE:
        raise refusal(f"A filter's text can have at most {_LONGEST_VALUE:,} characters.")
    return folded(value)


def _seconds(value: Any) -> int:
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise refusal('Write a DateTime like "2024-05-01T12:00:00Z".') from None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
