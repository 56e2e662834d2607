"""Paging with `first` and `skip`, and the parts of a GraphQL connection."""

from collections.abc import Iterable
from typing import Generic, TypeVar

import strawberry
from msgspec.structs import replace

from regesta.model.query import Query
from regesta.web.graphql.errors import as_client_error, client_error
from regesta.web.graphql.limits import MAX_PAGE_SIZE

DEFAULT_PAGE_SIZE = 10


T = TypeVar("T")


@strawberry.federation.type(shareable=True)
class PageInfo:
    """Where a page lies among all the results."""

    has_previous_page: bool
    has_next_page: bool
    start_cursor: str | None
    end_cursor: str | None


@strawberry.type
class SearchResultEdge(Generic[T]):
    """One result with its cursor, which is its position counted from 1."""

    node: T
    cursor: str = strawberry.field(description="Give it as `skip` to go on after this node.")


def paged(query: Query, first: int | None, skip: int | None) -> Query:
    """Check a client's `first` and `skip`, and return the query for that page."""
    first = DEFAULT_PAGE_SIZE if first is None else first
    if not 0 <= first <= MAX_PAGE_SIZE:
        raise client_error(
            f"`first` must be from 0 to {MAX_PAGE_SIZE}. Use `skip` for further pages."
        )
    with as_client_error():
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
