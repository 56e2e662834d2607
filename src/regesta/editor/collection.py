"""The tasks that go through all records: finding one, counting, and planning a draft's changes."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from regesta.editor.draft import (
    Draft,
    DraftFiles,
    compile_layers,
    draft_layers,
    draft_mapping,
    has_rules,
    saved_mapping,
)
from regesta.editor.records import SampleRecords, StoredRecords
from regesta.editor.rules import SKIP
from regesta.editor.source_tree import nodes_of
from regesta.editor.tasks import renew_time_limit, with_progress
from regesta.editor.violations import ViolationFinder
from regesta.editor.workspace import Workspace
from regesta.errors import BadRecord, ConfigError
from regesta.inspect.plan import MAX_PLAN_FIELDS, ChangeExample, Plan, plan
from regesta.inspect.profile import Profile, profile_of
from regesta.mapping.loader import load_mapping
from regesta.mapping.native.examples import check_examples
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.rules import Layer
from regesta.mapping.values import flatten, tidy_text
from regesta.model.document import Fields, Mapped
from regesta.model.record import Record
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.report import SAMPLES, SampledCount
from regesta.project.loader import load_project

_RecordTest = Callable[[Record], bool]

_MOST_VIOLATIONS = 200  # data may use its own values as field names

_SECONDS_A_RECORD = 0.01  # many times what the slowest preset takes
_SECONDS_TO_START = 30


class RecordQuery(Struct, frozen=True):
    """The kind of record to find.

    For "id" and "text", `text` is what to look for, and an id that no record has is looked for as
    text. For the other kinds it is a selector, a field or a cause. Without one, any will do.
    """

    kind: Literal["id", "text", "source", "changed", "filled", "empty", "violation", "rejected"]
    text: str = ""


def find_record(workspace: Workspace, draft: Draft, query: RecordQuery, after: int) -> int | None:
    """Return the next matching record's number. The search wraps round, and ends at `after`."""
    text = tidy_text(query.text)
    if query.kind == "id" and (named := _find_by_id(workspace, draft, text)):
        return named
    if query.kind in ("id", "text"):
        test = _contains_text(text.casefold())
    elif query.kind == "source":
        test = _has_field(text)
    else:
        test = _result_test(workspace, draft, query)
    return _next_match(workspace.records, test, after)


def _next_match(records: SampleRecords, test: _RecordTest, after: int) -> int | None:
    before = takewhile(lambda each: each[0] <= after, records.read_from(0))
    candidates = with_progress(chain(records.read_from(after + 1), before))
    return next((number for number, record in candidates if test(record)), None)


def _find_by_id(workspace: Workspace, draft: Draft, name: str) -> int | None:
    if isinstance(workspace.records, StoredRecords):
        return workspace.records.named(name)
    try:
        mapping = draft_mapping(workspace, draft)
    except ConfigError:
        return None

    def has_id(record: Record) -> bool:
        result = _try_mapping(mapping, record)
        document = _document_in(result) or {}
        return name in (result.key, document.get("id"), document.get("record_id"))

    return _next_match(workspace.records, has_id, 0) if mapping else None


def _contains_text(folded: str) -> _RecordTest:
    return lambda record: any(folded in value.casefold() for _, value in _source_values(record))


def _has_field(selector: str) -> _RecordTest:
    return lambda record: any(it == selector and value for it, value in _source_values(record))


def _source_values(record: Record) -> list[tuple[str, str]]:
    try:
        return [(node.selector, node.value) for node in nodes_of(record)]
    except BadRecord:
        return [("", record.data.decode(errors="replace"))]


