"""Rules: a mapping as it was written, with the file and line of each part."""

from collections import abc
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct, field

from regesta.mapping.origin import Origin
from regesta.mapping.protocol import Mapping, Params
from regesta.mapping.tables import Entries
from regesta.mapping.trace import ChainTrace
from regesta.model.record import Record


class RuleText(Struct, frozen=True):
    """A string in a mapping file that is not yet parsed, such as a chain or a selector."""

    text: str
    origin: Origin
    folder: Path  # where the files that it names are


class Block(Struct, frozen=True):
    """The long form of a rule. The short form is a block with one input."""

    origin: Origin
    inputs: tuple["RuleText | Block", ...] = ()
    each: RuleText | None = None
    fields: dict[str, "Rule"] = {}
    then: RuleText | None = None
    when: tuple[RuleText, ...] = ()
    unless: tuple[RuleText, ...] = ()


class Rule(Struct, frozen=True):
    """How one field gets its values: a block, followed by those that later layers appended."""

    blocks: tuple[Block, ...]
    required: bool = False
    hidden: bool = False
    repeats: bool = False

    @property
    def origin(self) -> Origin:
        return self.blocks[0].origin


class Example(Struct, frozen=True):
    """A record in a mapping file, with what the mapping must make of it."""

    origin: Origin
    record: str
    expect: dict[str, Any] = {}
    skipped: str | None = None
    rejected: bool = False
    params: Params = {}


class BaseMapping(Protocol):
    """A mapping in another dialect, as the lowest layer below native ones.

    Native rules read its fields with a selector that has the dialect's name: NAME("field").
    """

    @property
    def dialect(self) -> str:
        """The name of its dialect in the registry."""

    @property
    def mapping(self) -> Mapping:
        """The same mapping as it runs alone."""

    @property
    def format(self) -> RuleText:
        """The format that the native layers read unless they name one."""

    @property
    def origins(self) -> abc.Mapping[str, Origin]:
        """Where each of its fields is defined."""

    @property
    def maps_deletions(self) -> bool:
        """Whether a deleted OAI record goes through the rules like any other."""

    def select(self, field: str) -> Callable[[Record], list[Any]]:
        """Return the function that gives a field's values. Raise `ValueError` for a wrong name."""

    def trace_fields(self, record: Record) -> dict[str, list[ChainTrace]]:
        """Return its own chains for the record that was mapped last, by the field's name."""


class Rules(Struct, kw_only=True):
    """Everything that a mapping says, in one layer or merged from several."""

    format: RuleText | None = None
    fields: dict[str, Rule] = {}
    dropped: dict[str, RuleText] = {}  # fields that a later layer took away
    skips: dict[str, tuple[RuleText, ...]] = {}
    hide: list[RuleText] = []
    read_internal: bool = False  # whether audience="internal" is ignored
    params: Params = {}
    index_needs: list[RuleText] = []
    paths: dict[str, str] = {}
    namespaces: dict[str, str] = {}
    tables: dict[str, list[Entries | RuleText]] = {}  # a later part overrides an earlier one
    python: list[RuleText] = []
    texts: list[str] = []  # the files as they were read, for the fingerprint
    verbatim: set[str] = set()  # the files whose chains keep values as they are
    base: BaseMapping | None = None  # the mapping in another dialect below the native layers


class Layer(Rules, kw_only=True):
    """One mapping file: its own rules, and its changes to those of the layers below it."""

    name: str
    is_preset: bool
    # For a file in another dialect, which is not read yet: the dialect's name and the path.
    dialect_file: tuple[str, Path] | None = None
    extends: list[RuleText] = []
    drop: list[RuleText] = []
    replace: dict[str, Rule] = {}
    append: dict[str, Rule] = {}
    examples: list[Example] = field(default_factory=list)


def show_rules(rules: Rules) -> str:
    """Write merged rules as text, each with the file and line that it came from."""
    lines = [line for name, rule in rules.fields.items() for line in _rule_lines(name, rule)]
    for name, conditions in rules.skips.items():
        lines += [_line(f"skip.{name}", condition) for condition in conditions]
    lines += [_line("hide", selector) for selector in rules.hide]
    return "\n".join(lines)


def _rule_lines(name: str, rule: Rule) -> Iterator[str]:
    for block in rule.blocks:
        yield from _block_lines(name, block)
    for flag in ("required", "hidden", "repeats"):
        if getattr(rule, flag):
            yield f"{name}.{flag} = true  # {rule.origin}"


def _block_lines(name: str, block: Block) -> Iterator[str]:
    for number, item in enumerate(block.inputs, 1):
        if isinstance(item, Block):
            yield from _block_lines(f"{name}[{number}]", item)
        else:
            yield _line(name, item)
    if block.each:
        yield _line(f"{name}.each", block.each)
    for inner, rule in block.fields.items():
        yield from _rule_lines(f"{name}.fields.{inner}", rule)
    if block.then:
        yield _line(f"{name}.then", block.then)
    yield from (_line(f"{name}.when", condition) for condition in block.when)
    yield from (_line(f"{name}.unless", condition) for condition in block.unless)


def _line(name: str, written: RuleText) -> str:
    text = " ".join(line.strip() for line in written.text.splitlines())
    return f"{name} = {text}  # {written.origin}"
