"""d:swarm projects as the lowest layer of a mapping, with a rule for each of their fields."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regesta.compat.dswarm.mapping import SKIP, DswarmMapping
from regesta.compat.dswarm.project_file import read_project
from regesta.compat.dswarm.rules import MappingOrigin
from regesta.compat.dswarm.tree import Node
from regesta.errors import suggest
from regesta.mapping.native.program import RecordSelect
from regesta.mapping.native.rules import Block, Layer, Rule, RuleText
from regesta.mapping.native.syntax import quoted
from regesta.mapping.protocol import MappingSpec
from regesta.mapping.trace import ChainTrace
from regesta.model.document import Fields
from regesta.model.record import Record

_SKIPPED = f"skip.{SKIP}"


def load_projects(layers: Sequence[Layer], spec: MappingSpec) -> DswarmMapping:
    projects = {each.name: read_project(each.project) for each in layers if each.project}
    return DswarmMapping(projects, spec)


def as_layer(mapping: DswarmMapping) -> Layer:
    base = ProjectBase(mapping)
    blocks = {
        name: Block(origin, (RuleText(_selector(name), origin, Path()),))
        for name, origin in base.origins.items()
    }
    skip = RuleText(_selector(_SKIPPED), base.format.origin, Path())
    return Layer(
        name=mapping.name,
        is_preset=False,
        base=base,
        texts=[mapping.fingerprint],
        verbatim={origin.file for origin in base.origins.values()},
        fields={name: Rule((block,)) for name, block in blocks.items()},
        skips={SKIP: (skip,)} if mapping.skip_filters else {},
    )


class ProjectBase:
    """Answers the selector `dswarm("…")`. A record is evaluated once, when the first rule asks."""

    def __init__(self, mapping: DswarmMapping) -> None:
        self.mapping = mapping
        whole = MappingOrigin(mapping.name, 0)
        self.format = RuleText(mapping.reading.format or "xml", whole, Path())
        self.origins: dict[str, MappingOrigin] = {}  # of each field's first mapping
        for rule, names in mapping.fields.items():
            if names:
                self.origins.setdefault(names[0], rule.origin)
        self._record: Record | None = None
        self._root: Node = None
        self._fields: Fields | None = None

    def select(self, name: str) -> RecordSelect:
        if name not in self.origins and name != _SKIPPED:
            raise ValueError(f'the project writes no "{name}".{suggest(name, self.origins)}')
        return RecordSelect(
            _selector(name), lambda record, _: self._values(name, record), is_text=False
        )

    def chains_by_selector(self, record: Record) -> dict[str, list[ChainTrace]]:
        if self._read(record) is None:
            return {}
        chains = {_selector(_SKIPPED): s.chains for s in self.mapping.trace_skips(self._root)}
        if self._fields is not None:
            tops = {".".join(names): names[0] for names in self.mapping.fields.values() if names}
            for rule in self.mapping.trace_fields(self._root):
                chains.setdefault(_selector(tops[rule.name]), []).extend(rule.chains)
        return chains

    def _values(self, name: str, record: Record) -> list[Any]:
        if self._read(record) is None:
            return []
        if name == _SKIPPED:
            return [True] if self.mapping.is_skipped(self._root) else []
        if self._fields is None:
            self._fields = self.mapping.evaluate(self._root)
        return list(self._fields.get(name, ()))

    def _read(self, record: Record) -> Node:
        if record is not self._record:
            self._record, self._root, self._fields = record, self.mapping.parse(record).body, None
        return self._root


def _selector(name: str) -> str:
    return f"dswarm({quoted(name)})"