def _result_test(workspace: Workspace, draft: Draft, query: RecordQuery) -> _RecordTest:
    if not (mapping := draft_mapping(workspace, draft)):
        raise ConfigError("there are no rules yet.")
    saved, violations, name = (
        saved_mapping(workspace),
        ViolationFinder(workspace.schema),
        query.text,
    )

    def passes(record: Record) -> bool:
        if query.kind == "changed":
            return bool(_rule_result(saved, record, name) != _rule_result(mapping, record, name))
        if query.kind == "filled":
            return bool(_rule_result(mapping, record, name))
        result = _try_mapping(mapping, record)
        if query.kind == "rejected":
            return isinstance(result, BadRecord) and _is_rejected_by(name, result, mapping, record)
        if not (document := _document_in(result)):
            return False
        if query.kind == "empty":
            return not _rule_result(mapping, record, name)
        return any(name in ("", field) for field, _ in violations.of(document))

    return passes


def _rule_result(mapping: NativeMapping | None, record: Record, name: str) -> Any:
    """Return what the named rule gives, or the whole document if there is no name."""
    if mapping and (rule := mapping.rules.fields.get(name)) and rule.hidden:
        return [
            value for it in mapping.trace(record).rules if it.name == name for value in it.values
        ]
    result = _try_mapping(mapping, record)
    if name.startswith(SKIP):
        return isinstance(result, Mapped) and result.skipped == name.removeprefix(SKIP)
    document = _document_in(result)
    return _values_at(document or {}, name) if name else document


def _is_rejected_by(text: str, reject: BadRecord, mapping: NativeMapping, record: Record) -> bool:
    """Whether `text` names a reject's cause or its rule, which is the last one in its trace."""
    if text in ("", reject.cause):
        return True
    rules = mapping.trace(record).rules
    return bool(rules) and rules[-1].name.partition(".")[0] == text


class ViolationCount(Struct):
    """How many documents violate the schema in one way."""

    field: str
    cause: str
    count: int


class CollectionStatistics(Struct):
    """The profile of the records, and how their documents fill and fit the schema."""

    profile: Profile
    seen: int  # records; fewer than there are if a limit was given
    filled: dict[str, int] = {}  # documents, for each field of the schema and of the mapping
    violations: list[ViolationCount] = []
    problem: str = ""  # why the mapping was left out


class _DraftJob(MappingJob, frozen=True, kw_only=True):
    """A job with a compiled draft, so that the draft is counted even while an example fails."""

    loaded: NativeMapping

    def load(self) -> NativeMapping:
        return self.loaded


def source_statistics(workspace: Workspace, limit: int | None) -> CollectionStatistics:
    """Profile the first `limit` records without mapping them."""
    seen = min(workspace.records.count, limit or workspace.records.count)
    return CollectionStatistics(
        profile_of(_first_records(workspace, limit), [workspace.name], None, jobs=1), seen
    )


def draft_statistics(workspace: Workspace, draft: Draft, limit: int | None) -> CollectionStatistics:
    """Profile the first `limit` records, and their documents too if the draft runs."""
    try:
        with draft_layers(workspace, draft) as layers:
            if has_rules(layers):
                return _mapping_statistics(workspace, layers, limit)
        problem = ""
    except ConfigError as error:
        problem = str(error)
    found = source_statistics(workspace, limit)
    found.problem = problem
    return found


def _mapping_statistics(
    workspace: Workspace, layers: list[Layer], limit: int | None
) -> CollectionStatistics:
    mapping = compile_layers(workspace, layers)
    listed = (each.name for each in workspace.schema.fields if not each.is_pattern)
    ruled = (name for name, rule in mapping.rules.fields.items() if not rule.hidden)
    filled, broken = dict.fromkeys([*ruled, *listed], 0), Counter[tuple[str, str]]()
    violations, seen = ViolationFinder(workspace.schema), 0
    job = _DraftJob(
        workspace.spec, loaded=compile_layers(workspace, layers)
    )  # with remarks of its own

    def counted() -> Iterator[Record]:
        nonlocal seen
        for record in _first_records(workspace, limit):
            seen += 1
            if document := _document_in(_try_mapping(mapping, record)):
                for name in filled:
                    filled[name] += name in document or (
                        "." in name and bool(_values_at(document, name))
                    )
                broken.update(
                    it
                    for it in violations.of(document)
                    if it in broken or len(broken) < _MOST_VIOLATIONS
                )
            yield record

    profile = profile_of(counted(), [workspace.name], job, jobs=1)
    return CollectionStatistics(
        profile, seen, filled, [ViolationCount(*it, count) for it, count in broken.most_common()]
    )


