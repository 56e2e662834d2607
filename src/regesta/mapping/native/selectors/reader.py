"""Readers: the interface between the native dialect and a family of formats.

A reader first makes a mapping's selectors, and raises `ValueError` for a wrong one. Then it parses
each record into the node that those selectors read.
"""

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
_FORMAT_BY_FAMILY = {"xml": "xml", "data": "json"}  # whose reader a plugin's format shares

_NAME_OR_STRING = re.compile(r""""[^"]*"|'[^']*'|\$([A-Za-z_]\w*)""")

# Gives each record's outcome, or None to have it mapped as usual. It adds to the remarks what it
# noticed in the records that it wrote, and nothing for the others.
WriteDocuments = Callable[[Sequence[Record], Remarks], list[Outcome | None]]


class ReadResult(Protocol):
    """A record as a reader has parsed it."""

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
    """A `ReadResult`, for readers that have no class of their own for it."""

    values: Any
    header: Header | None
    deleted: bool
    repairs: tuple[str, ...]


class SelectorFactory(Protocol):
    """Makes selectors for one kind of node: the record, or the matches of one `each`."""

    def select(self, text: str, languages: bool) -> Select: ...

    def cells(self, text: str) -> Callable[[Any], list[Any]]:
        """Return a function that reads like `select`, but keeps blanks in their positions."""

    def inner(self) -> "SelectorFactory":
        """Return the factory for the fields of an `each`."""

    def matches(self, text: str, inner: Any) -> Select:
        """Select the nodes that the selectors of `inner` will read."""


class RecordReader(Protocol):
    """Parses records for one mapping. `root` makes the selectors for the record as a whole."""

    @property
    def root(self) -> SelectorFactory: ...
    @property
    def example_format(self) -> str: ...

    def prepare(self) -> None:
        """Get ready to read. This is called once, after all selectors have been made."""

    def read(self, record: Record, /) -> ReadResult: ...

    def read_plainly(self, record: Record, /) -> ReadResult:
        """Do what `read` does without any compiled code, for the interpreter."""

    def body(self, record: Record) -> Any:
        """Return the whole parsed record, for a Python step."""

    def raw(self) -> Callable[[Record], str]:
        """Return a function that gives the text of the record that was read last."""


@runtime_checkable
class JsonWritingReader(Protocol):
    """A reader that can itself write some fields as JSON, which is faster."""

    def for_json(
        self, program: Program, schema: Schema | None
    ) -> tuple[Callable[[Record], ReadResult], GeneratedCode] | None:
        """Return a replacement for `read`, and the code that goes with it."""

    def writer(self, program: Program) -> WriteDocuments | None:
        """Return a function that writes whole documents, if the reader can run all the program."""


def open_reader(rules: Rules, warnings: Counter[str]) -> RecordReader:
    """Return the reader for a mapping's format, importing its module only now."""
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


def parse_foreign(record: Record, expected: str) -> Parsed:
    """Reject a record of another format than the mapping's, unless it is a bare deletion."""
    if record.context.envelope:
        parsed = parse(record)
        if parsed.deleted and parsed.body is None:
            return parsed
    raise BadRecord(f'the mapping reads "{expected}", but the record is "{record.context.format}"')


def expand(text: str, paths: dict[str, str], within: tuple[str, ...] = ()) -> str:
    """Replace each short name in a selector, such as `$titles`, by its path under `[paths]`."""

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


def _plugin_formats() -> dict[str, str]:
    """Return the plugins' formats, each with the built-in format whose reader it shares.

    Those of the MARC family are left out, since a mapping calls them all "marc".
    """
    families = {name: FORMATS[name].family for name in FORMATS.plugins()}
    return {
        name: _FORMAT_BY_FAMILY[family]
        for name, family in families.items()
        if family in _FORMAT_BY_FAMILY
    }
