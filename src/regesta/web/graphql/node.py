"""What has an id of its own, by which a gateway can ask for it."""

import strawberry

_BETWEEN = "~"


@strawberry.interface
class Node:
    id: strawberry.ID


def part_id(owner: str, part: str) -> strawberry.ID:
    """The id of an image or an entity names its object, so it needs no table of its own."""
    return strawberry.ID(f"{owner}{_BETWEEN}{part}")


def owner_of(id: str) -> str:
    return id.rpartition(_BETWEEN)[0]
