"""What a first look at an input finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from regesta.model.record import Piece


@dataclass
class FoundSource:
    """Records of one kind, which will be one source."""

    name: str  # a wish
    settings: dict[str, Any]  # its table in the project file, free of secrets
    format: str  # as a mapping calls it; empty for several formats that all have presets
    records: int | None
    read: Callable[[], Iterable[Piece]]  # may be called several times
    is_sample: bool = False  # `read` gives only some of the records
    notes: list[str] = field(default_factory=list)
