"""Pages of results, as connections."""

from collections.abc import Iterable
from typing import Generic, TypeVar

import strawberry
from msgspec.structs import replace

from regesta.model.query import Query
from regesta.web.graphql.errors import blaming_the_client, refusal
from regesta.web.graphql.limits import LONGEST_PAGE

T = TypeVar("T")

FIRST = 10


@strawberry.federation.type(shareable=True)
class PageInfo:
    has_previous_page: bool
    has_next_page: bool
    start_cursor: str | None
    end_cursor: str | None


@strawberry.type
class SearchResultEdge(Generic[T]):
    node: T
    cursor: str = strawberry.field(description="Give it as `skip` to go on after this node.")


def paged(query: Query, first: int | None, skip: int | None) -> Query:
    first = FIRST if first is None else first
    if not 0 <= first <= LONGEST_PAGE:
        raise refusal(f"`first` must be from 0 to {LONGEST_PAGE}. Use `skip` for further pages.")
    with blaming_the_client():
        return replace(query, limit=first, offset=skip or 0)


def edges(nodes: Iterable[T], query: Query) -> list[SearchResultEdge[T]]:
    return [
        SearchResultEdge(node=it, cursor=str(n)) for n, it in enumerate(nodes, query.offset + 1)
    ]


def page_info(query: Query, shown: int, total: int) -> PageInfo:
    return PageInfo(
        has_previous_page=query.offset > 0 and total > 0,
        has_next_page=query.offset + query.limit < total,
        start_cursor=str(query.offset + 1) if shown else None,
        end_cursor=str(query.offset + shown) if shown else None,
    )
