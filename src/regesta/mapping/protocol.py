"""The interface that every mapping has, whatever its dialect, and the settings to load one."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from regesta.errors import BadRecord, ConfigError
from regesta.formats.format import ReadOptions
from regesta.mapping.trace import Trace
from regesta.model.document import Mapped, Outcome
from regesta.model.output_model import OutputModel
from regesta.model.record import Record
from regesta.model.schema import Schema, Type

Params = dict[str, str | list[str]]
Apply = Callable[[Record], Mapped]


class DswarmSettings(Struct, frozen=True):
    """The settings for the d:swarm projects among a mapping's layers."""

    reader: str | None = None  # a file that replaces the project's own reader configuration
    allowed_hosts: tuple[str, ...] = ()  # the hosts that its SQL and HTTP functions may ask
    skip_filters: tuple[str, ...] | None = None  # files that replace its own skip filter
    output_model_id: str | None = None  # which of the projects' output models applies
    for_export: bool = False  # keep the fields that only d:swarm's export types can hold


class MappingSpec(Struct, frozen=True):
    """All that is needed to load a mapping. A worker is sent this, and loads its own copy."""

    layers: tuple[str, ...] = ()  # presets and files; with none, each format's preset applies
    params: Params = field(default_factory=dict)
    folder: str = "."  # where relative paths start
    dswarm: DswarmSettings = DswarmSettings()
    timed: bool = False  # whether the remarks tell how long each rule took

    def named_files(self) -> list[Path]:
        """Return the path of each layer, and of each file that a dialect's settings name."""
        names = [*self.layers, self.dswarm.reader, *(self.dswarm.skip_filters or ())]
        return [Path(self.folder, name) for name in names if name]

    def refuse_dialect_settings(self) -> None:
        """Raise `ConfigError` for a setting that a native mapping would silently ignore."""
        if self.dswarm.reader:
            raise ConfigError("a reader configuration needs a d:swarm project as the mapping.")


class Remarks(Struct):
    """Counts of what a mapping noticed while it worked, for the report."""

    repairs: Counter[str] = field(default_factory=Counter)
    misses: Counter[tuple[str, str]] = field(default_factory=Counter)  # by lookup table and value
    warnings: Counter[str] = field(default_factory=Counter)
    nanoseconds: Counter[str] = field(default_factory=Counter)  # by rule

    def add(self, other: "Remarks") -> None:
        self.repairs.update(other.repairs)
        self.misses.update(other.misses)
        self.warnings.update(other.warnings)
        self.nanoseconds.update(other.nanoseconds)

    def take(self) -> "Remarks":
        """Return a copy and start again from zero. The counters stay, since others hold them."""
        taken = Remarks()
        taken.add(self)
        for counter in (self.repairs, self.misses, self.warnings, self.nanoseconds):
            counter.clear()
        return taken


class OutputField(Struct, frozen=True):
    """A field that a mapping's documents may have, as far as its rules tell."""

    name: str
    type: Type = "text"
    fields: tuple["OutputField", ...] = ()  # those of its objects


class Mapping(ABC):
    """A loaded mapping, which turns one record at a time into documents.

    A dialect must set `fingerprint` and implement `apply`. The other members have defaults that
    are right for any mapping, and that a dialect overrides where it knows more or can be faster.
    """

    fingerprint: str  # changes whenever the same record could give other documents
    unique_ids = False  # whether two different documents with one id are reported as a conflict
    is_native = False  # whether it is a `NativeMapping` whose program holds all of its rules
    read_options = ReadOptions()  # what the mapping says about its input
    output_model = OutputModel()  # what it says about its output, for exports

    @abstractmethod
    def apply(self, record: Record) -> Mapped:
        """Parse and map one record. Raise `BadRecord` to reject it."""

    def trace(self, record: Record) -> Trace:
        """Return what `apply` gives, with the values that each rule saw on the way."""
        try:
            return Trace(self.apply(record), [])
        except BadRecord as reject:
            return Trace(reject, [])

    def take_remarks(self) -> Remarks:
        """Return what was noticed since the last call."""
        return Remarks()

    def output_fields(self) -> Sequence[OutputField]:
        """List the fields that are known without a record. Documents may have others."""
        return ()

    def may_give(self, pattern: str) -> bool:
        """Return False only if no document can have a field of this name, with * for any text."""
        return True

    def guesses_id(self, deletion: Record) -> bool:
        """Tell whether a deletion's id is only a guess.

        It is if the id rule reads the metadata, since an OAI deletion has only a header.
        """
        return False

    def missing_for_index(self, record_format: str) -> list[str]:
        """List the unset parameters without which sources overwrite each other in an index."""
        return []

    def for_format(self, record_format: str) -> "Mapping | None":
        """Return the mapping that maps records of this format, or None if they pass through."""
        return self

    def for_json(self, schema: Schema | None) -> Apply:
        """Return a faster `apply`, whose documents suit only `schema.check` and `to_json`."""
        return self.apply

    def write_documents(self, records: Sequence[Record]) -> list[Outcome | None]:
        """Map records straight to JSON with an id, which is faster still.

        The list has None for each record that must go through `apply` instead.
        """
        return [None] * len(records)
