"""What the language asks of a family of formats. A wrong selector raises `ValueError`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct

from regesta.errors import BadRecord, suggest
from regesta.formats.format import FORMATS, parse
from regesta.mapping.native.codegen import GeneratedCode
from regesta.mapping.native.program import Program, Select
from regesta.mapping.native.rules import Rules
from regesta.mapping.protocol import Remarks
from regesta.model.document import Outcome
from regesta.model.record import Header, Parsed, Record
from regesta.model.schema import Schema

_READERS = {
    "marc": "marc:MarcReader",
    **dict.fromkeys(("dc", "ese", "edm", "lido", "xml"), "xml:XmlReader"),
    **dict.fromkeys(("csv", "tsv", "xlsx", "json", "sql"), "data:DataReader"),
}
_LIKE = {"xml": "xml", "data": "json"}  # by family, the format whose reader a plugin's shares


class ReadResult(Protocol):
    @property
    def values(self) -> Any:
        """The node that the document's own selectors read."""

    @property
    def header(self) -> Header | None: ...
    @property
    def deleted(self) -> bool: ...
    @property
    def repairs(self) -> tuple[str, ...]: ...


class PlainReadResult(Struct, gc=False):
    values: Any
    header: Header | None
    deleted: bool
    repairs: tuple[str, ...]


class SelectorFactory(Protocol):
    """Makes selectors for one kind of node: the record, or the matches of one `each`."""

    def select(self, text: str, languages: bool) -> Select: ...

    def cells(self, text: str) -> Callable[[Any], list[Any]]:
        """Like `select`, but blanks keep their positions."""

    def inner(self) -> "SelectorFactory":
        """For the fields of an `each`."""

    def matches(self, text: str, inner: Any) -> Select:
        """Select the nodes that the selectors of `inner` will read."""


class RecordReader(Protocol):
    @property
    def root(self) -> SelectorFactory: ...
    @property
    def example_format(self) -> str: ...

    def prepare(self) -> None:
        """All selectors have been made."""

    def read(self, record: Record, /) -> ReadResult: ...

    def read_plainly(self, record: Record, /) -> ReadResult:
        """The same, without any compiled code."""

    def body(self, record: Record) -> Any:
        """The whole record, for a Python step."""

    def raw(self) -> Callable[[Record], str]:
        """What gives the text of the record that was read last."""


# Gives each record's outcome, or None to have it mapped as usual. It adds to the remarks what it
# noticed in the records that it wrote, and nothing for the others.
WriteDocuments = Callable[[Sequence[Record], Remarks], list[Outcome | None]]


@runtime_checkable
class JsonWritingReader(Protocol):
    """A reader that can itself write some fields as JSON."""

    def for_json(
        self, program: Program, schema: Schema | None
    ) -> tuple[Callable[[Record], ReadResult], GeneratedCode] | None:
        """What stands in for `read`, and the code that goes with it."""

    def writer(self, program: Program) -> WriteDocuments | None:
        """What writes whole documents, if the reader can do all of the program."""


def open_reader(rules: Rules, warnings: Counter[str]) -> RecordReader:
    assert rules.format
    name = rules.format.text
    like = name if name in _READERS else _plugin_formats().get(name)
    if like is None:
        hint = suggest(name, [*_READERS, *_plugin_formats()])
        raise rules.format.origin.error(f'no format "{name}".{hint}')
    if rules.hide and name != "marc":
        raise rules.hide[0].origin.error('"hide" works on MARC only.')
    reader: RecordReader = resolve_name(f"{__package__}.{_READERS[like]}")(rules, warnings)
    return reader


def _plugin_formats() -> dict[str, str]:
    """All of the MARC family are "marc" to a mapping."""
    families = {name: FORMATS[name].family for name in FORMATS.plugins()}
    return {name: _LIKE[family] for name, family in families.items() if family in _LIKE}


def parse_foreign(record: Record, expected: str) -> Parsed:
    """Of a record in another format, only a deletion without metadata is of use."""
    if record.context.envelope:
        parsed = parse(record)
        if parsed.deleted and parsed.body is None:
            return parsed
    raise BadRecord(f'the mapping reads "{expected}", but the record is "{record.context.format}"')


_NAME_OR_STRING = re.compile(r""""[^"]*"|'[^']*'|\$([A-Za-z_]\w*)""")


def expand(text: str, paths: dict[str, str], within: tuple[str, ...] = ()) -> str:
    def substitute(found: re.Match[str]) -> str:
        name = found[1]
        if name is None:
            return found[0]
        if name not in paths:
            raise ValueError(f'no path "{name}" under [paths].{suggest(name, paths)}')
        if name in within:
            raise ValueError(f'the path "{name}" refers to itself.')
        return expand(paths[name], paths, (*within, name))

    return _NAME_OR_STRING.sub(substitute, text)
