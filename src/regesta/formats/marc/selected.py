"""What a record has answered to a mapping's selectors."""

from typing import Any

from msgspec import Struct

from regesta.model.record import Header


class Selected(Struct, gc=False):
    values: list[Any]  # for each selector a new list, or () if it gives nothing
    header: Header | None = None
    deleted: bool = False
    repairs: tuple[str, ...] = ()
