"""Answering a gateway, which asks for many things by their ids at once."""

from collections.abc import Mapping
from typing import Any

from regesta.search.showcase import Item
from regesta.web.graphql.context import Context
from regesta.web.graphql.errors import refusal
from regesta.web.graphql.images import images_of
from regesta.web.graphql.limits import MOST_REFERENCES
from regesta.web.graphql.node import Node, owner_of
from regesta.web.graphql.objects import MuseumObject

_TYPES = ("MuseumObject", "Image", "NamedEntity")


def resolve(context: Context, representations: list[Any]) -> list[Node | None]:
    """With one lookup for all. What is unknown or hidden is null."""
    if len(representations) > MOST_REFERENCES:
        raise refusal(f"Ask for at most {MOST_REFERENCES:,} entities at once.")
    references = list(map(_reference, representations))
    owners = [id if kind == "MuseumObject" else owner_of(id) for kind, id in references]
    items = context.get(owners)
    return [_node(*it, items, owner) for it, owner in zip(references, owners, strict=True)]


def _reference(given: object) -> tuple[str, str]:
    match given:
        case {"__typename": str(kind), "id": str() | int() as id} if kind in _TYPES:
            return kind, str(id)
    raise refusal(f"A representation has an `id`, and a `__typename` of {', '.join(_TYPES)}.")


def _node(kind: str, id: str, items: Mapping[str, Item], owner: str) -> Node | None:
    if (item := items.get(owner)) is None:
        return None
    if kind == "Image":
        return next((image for image in images_of(item) if image.id == id), None)
    return MuseumObject.of(item) if kind == "MuseumObject" else None
