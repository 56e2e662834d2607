"""`NativeMapping`: a mapping in the native dialect that is ready to run."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property, partial
from time import perf_counter_ns
from typing import Any

from xxhash import xxh3_128_hexdigest

from regesta.errors import BadRecord
from regesta.formats.xml import audience
from regesta.mapping.native.binder import Resources, bind
from regesta.mapping.native.codegen import GeneratedCode
from regesta.mapping.native.interpreter import Interpreter
from regesta.mapping.native.program import NAMED_BY_DATA, Input, Select
from regesta.mapping.native.rules import BaseMapping, Block, Rule, Rules, RuleText
from regesta.mapping.native.selectors.reader import (
    JsonWritingReader,
    ReadResult,
    WriteDocuments,
    open_reader,
)
from regesta.mapping.native.syntax import quoted
from regesta.mapping.protocol import Apply, Mapping, OutputField, Params, Remarks
from regesta.mapping.trace import ChainTrace, StepTrace, Trace
from regesta.model.document import CHILDREN, DELETED, Fields, Mapped, Outcome, to_json
from regesta.model.record import Record
from regesta.model.schema import Schema, Type
from regesta.model.visibility import INTERNAL_NOTES, INTERNAL_SKIP
from regesta.version import VERSION

READING = "parsing the record"  # the name under which a timed mapping reports that work

# The rules that have a meaning for XML with audience="internal".
VISIBLE = "visible"  # is made false for an internal record; without this rule, it is skipped
_SEE_INTERNAL = ("id", VISIBLE, INTERNAL_NOTES)  # the other rules see no internal element

_TYPE_BY_STEP: dict[str, Type] = {
    "wkt_point": "point",
    "wkt_centre": "point",
    "timestamp": "date",
    "year_range": "object",
    "widest": "object",
}
_TYPE_KEEPING_STEPS = ("first", "last", "take", "unique", "sort")

_Code = GeneratedCode | Interpreter


def compile_rules(
    rules: Rules, params: Params, timed: bool = False, interpreted: bool = False
) -> "NativeMapping":
    """Make merged rules ready to run. The arguments are those of `NativeMapping`."""
    if rules.base:
        return LayeredMapping(rules, params, rules.base, timed, interpreted)
    return NativeMapping(rules, params, timed, interpreted)


class NativeMapping(Mapping):
    """A mapping in the native dialect: a reader for its format, and the code for its rules.

    With `timed`, the remarks tell how long each rule took. With `interpreted`, no code is
    generated for the rules, which is quicker for a few records.
    """

    is_native = True

    def __init__(
        self, rules: Rules, params: Params, timed: bool = False, interpreted: bool = False
    ) -> None:
        self.rules = rules
        self._remarks = Remarks()
        self._is_timed = timed
        resources = Resources(rules, params, self._remarks.misses)
        self.reader = open_reader(rules, self._remarks.warnings)
        self.program = bind(rules, self.reader, resources)
        if interpreted:
            self.apply = self._interpret  # type: ignore[method-assign]
        else:
            nanoseconds = self._remarks.nanoseconds if timed else None
            self._generated = GeneratedCode(self.program, nanoseconds)
        is_xml = rules.format is not None and rules.format.text == "xml"
        self._hides_internal = is_xml and not (rules.read_internal or rules.base)
        if self._hides_internal:
            self.apply = partial(self._hide_internal, self.apply)  # type: ignore[method-assign]
        self.reader.prepare()
        self._for_json: dict[Schema | None, Apply] = {}
        self._missing_for_index = []
        for name in rules.index_needs:
            with name.origin.locating_errors():
                if not resources.param(name.text):
                    self._missing_for_index.append(name.text)
        self.unique_ids = "id" in rules.fields
        parts = [VERSION, resources.texts, sorted(resources.params.items())]
        self.fingerprint = xxh3_128_hexdigest(to_json(parts))

    def apply(self, record: Record) -> Mapped:
        read = self._read_timed if self._is_timed else self.reader.read
        return self._map(record, read(record), self._generated)

    def trace(self, record: Record) -> Trace:
        interpreters = []

        def apply(part: Record) -> Mapped:
            interpreters.append(Interpreter(self.program))
            return self._map(part, self.reader.read_plainly(part), interpreters[-1])

        try:
            mapped = self._hide_internal(apply, record) if self._hides_internal else apply(record)
            return Trace(mapped, interpreters[-1].rules)
        except BadRecord as reject:
            return Trace(reject, interpreters[-1].rules)

    def take_remarks(self) -> Remarks:
        return self._remarks.take()

    def output_fields(self) -> Sequence[OutputField]:
        return _output_fields(self.rules.fields)

    def may_give(self, pattern: str) -> bool:
        names = self.rules.fields
        return any(it in (NAMED_BY_DATA, CHILDREN) or fnmatchcase(it, pattern) for it in names)

    def guesses_id(self, deletion: Record) -> bool:
        read, watcher = self.reader.read_plainly(deletion), _SelectorWatcher(self.program)
        with suppress(BadRecord):  # the rules give no id at all
            watcher.identity(read.values, deletion, read.header)
        return watcher.has_selected and not watcher.has_found

    def missing_for_index(self, record_format: str) -> list[str]:
        return self._missing_for_index

    def for_json(self, schema: Schema | None) -> Apply:
        if self._is_timed:  # the reader must not do the rules' work
            return self.apply
        if schema not in self._for_json:
            self._for_json[schema] = self._compile_for_json(schema) or self.apply
        return self._for_json[schema]

    def write_documents(self, records: Sequence[Record]) -> list[Outcome | None]:
        if self._writer is None:
            return super().write_documents(records)
        return self._writer(records, self._remarks)

    @cached_property
    def _writer(self) -> WriteDocuments | None:
        if self._is_timed or not isinstance(self.reader, JsonWritingReader):
            return None
        return self.reader.writer(self.program)

    def _compile_for_json(self, schema: Schema | None) -> Apply | None:
        if not isinstance(self.reader, JsonWritingReader):
            return None
        if not (compiled := self.reader.for_json(self.program, schema)):
            return None
        (read_record, code), map_record = compiled, self._map

        def apply(record: Record) -> Mapped:
            try:
                read = read_record(record)
            except Exception:  # perhaps in a step, which only the usual `apply` can name
                return self.apply(record)
            return map_record(record, read, code)

        return apply

    def _interpret(self, record: Record) -> Mapped:
        return self._map(record, self.reader.read_plainly(record), Interpreter(self.program))

    def _read_timed(self, record: Record) -> ReadResult:
        start = perf_counter_ns()
        read = self.reader.read(record)
        self._remarks.nanoseconds[READING] += perf_counter_ns() - start
        return read

    def _hide_internal(self, apply: Apply, record: Record) -> Mapped:
        """Map a record so that visitors do not see what it marks as audience="internal"."""
        whole = apply(record)
        if not audience.may_be_marked(record) or whole.deleted or whole.skipped:
            return whole
        public, (document,) = audience.public_part(record), whole.documents
        if public is record:
            return whole
        with suppress(BadRecord):  # then all that matters in the record is internal
            if public and not (shown := apply(public)).skipped:
                kept = {name: document[name] for name in _SEE_INTERNAL if name in document}
                return Mapped([shown.documents[0] | kept], whole.key)
        if (flag := self.rules.fields.get(VISIBLE)) and not flag.hidden:
            return Mapped([document | {VISIBLE: False}], whole.key)
        deletions = [{"id": document["id"], DELETED: True}] if "id" in document else []
        return Mapped(deletions, whole.key, skipped=INTERNAL_SKIP)

    def _map(self, record: Record, read: ReadResult, code: _Code) -> Mapped:
        node, header = read.values, read.header
        if read.repairs:
            self._remarks.repairs.update(read.repairs)
        if read.deleted:
            deletion = _deletion(record, read, code)
            if not header and self.unique_ids and "id" not in deletion:
                raise BadRecord("the record is marked as deleted, but has no id")
            return Mapped([deletion], header.id if header else deletion.get("id"), deleted=True)
        try:
            document = code.document(node, record, header)
        except (Exception, SystemExit) as error:  # a Python step must not end the run
            reject = error if isinstance(error, BadRecord) else code.reject_for(error)
            reject.key = header.id if header else _deletion(record, read, code).get("id")
            raise reject from None
        if type(document) is dict and document:
            if NAMED_BY_DATA in document:
                _unpack_named_fields(document)
            return Mapped([document], header.id if header else document.get("id"))
        deletion = _deletion(record, read, code)
        key = header.id if header else deletion.get("id")
        skip = str(document or "no field has a value")
        return Mapped([deletion] if "id" in deletion else [], key, skipped=skip)


class LayeredMapping(NativeMapping):
    """Native layers on top of a mapping in another dialect.

    The other dialect's treatment of records stays in force: a record needs no value, and it needs
    an id only if a layer that is not verbatim defines the id.
    """

    is_native = False

    def __init__(
        self, rules: Rules, params: Params, base: BaseMapping, timed: bool, interpreted: bool
    ) -> None:
        super().__init__(rules, params, timed, interpreted)
        self._base = base
        self.read_options, self.output_model = base.mapping.read_options, base.mapping.output_model
        self.unique_ids = self.unique_ids and rules.fields["id"].origin.file not in rules.verbatim

    def trace(self, record: Record) -> Trace:
        """Trace a record, with the base's own chains in place of the selectors that read them."""
        trace = super().trace(record)
        with suppress(BadRecord):
            by_field = self._base.trace_fields(record).items()
            by_selector = {f"{self._base.dialect}({quoted(name)})": it for name, it in by_field}
            for rule in trace.rules:
                rule.chains = [new for old in rule.chains for new in _expand(old, by_selector)]
        return trace

    def take_remarks(self) -> Remarks:
        remarks = super().take_remarks()
        of_base = self._base.mapping.take_remarks()  # the native reader has counted the repairs
        remarks.add(Remarks(misses=of_base.misses, warnings=of_base.warnings))
        return remarks

    def guesses_id(self, deletion: Record) -> bool:
        return False

    def _map(self, record: Record, read: ReadResult, code: _Code) -> Mapped:
        header = read.header
        key = header.id if header else None
        if read.deleted and header and not self._base.maps_deletions:
            return Mapped([], key, deleted=True)
        self._remarks.repairs.update(read.repairs)
        try:
            document = code.document(read.values, record, header)
        except (Exception, SystemExit) as error:
            reject = error if isinstance(error, BadRecord) else code.reject_for(error)
            reject.key = key
            raise reject from None
        if isinstance(document, str):
            return Mapped([], key, skipped=document)
        identifier = unwrap_id(document)
        is_deleted = read.deleted and header is not None
        return Mapped([document], key or identifier, is_deleted)


