"""The parser for mapping files, which reads one TOML file into a `Layer` and checks its keys."""

import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from regesta.errors import suggest
from regesta.mapping.native.rules import Block, Example, Layer, Rule, RuleText
from regesta.mapping.origin import TOO_DEEP, Key, MappingError, Origin, key_lines
from regesta.mapping.tables import Entries
from regesta.mapping.values import as_text, tidy_text

Item = TypeVar("Item")

_FILE_KEYS = (
    *("format", "extends", "python", "params", "index_needs", "paths", "namespaces", "tables"),
    *("hide", "fields", "replace", "append", "drop", "skip", "example", "verbatim"),
    "read_internal",
)
_BLOCK_KEYS = ("from", "each", "fields", "then", "when", "unless")
_FLAGS = ("required", "hidden", "repeats")
_EXAMPLE_KEYS = ("record", "expect", "skipped", "rejected", "params")
_LONGEST_KEY = 32  # 16 objects inside one another; each is a loop, and Python nests only 20
_KIND_NAMES = {str: "text in quotes", dict: "a table", list: "a list", bool: "true or false"}


def parse_layer(text: str, name: str, folder: Path, is_preset: bool = False) -> Layer:
    """Parse a file's text. Errors call it `name`, and the paths in it start at `folder`."""
    with Origin(name, 1).locating_errors():  # tomllib gives no line for what exhausts Python
        try:
            content = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise _syntax_error(name, text, str(error)) from None
    top = _TomlValue(content, (), name, folder, key_lines(text))
    top.allow(_FILE_KEYS)
    return Layer(
        name=name,
        is_preset=is_preset,
        texts=[text],
        verbatim={name} if top.flag("verbatim") else set(),
        format=top.optional("format", _TomlValue.written),
        extends=top.items("extends", _TomlValue.written),
        python=top.items("python", _TomlValue.written),
        params=top.entries("params", _texts),
        index_needs=top.items("index_needs", _TomlValue.written),
        paths=top.entries("paths", lambda node: node.of(str)),
        namespaces=top.entries("namespaces", lambda node: node.of(str)),
        tables=top.entries("tables", _table),
        hide=top.items("hide", _TomlValue.written),
        read_internal=top.flag("read_internal"),
        fields=top.entries("fields", _rule),
        replace=top.entries("replace", _rule),
        append=top.entries("append", _rule),
        drop=top.items("drop", _TomlValue.written),
        skips=top.entries("skip", lambda node: tuple(item.written() for item in node.as_list())),
        examples=top.items("example", _example),
    )


class _TomlValue:
    """A value in the file, with its key and its line."""

    def __init__(self, value: Any, key: Key, file: str, folder: Path, lines: dict[Key, int]):
        self.value = value
        self.key = key
        self._place = file, folder, lines

    @property
    def origin(self) -> Origin:
        file, _, lines = self._place
        key = self.key
        while key and key not in lines:
            key = key[:-1]
        return Origin(file, lines.get(key, 1))

    @property
    def name(self) -> str:
        return ".".join(part for part in self.key if isinstance(part, str))

    def __getitem__(self, part: str | int) -> "_TomlValue":
        return _TomlValue(self.value[part], (*self.key, part), *self._place)

    def of(self, kind: type[Item]) -> Item:
        if not isinstance(self.value, kind):
            raise self.origin.error(f'"{self.name}" must be {_KIND_NAMES[kind]}.')
        return self.value

    def written(self) -> RuleText:
        return RuleText(self.of(str).strip(), self.origin, self._place[1])

    def allow(self, keys: Collection[str]) -> None:
        for key in self.of(dict):
            if key not in keys:
                where = f'in "{self.name}"' if self.key else "at the top of a mapping"
                raise self[key].origin.error(f'no setting "{key}" {where}.{suggest(key, keys)}')

    def as_list(self) -> list["_TomlValue"]:
        if self.value == []:
            raise self.origin.error(f'"{self.name}" is an empty list.')
        return [self[i] for i in range(len(self.value))] if type(self.value) is list else [self]

    def optional(self, key: str, read: Callable[["_TomlValue"], Item]) -> Item | None:
        return read(self[key]) if key in self.value else None

    def items(self, key: str, read: Callable[["_TomlValue"], Item]) -> list[Item]:
        given = self.value.get(key, []) != []
        return [read(item) for item in self[key].as_list()] if given else []

    def entries(self, key: str, read: Callable[["_TomlValue"], Item]) -> dict[str, Item]:
        names = self[key].of(dict) if key in self.value else ()
        return {name: read(self[key][name]) for name in names}

    def flag(self, key: str) -> bool:
        return key in self.value and self[key].of(bool)


def _syntax_error(name: str, text: str, message: str) -> MappingError:
    place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", message)
    line = int(place[1]) if place and place[1] else text.count("\n") + 1
    cause = message[: place.start()] if place else message
    if cause.startswith(("Cannot overwrite", "Cannot declare")):
        cure = "Each name may stand only once."
    else:
        cure = "Put a chain in 'single quotes', or in '''three''' if it holds an apostrophe."
    return Origin(name, line).error(f"not valid TOML ({cause}). {cure}")


def _rule(node: _TomlValue) -> Rule:
    if not isinstance(node.value, dict):
        return Rule((Block(node.origin, tuple(map(_input, node.as_list()))),))
    node.allow(_BLOCK_KEYS + _FLAGS)
    return Rule((_block(node),), *map(node.flag, _FLAGS))


def _input(node: _TomlValue) -> RuleText | Block:
    if not isinstance(node.value, dict):
        return node.written()
    node.allow(_BLOCK_KEYS)
    return _block(node)


def _block(node: _TomlValue) -> Block:
    if len(node.key) > _LONGEST_KEY:
        raise node.origin.error(TOO_DEEP)
    block = Block(
        node.origin,
        inputs=tuple(node.items("from", _input)),
        each=node.optional("each", _TomlValue.written),
        fields=node.entries("fields", _rule),
        then=node.optional("then", _TomlValue.written),
        when=tuple(node.items("when", _TomlValue.written)),
        unless=tuple(node.items("unless", _TomlValue.written)),
    )
    if bool(block.inputs) == bool(block.fields) or (block.each and not block.fields):
        raise node.origin.error(f'"{node.name}" needs either "from", or "each" with "fields".')
    return block


def _texts(node: _TomlValue) -> str | list[str]:
    if isinstance(node.value, dict):
        raise node.origin.error(
            f'"{node.name}" must be text or a list. A key that holds a dot needs quotes.'
        )
    if isinstance(node.value, list):
        return [tidy_text(as_text(item)) for item in node.value]
    return tidy_text(as_text(node.value))


def _table(node: _TomlValue) -> list[Entries | RuleText]:
    if isinstance(node.value, str):
        return [node.written()]
    return [{tidy_text(key): _texts(node[key]) for key in node.of(dict)}]


def _example(node: _TomlValue) -> Example:
    node.allow(_EXAMPLE_KEYS)
    given = node.value
    if "record" not in given or not (given.get("expect") or {"skipped", "rejected"} & set(given)):
        raise node.origin.error('an example needs "record", and "expect", "skipped" or "rejected".')
    return Example(
        node.origin,
        record=as_text(given["record"]),
        expect=node.entries("expect", lambda expected: expected.value),
        skipped=node.optional("skipped", lambda name: name.of(str)),
        rejected=node.flag("rejected"),
        params=node.entries("params", _texts),
    )
