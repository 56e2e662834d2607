"""`DswarmMapping`: one or several d:swarm projects as a mapping that is ready to run."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from regesta.compat.dswarm.evaluator import (
    DswarmTracer,
    Evaluator,
    Observer,
    SkipFilter,
    trace_skip,
)
from regesta.compat.dswarm.filters import parse_filter
from regesta.compat.dswarm.output import FieldNames
from regesta.compat.dswarm.project_file import (
    SavedFilter,
    SavedProject,
    read_configuration,
    read_filter,
    read_options,
)
from regesta.compat.dswarm.rules import MappingOrigin, read_rules
from regesta.compat.dswarm.tree import Node, parse_tree
from regesta.errors import BadRecord
from regesta.formats.format import ReadOptions
from regesta.mapping.native.mapping import unwrap_id
from regesta.mapping.protocol import Mapping, MappingSpec, Remarks
from regesta.mapping.trace import RuleTrace, Trace
from regesta.model.document import Fields, Mapped, to_json
from regesta.model.record import Parsed, Record
from regesta.version import VERSION

SKIP = "filter"

_ENVELOPE = frozenset({"header", "metadata", "about"})
_NO_VALUES = "some records gave no value at all. Is this the input that the project was made for?"


class DswarmMapping(Mapping):
    """The rules of all projects, which run together in the order given."""

    def __init__(self, projects: dict[str, SavedProject], spec: MappingSpec) -> None:
        self.name = " + ".join(projects)
        self.rules = [rule for name, each in projects.items() for rule in read_rules(each, name)]
        self.read_options = read_options_of(projects, spec)
        self._settings = spec.dswarm
        self._remarks = Remarks()
        filters = _saved_filters(projects, spec)
        self.skip_filters = _skip_filters(filters)
        self.output_project = self._project_with_output_model(projects)
        schema = projects[self.output_project].output_data_model.schema
        names = FieldNames(schema, self.rules, spec.dswarm.for_export)
        self.output_model, self.field_names = names.model, names.fields
        self._evaluator = self._compile()
        self.reads_envelope = self._reads_envelope(projects)
        self._warn_of_ordinals()
        parts = [
            VERSION,
            [*projects.values()],
            [*filters.values()],
            spec.dswarm.allowed_hosts,
        ]
        self.fingerprint = xxh3_128_hexdigest(to_json(parts))

    def apply(self, record: Record) -> Mapped:
        return self._map(self.parse(record), self._evaluator.evaluate)

    def trace(self, record: Record) -> Trace:
        try:
            parsed = self.parse(record)
            result = self._map(parsed, self._tracer.evaluate)
        except BadRecord as reject:
            return Trace(reject, [])
        if parsed.body is None:
            return Trace(result, [])
        skips = self.trace_skips(parsed.body)
        return Trace(result, skips if result.skipped else skips + self._tracer.rules())

    def take_remarks(self) -> Remarks:
        return self._remarks.take()

    def parse(self, record: Record) -> Parsed:
        return parse_tree(record, self.reads_envelope)

    def is_skipped(self, root: Node) -> bool:
        return not all(each.keeps(root) for each in self.skip_filters.values())

    def evaluate(self, root: Node) -> Fields:
        return self._evaluator.evaluate(root)

    def trace_fields(self, root: Node) -> list[RuleTrace]:
        self._tracer.evaluate(root)
        return self._tracer.rules()

    def trace_skips(self, root: Node) -> list[RuleTrace]:
        if not self.skip_filters:
            return []
        rule = RuleTrace(f"skip.{SKIP}", values=[True] if self.is_skipped(root) else [])
        rule.chains += [trace_skip(*each, root) for each in self.skip_filters.items()]
        return [rule]

    def _map(self, parsed: Parsed, evaluate: Callable[[Node], Fields]) -> Mapped:
        root, key = parsed.body, parsed.header.id if parsed.header else None
        if parsed.repairs:
            self._remarks.repairs.update(parsed.repairs)
        if root is None:
            return Mapped([], key, deleted=True)
        if self.skip_filters and self.is_skipped(root):
            return Mapped([], key, skipped=SKIP)
        document = evaluate(root)
        if not document and not parsed.deleted:
            self._remarks.warnings[_NO_VALUES] += 1
        identifier = unwrap_id(document)
        return Mapped([document], key or identifier, parsed.deleted)

    def _compile(self, observer: Observer | None = None) -> Evaluator:
        is_table, hosts = self.read_options.format == "csv", self._settings.allowed_hosts
        return Evaluator(self.field_names, is_table, hosts, self._remarks, observer)

    @cached_property
    def _tracer(self) -> DswarmTracer:
        return DswarmTracer(self.field_names, self._compile)

    def _project_with_output_model(self, projects: dict[str, SavedProject]) -> str:
        """Name the project that holds the wanted output model, or else one that holds any."""
        models = {name: project.output_data_model for name, project in projects.items()}
        wanted = self._settings.output_model_id
        if own := [name for name, model in models.items() if str(model.uuid) == wanted]:
            return own[0]
        chosen = max(models, key=lambda name: bool(models[name].schema.record_class.uri))
        if wanted and models[chosen].uuid:
            text = f"no project holds the output model {wanted}, so that of {chosen} applies"
            self._remarks.warnings[text] += 1
        return chosen

    def _reads_envelope(self, projects: dict[str, SavedProject]) -> bool:
        """Tell whether paths start at the OAI envelope. If not, they get the record's content."""
        inputs = [each for rule in self.rules for each in rule.inputs]
        paths = [each.path for each in inputs + [each.input for each in self.skip_filters.values()]]
        for project in projects.values():
            listed = project.input_data_model.schema.attribute_paths
            paths += [each.attribute_path.steps for each in listed]
        return any(path[0].name in _ENVELOPE for path in paths if path)

    def _warn_of_ordinals(self) -> None:
        for rule in self.rules:
            if any(each.ordinal and (rule.is_copy or not each.conditions) for each in rule.inputs):
                text = "the ordinal applies, though d:swarm needed a filter and a function for that"
                self._remarks.warnings[f"{rule.origin}: {text}"] += 1


def read_options_of(projects: dict[str, SavedProject], spec: MappingSpec) -> ReadOptions:
    """Return how to read the input: by the user's reader file, or else by the first project's."""
    if reader := spec.dswarm.reader:
        return read_options(read_configuration(Path(spec.folder, reader)).parameters, reader)
    name, first = next(iter(projects.items()))
    return read_options(first.input_data_model.configuration.parameters, name)


def _saved_filters(projects: dict[str, SavedProject], spec: MappingSpec) -> dict[str, SavedFilter]:
    if spec.dswarm.skip_filters is None:
        return {name: project.skip_filter for name, project in projects.items()}
    return {name: read_filter(Path(spec.folder, name)) for name in spec.dswarm.skip_filters}


def _skip_filters(saved: dict[str, SavedFilter]) -> dict[MappingOrigin, SkipFilter]:
    filters = {}
    for name, each in saved.items():
        with (origin := MappingOrigin(name, 0)).locating_errors():
            if conditions := parse_filter(each.expression):
                filters[origin] = SkipFilter(conditions)
    return filters
