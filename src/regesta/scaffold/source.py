"""The description of a source that `init` has found in files, a repository or a database."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from regesta.model.record import Piece


@dataclass
class FoundSource:
    """Records of one kind, which will become one source of the project."""

    name: str  # `init` appends a number if it is taken
    settings: dict[str, Any]  # its table in the project file, free of secrets
    format: str  # as a mapping calls it; empty for several formats that all have presets
    records: int | None
    read: Callable[[], Iterable[Piece]]  # may be called several times
    is_sample: bool = False  # `read` gives only some of the records
    notes: list[str] = field(default_factory=list)
