"""Lookup tables that are files: finding those that a layer names, and adding rows to them."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from regesta.mapping.native.rules import Block, Layer, RuleText
from regesta.mapping.native.syntax import parse_call, parse_literal, split
from regesta.mapping.origin import Origin
from regesta.mapping.protocol import Params
from regesta.mapping.tables import delimiter_of
from regesta.mapping.values import flatten

TABLE_FOLDER = "tables"  # beside the mapping; typed text may name any table in it, or a new one

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


class TableRow(Struct, frozen=True):
    """An entry that waits to be added to a table file."""

    table: str  # the file, as the mapping names it
    key: str
    value: str


def is_offered(table: Path, mapping: Path) -> bool:
    """Whether a file is a table in the mapping's table folder.

    Pass `table` with its symbolic links resolved, so that one which leads elsewhere is refused.
    """
    is_table = table.suffix.lower() in _TABLE_SUFFIXES and not table.name.startswith(".")
    return is_table and table.parent == (mapping.parent / TABLE_FOLDER).resolve()


def offered_tables(mapping: Path) -> list[str]:
    files = sorted((mapping.parent / TABLE_FOLDER).glob("*"))
    return [f"{TABLE_FOLDER}/{it.name}" for it in files if is_offered(it.resolve(), mapping)]


def with_rows(table: str, rows: Iterable[TableRow], file: Path) -> str:
    """Return a table file's text with more rows, in the file's own style.

    A first row is never written with a comma, as a ";" in its value would be read as the delimiter.
    """
    usual = ";" if file.suffix.lower() == ".csv" else "\t"
    added = io.StringIO()
    delimiter = delimiter_of(table) if table.strip() else usual
    writer = csv.writer(added, delimiter=delimiter, lineterminator="\n")
    width = len(next(csv.reader(table.strip().splitlines(), delimiter=delimiter), []))
    writer.writerows((row.key, row.value, *[""] * (width - 2)) for row in rows)
    return table + ("" if not table or table.endswith("\n") else "\n") + added.getvalue()


def table_files(layer: Layer, folder: Path, declared: Collection[str]) -> Iterator[RuleText]:
    """Yield the table files that a layer names. The `declared` names are not files."""
    for parts in layer.tables.values():
        yield from (part for part in parts if isinstance(part, RuleText))
    yield from (RuleText(name, Origin(layer.name, 1), folder) for name in named_in(layer.params))
    rules = (rule for each in (layer.fields, layer.replace, layer.append) for rule in each.values())
    chains = [chain for rule in rules for block in rule.blocks for chain in _chains(block)]
    for chain in (*chains, *(each for skip in layer.skips.values() for each in skip)):
        names = (name for name in looked_up(chain.text) if name not in declared)
        yield from (RuleText(name, chain.origin, folder) for name in names)


def named_in(params: Params) -> list[str]:
    """Return the table files that parameters name, as for `lookup(param("…"))`."""
    names = flatten(list(params.values()))
    return [name for name in names if name.lower().endswith(_TABLE_SUFFIXES)]


def _chains(block: Block) -> Iterator[RuleText]:
    nested = (inner for rule in block.fields.values() for inner in rule.blocks)
    for part in (*block.inputs, *nested, *block.when, *block.unless, block.then):
        if part:
            yield from _chains(part) if isinstance(part, Block) else [part]


def looked_up(chain: str) -> list[str]:
    """Return the tables that a chain names. A malformed chain is left for loading to refuse."""
    names = []
    with suppress(ValueError):
        for call in map(parse_call, split(chain, "|")):
            if call and call.name == "lookup":
                with suppress(ValueError):
                    table = (*call.arguments, dict(call.keywords).get("table", ""))[0]
                    names.append(str(parse_literal(table)))
    return names