def unwrap_id(document: Fields) -> str | None:
    """Replace a list of one id by that id, as indexes need it, and return the id if it is text."""
    found = document.get("id")
    if type(found) is list and len(found) == 1 and type(found[0]) is str:
        found = document["id"] = found[0]
    return found if type(found) is str else None


def _deletion(record: Record, read: ReadResult, code: _Code) -> Fields:
    identity: dict[str, Any] = {}
    # A deleted, skipped or bad record need not have a usable id.
    with suppress(Exception, SystemExit):
        identity = code.identity(read.values, record, read.header)
    return identity | {DELETED: True}


def _unpack_named_fields(document: Fields) -> None:
    """Make the members of the objects that the rule "*" gave into fields of the document."""
    found = document.pop(NAMED_BY_DATA)
    for each in found if isinstance(found, list) else [found]:
        if not isinstance(each, dict):
            raise BadRecord(f'the rule "{NAMED_BY_DATA}" must give objects')
        for name, value in each.items():
            document.setdefault(name, value)


def _expand(chain: ChainTrace, by_selector: dict[str, list[ChainTrace]]) -> list[ChainTrace]:
    """Return the chain with each of these selectors replaced by the chains that it stands for."""
    match chain:
        case ChainTrace(inputs=[StepTrace(text=text)], steps=[], conditions=[]):
            if text in by_selector:
                return by_selector[text]
    inputs: list[StepTrace | ChainTrace] = []
    for each in chain.inputs:
        if isinstance(each, StepTrace):
            inputs += by_selector.get(each.text, [each])
        else:
            inputs += _expand(each, by_selector)
    chain.inputs = inputs
    return [chain]


