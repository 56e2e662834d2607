"""A mapping as it was written: the rule tree, with the file and line of each part."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from regesta.mapping.native.origin import Origin
from regesta.mapping.protocol import Params
from regesta.mapping.tables import Entries

if TYPE_CHECKING:
    from regesta.compat.dswarm.layer import ProjectBase


class Written(Struct, frozen=True):
    """A chain, a list of steps or a selector, not yet parsed."""

    text: str
    origin: Origin
    folder: Path  # where the files that it names are


class Block(Struct, frozen=True):
    """The long form of a rule. The short form is a block with one source."""

    origin: Origin
    sources: tuple["Written | Block", ...] = ()
    each: Written | None = None
    fields: dict[str, "Rule"] = {}
    then: Written | None = None
    when: tuple[Written, ...] = ()
    unless: tuple[Written, ...] = ()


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
    origin: Origin
    record: str
    expect: dict[str, Any] = {}
    skipped: str | None = None
    rejected: bool = False
    params: Params = {}


class Rules(Struct, kw_only=True):
    """All that a mapping says, in one layer or merged from several."""

    format: Written | None = None
    fields: dict[str, Rule] = {}
    dropped: dict[str, Written] = {}  # fields that a later layer took away
    skips: dict[str, tuple[Written, ...]] = {}
    hide: list[Written] = []
    read_internal: bool = False  # whether audience="internal" is ignored
    params: Params = {}
    index_needs: list[Written] = []
    paths: dict[str, str] = {}
    namespaces: dict[str, str] = {}
    tables: dict[str, list[Entries | Written]] = {}  # a later part overrides an earlier one
    python: list[Written] = []
    texts: list[str] = []  # the files as they were read, for the fingerprint
    verbatim: set[str] = set()  # the files whose chains keep values as they are
    base: "ProjectBase | None" = None  # the d:swarm projects below the native layers


class Layer(Rules, kw_only=True):
    """One file."""

    name: str
    is_preset: bool
    project: Path | None = None  # set for a d:swarm file, which is not read yet
    extends: list[Written] = []
    drop: list[Written] = []
    replace: dict[str, Rule] = {}
    append: dict[str, Rule] = {}
    examples: list[Example] = field(default_factory=list)
