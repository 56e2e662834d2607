"""The entry for d:swarm in the registry of dialects: projects alone, or below native layers."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from regesta.compat.dswarm.mapping import SKIP, DswarmMapping, read_options_of
from regesta.compat.dswarm.project_file import read_project
from regesta.compat.dswarm.rules import MappingOrigin
from regesta.compat.dswarm.tree import Node
from regesta.errors import suggest
from regesta.formats.format import ReadOptions
from regesta.mapping.dialects import Dialect
from regesta.mapping.native.layers import check_params, short_name
from regesta.mapping.native.rules import Block, Layer, Rule, RuleText
from regesta.mapping.native.syntax import quoted
from regesta.mapping.protocol import MappingSpec
from regesta.mapping.trace import ChainTrace
from regesta.model.document import Fields
from regesta.model.record import Record

_SKIP_RULE = f"skip.{SKIP}"


class DswarmDialect(Dialect):
    """Projects and tasks that d:swarm saved as JSON. Several of them run as one mapping."""

    description = "a d:swarm project"
    suffixes = (".json", ".json.gz")
    has_selector = True

    def load(self, files: Sequence[Path], spec: MappingSpec) -> DswarmMapping:
        mapping = _load_projects(files, spec)
        check_params(spec.params, {})
        return mapping

    def load_layer(self, files: Sequence[Path], spec: MappingSpec) -> Layer:
        """Return a layer in which each field of the projects has the rule `dswarm("field")`."""
        base = _ProjectBase(_load_projects(files, spec))

        def selector(name: str, origin: MappingOrigin) -> RuleText:
            return RuleText(f"{base.dialect}({quoted(name)})", origin, Path())

        origins, skip = base.origins.items(), selector(_SKIP_RULE, base.origin)
        return Layer(
            name=base.mapping.name,
            is_preset=False,
            base=base,
            texts=[base.mapping.fingerprint],
            verbatim={origin.file for _, origin in origins},
            fields={name: Rule((Block(at, (selector(name, at),)),)) for name, at in origins},
            skips={SKIP: (skip,)} if base.mapping.skip_filters else {},
        )

    def read_options(self, file: Path, spec: MappingSpec) -> ReadOptions:
        return read_options_of({str(file): read_project(file)}, spec)


DIALECT = DswarmDialect()


def _load_projects(files: Sequence[Path], spec: MappingSpec) -> DswarmMapping:
    return DswarmMapping({short_name(file): read_project(file) for file in files}, spec)


class _ProjectBase:
    """The projects as a `BaseMapping`. A record is evaluated once, when the first rule asks."""

    dialect = "dswarm"

    def __init__(self, mapping: DswarmMapping) -> None:
        self.mapping = mapping
        self.maps_deletions = mapping.reads_envelope
        self.origin = MappingOrigin(mapping.name, 0)
        self.format = RuleText(mapping.read_options.format or "xml", self.origin, Path())
        self.origins: dict[str, MappingOrigin] = {}  # of each field's first mapping
        for rule, names in mapping.field_names.items():
            if names:
                self.origins.setdefault(names[0], rule.origin)
        self._record: Record | None = None
        self._root: Node = None
        self._fields: Fields | None = None

    def select(self, field: str) -> Callable[[Record], list[Any]]:
        if field not in self.origins and field != _SKIP_RULE:
            raise ValueError(f'the project writes no "{field}".{suggest(field, self.origins)}')
        return partial(self._values, field)

    def trace_fields(self, record: Record) -> dict[str, list[ChainTrace]]:
        if self._read(record) is None:
            return {}
        chains = {skip.name: skip.chains for skip in self.mapping.trace_skips(self._root)}
        if self._fields is not None:
            paths = filter(None, self.mapping.field_names.values())
            outermost = {".".join(names): names[0] for names in paths}
            for rule in self.mapping.trace_fields(self._root):
                chains.setdefault(outermost[rule.name], []).extend(rule.chains)
        return chains

    def _values(self, field: str, record: Record) -> list[Any]:
        if self._read(record) is None:
            return []
        if field == _SKIP_RULE:
            return [True] if self.mapping.is_skipped(self._root) else []
        if self._fields is None:
            self._fields = self.mapping.evaluate(self._root)
        return list(self._fields.get(field, ()))

    def _read(self, record: Record) -> Node:
        if record is not self._record:
            self._record, self._root, self._fields = record, self.mapping.parse(record).body, None
        return self._root