def _output_fields(rules: dict[str, Rule]) -> tuple[OutputField, ...]:
    return tuple(
        OutputField(name, _type_of(rule), _output_fields(_inner_rules(rule.blocks)))
        for name, rule in rules.items()
        if not rule.hidden
    )


def _inner_rules(blocks: Iterable[RuleText | Block]) -> dict[str, Rule]:
    """Return the rules for the fields of the objects that these blocks make."""
    rules: dict[str, Rule] = {}
    for block in blocks:
        if isinstance(block, Block):
            rules |= block.fields | _inner_rules(block.inputs)
    return rules


def _type_of(rule: Rule) -> Type:
    """Tell a field's type from the last step that can change it."""
    block = rule.blocks[0]
    last = block.then or next(iter(block.inputs), None)
    if not isinstance(last, RuleText):
        return "object" if block.fields else "text"
    names = re.findall(r"(?:^|\|)\s*(\w+)", last.text)
    steps = [name for name in names if name not in _TYPE_KEEPING_STEPS]
    return _TYPE_BY_STEP.get(steps[-1], "text") if steps else "text"


class _SelectorWatcher(Interpreter):
    """Notes whether any selector read the record's content, and whether any found a value."""

    has_selected = has_found = False

    def _input(self, operand: Input, node: Any, log: list[Any]) -> list[Any]:
        values = super()._input(operand, node, log)
        if isinstance(operand, Select):
            self.has_selected, self.has_found = True, self.has_found or bool(values)
        return values
