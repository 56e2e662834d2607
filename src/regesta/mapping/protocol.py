"""What the pipeline asks of a mapping, whatever its dialect."""

from collections import Counter
from typing import Protocol

from msgspec import Struct, field

from regesta.model.document import Mapped
from regesta.model.record import Record

Params = dict[str, str | list[str]]


class MappingSpec(Struct, frozen=True):
    """The recipe for a mapping: small enough to send to a worker, which loads its own copy."""

    layers: tuple[str, ...] = ()  # presets and files; with none, each format's preset applies
    params: Params = field(default_factory=dict)
    folder: str = "."  # where relative paths start


class Remarks(Struct):
    """What a mapping noticed while it worked."""

    repairs: Counter[str] = field(default_factory=Counter)
    misses: Counter[tuple[str, str]] = field(default_factory=Counter)  # (table, value)
    warnings: Counter[str] = field(default_factory=Counter)


class Mapping(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes whenever the same record could give other documents."""

    @property
    def unique_ids(self) -> bool:
        """Whether two different documents with one id are a fault to report."""

    def missing_for_index(self, record_format: str) -> list[str]:
        """The unset parameters without which sources would overwrite each other in an index."""

    def apply(self, record: Record) -> Mapped:
        """Parse and map one record. Raises `BadRecord` to reject it."""

    def take_remarks(self) -> Remarks:
        """Hand over what was noticed since the last call."""
