"""The preview: one record, the draft's rules, and the document that they make of it."""

from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from regesta.editor.draft import Draft, compile_layers, draft_layers, has_rules, version_of
from regesta.editor.records import nearest
from regesta.editor.rules import ShownRule, outline
from regesta.editor.source_tree import MOST_NODES, SourceNode, ValueRead, nodes_of, nodes_read
from regesta.editor.tables import offered_tables
from regesta.editor.violations import ViolationFinder
from regesta.editor.workspace import Workspace
from regesta.errors import BadRecord, ConfigError
from regesta.inspect.lineage import LineageInput, inputs_by_rule
from regesta.mapping.native.examples import run_examples
from regesta.mapping.native.layers import short_name
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.rules import Layer
from regesta.mapping.origin import MappingError
from regesta.mapping.trace import RuleTrace
from regesta.model.document import Fields, from_json, to_json
from regesta.model.record import Record


class PreviewProblem(Struct):
    """An error in the rules, a failing example or a warning."""

    message: str
    line: int | None = None  # in the own layer
    kind: Literal["error", "example", "warning"] = "error"


class Preview(Struct):
    """All that the three panes show for one record."""

    version: str  # of the file on disk
    number: int | None = None  # None if the source has no records
    place: str = ""
    nodes: list[SourceNode] = []
    is_cut: bool = False  # the record has more nodes
    rules: list[ShownRule] | None = None  # None if the text cannot be read as rules
    tables: list[str] = []
    problems: list[PreviewProblem] = []
    status: Literal["", "mapped", "skipped", "rejected", "deleted"] = ""  # empty if nothing ran
    cause: str = ""
    document: Fields = {}
    reads: dict[str, list[ValueRead]] = {}  # by rule
    inherited: dict[str, list[LineageInput]] = {}  # by rule, what another dialect's rules did
    misses: list[tuple[str, str]] = []  # table and value
    violations: dict[str, str] = {}  # of the schema, by field


def preview(
    workspace: Workspace, draft: Draft, number: int, backwards: bool = False, runs: bool = True
) -> Preview:
    """Preview the record nearest to `number`. Without `runs`, the rules are only shown."""
    shown, record = Preview(version_of(workspace.file)), None
    if found := nearest(workspace.records, number, backwards):
        shown.number, record = found
        _show_record(shown, record)
    try:
        with draft_layers(workspace, draft) as layers:
            shown.tables = list(dict.fromkeys(name for it in layers for name in it.tables))
            shown.tables += offered_tables(workspace.file)
            traces: list[RuleTrace] = []
            try:
                if runs and has_rules(layers):
                    traces = _run(shown, workspace, layers, record)
            except ConfigError as error:
                shown.problems.append(_problem(error, workspace))
            shown.rules = outline(layers, traces)
    except ConfigError as error:
        shown.problems = [_problem(error, workspace)]
    return shown


def _show_record(shown: Preview, record: Record) -> None:
    shown.place = str(replace(record.place, offset=None))
    try:
        nodes = list(islice(nodes_of(record), MOST_NODES + 1))
        shown.nodes, shown.is_cut = nodes[:MOST_NODES], len(nodes) > MOST_NODES
    except BadRecord as bad:
        shown.status, shown.cause = "rejected", str(bad)
        shown.nodes = [SourceNode(0, "unreadable", "", record.data.decode(errors="replace"))]


def _run(
    shown: Preview, workspace: Workspace, layers: list[Layer], record: Record | None
) -> list[RuleTrace]:
    mapping = compile_layers(workspace, layers, interpreted=True)
    for result in run_examples(layers, presets=False, interpreted=True):
        if result.faults:
            origin = result.example.origin
            problem = _problem(
                origin.error(f"the example fails: {'; '.join(result.faults)}."), workspace
            )
            shown.problems.append(PreviewProblem(problem.message, problem.line, "example"))
    return _map(shown, workspace, mapping, record) if record else []


def _map(
    shown: Preview, workspace: Workspace, mapping: NativeMapping, record: Record
) -> list[RuleTrace]:
    trace = mapping.trace(record)
    remarks, result = mapping.take_remarks(), trace.result
    shown.misses = list(remarks.misses)
    shown.problems += [PreviewProblem(warning, kind="warning") for warning in remarks.warnings]
    if shown.status != "rejected":  # or the record has no tree
        shown.reads = nodes_read(trace.rules, record, shown.nodes, mapping.rules.paths)
    if base := mapping.rules.base:
        inputs = inputs_by_rule(trace.rules).items()
        theirs = {origin.file for origin in base.origins.values()}
        shown.inherited = {name: [it for it in each if it.file in theirs] for name, each in inputs}
    if isinstance(result, BadRecord):
        shown.status, shown.cause = "rejected", str(result)
    elif result.skipped:
        shown.status, shown.cause = "skipped", result.skipped
    else:
        _show_document(shown, workspace, result.documents[0] if result.documents else {})
        shown.status = shown.status or ("deleted" if result.deleted else "mapped")
    return trace.rules


def _show_document(shown: Preview, workspace: Workspace, document: Fields) -> None:
    try:
        shown.document = from_json(to_json(document))
    except (TypeError, ValueError, OverflowError) as error:
        shown.status = "rejected"
        shown.cause = f"the document holds a value that cannot be written: {error}"
    else:
        shown.violations = dict(ViolationFinder(workspace.schema).of(document))


def _problem(error: ConfigError, workspace: Workspace) -> PreviewProblem:
    if isinstance(error, MappingError) and error.origin.file == short_name(workspace.file):
        return PreviewProblem(error.message, error.origin.line)
    return PreviewProblem(str(error))
