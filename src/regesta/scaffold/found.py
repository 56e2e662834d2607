"""What a first look at an input finds."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from regesta.mapping.functions.text import fold
from regesta.model.record import Piece

_LONGEST_NAME = 40


@dataclass
class Found:
    """Records of one kind, which will be one source."""

    name: str  # a wish
    settings: dict[str, Any]  # its table in the project file, free of secrets
    format: str  # as a mapping calls it; empty for several formats that all have presets
    records: int | None
    read: Callable[[], Iterable[Piece]]  # may be called several times
    is_sample: bool = False  # `read` gives only some of the records
    notes: list[str] = field(default_factory=list)


def plain_name(text: str) -> str:
    """Letters, digits and underscores. With no hyphen, no id prefix can start with another."""
    return "_".join(re.findall(r"[a-z0-9]+", fold(text).lower()))[:_LONGEST_NAME].strip("_")


def free_name(wish: str, taken: Container[str]) -> str:
    names = (wish if number == 1 else f"{wish}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)