def _first_records(workspace: Workspace, limit: int | None) -> Iterator[Record]:
    return (record for _, record in with_progress(islice(workspace.records.read_from(0), limit)))


def plan_of(workspace: Workspace, draft: Draft) -> Plan:
    """Compare a draft's documents with the published ones, or else with the saved mapping's."""
    if workspace.project_file and isinstance(workspace.records, StoredRecords):
        return _plan_against_store(workspace, draft)
    saved = saved_mapping(workspace)
    with draft_layers(workspace, draft) as layers:
        mapping = compile_layers(workspace, layers)
        check_examples(layers)
    found = Plan(remapped={workspace.name: workspace.records.count})
    for _, record in with_progress(workspace.records.read_from(0)):
        before, after = _try_mapping(saved, record), _try_mapping(mapping, record)
        if not isinstance(after, BadRecord):
            _compare(found, record, _document_in(before), _document_in(after))
            if after.skipped:
                found.skips[after.skipped] = found.skips.get(after.skipped, 0) + 1
        elif not (isinstance(before, BadRecord) and before.cause == after.cause):
            found.rejects.setdefault(after.cause, SampledCount()).add(1, str(record.place))
    found.rank_fields()
    return found


def _plan_against_store(workspace: Workspace, draft: Draft) -> Plan:
    assert workspace.project_file
    renew_time_limit(_SECONDS_TO_START)
    project = load_project(workspace.project_file)
    sources = [
        replace(each, mapping=workspace.spec) if each.name == workspace.name else each
        for each in project.sources
    ]
    with draft_layers(workspace, draft):
        load_mapping(workspace.spec)
    renew_time_limit(_SECONDS_TO_START + _SECONDS_A_RECORD * workspace.records.count * len(sources))
    with _CheckedDraftFiles(workspace, draft).in_use():
        return plan(replace(project, sources=sources), jobs=1)


class _CheckedDraftFiles(DraftFiles):
    """The files of a draft that has passed its check. Other sources need their own files too."""

    def has(self, path: Path) -> bool:
        return path.is_file() or super().has(path)


def _compare(found: Plan, record: Record, old: Fields | None, new: Fields | None) -> None:
    if old == new:
        return
    name = str((new or old or {}).get("id") or record.place)
    (found.added if not old else found.updated if new else found.removed).add(1, name)
    for field in dict.fromkeys([*(old or ()), *new]) if new else ():
        sides = (old or {}).get(field), (new or {}).get(field)
        if sides[0] != sides[1] and (field in found.fields or len(found.fields) < MAX_PLAN_FIELDS):
            effect = found.effect_on(field, *sides)
            effect.count += 1
            if effect.count <= SAMPLES:
                effect.examples.append(ChangeExample(name, *sides))


def _try_mapping(mapping: NativeMapping | None, record: Record) -> Mapped | BadRecord:
    try:
        return mapping.apply(record) if mapping else Mapped([])
    except BadRecord as bad:
        return bad


def _document_in(result: Mapped | BadRecord) -> Fields | None:
    if isinstance(result, BadRecord) or result.skipped or result.deleted:
        return None
    return result.documents[0] if result.documents else None


def _values_at(document: Fields, path: str) -> list[Any]:
    if path in document or "." not in path:
        return flatten(document.get(path))
    name, _, rest = path.partition(".")
    objects = (each for each in flatten(document.get(name)) if isinstance(each, dict))
    return [value for each in objects for value in _values_at(each, rest)]
