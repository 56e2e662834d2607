"""A mapping in the native dialect, ready to run."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128_hexdigest

from regesta.errors import BadRecord
from regesta.formats.xml import audience
from regesta.mapping.native.binder import Resources, bind
from regesta.mapping.native.codegen import GeneratedCode
from regesta.mapping.native.interpreter import Interpreter
from regesta.mapping.native.program import NAMED_BY_DATA
from regesta.mapping.native.rules import Rules
from regesta.mapping.native.selectors.reader import (
    JsonReader,
    ReadResult,
    WriteDocuments,
    open_reader,
)
from regesta.mapping.protocol import Apply, Params, Remarks
from regesta.mapping.trace import ChainTrace, StepTrace, Trace
from regesta.model.document import DELETED, Fields, Mapped, Outcome, to_json
from regesta.model.record import Record
from regesta.model.schema import Schema
from regesta.model.visibility import INTERNAL_NOTES, INTERNAL_SKIP
from regesta.version import VERSION

if TYPE_CHECKING:
    from regesta.compat.dswarm.dialect import ProjectBase


READING = "parsing the record"

# The rules that have a meaning for XML with audience="internal".
VISIBLE = "visible"  # is made false for an internal record; without this rule, it is skipped
_SEE_INTERNAL = ("id", VISIBLE, INTERNAL_NOTES)  # the other rules see no internal element


class NativeMapping:
    def __init__(
        self, rules: Rules, params: Params, timed: bool = False, for_few: bool = False
    ) -> None:
        """For a few records it is quicker to trace them than to generate code."""
        self.rules = rules
        self._remarks = Remarks()
        self._resources = Resources(rules, params)
        self.reader = open_reader(rules, self._remarks.warnings)
        self.program = bind(rules, self.reader, self._resources)
        if for_few:
            self.apply = self._apply_plainly  # type: ignore[method-assign]
        else:
            self._generated = GeneratedCode(
                self.program, self._remarks.nanoseconds if timed else None
            )
        self._is_timed = timed
        is_xml = rules.format is not None and rules.format.text == "xml"
        self._minds_audience = is_xml and not (rules.read_internal or rules.base)
        if self._minds_audience:
            self.apply = partial(self._mind_audience, self.apply)  # type: ignore[method-assign]
        self.reader.seal()
        self._for_json: dict[Schema | None, Apply] = {}
        self._missing_for_index = []
        for name in rules.index_needs:
            with name.origin.locating_errors():
                if not self._resources.param(name.text):
                    self._missing_for_index.append(name.text)
        self.unique_ids = "id" in rules.fields
        ingredients = [VERSION, self._resources.texts, sorted(self._resources.params.items())]
        self.fingerprint = xxh3_128_hexdigest(to_json(ingredients))

    def missing_for_index(self, record_format: str) -> list[str]:
        return self._missing_for_index

    def apply(self, record: Record) -> Mapped:
        read = self._read_timed if self._is_timed else self.reader.read
        return self._map(record, read(record), self._generated)

    def _apply_plainly(self, record: Record) -> Mapped:
        return self._map(record, self.reader.read_plainly(record), Interpreter(self.program))

    def _mind_audience(self, apply: Apply, record: Record) -> Mapped:
        """Map a record so that what it marks as internal stays out of visitors' sight."""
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

    def _read_timed(self, record: Record) -> ReadResult:
        start = perf_counter_ns()
        reading = self.reader.read(record)
        self._remarks.nanoseconds[READING] += perf_counter_ns() - start
        return reading

    def for_json(self, schema: Schema | None) -> Apply:
        if self._is_timed:  # the reader must not do the rules' work
            return self.apply
        if schema not in self._for_json:
            self._for_json[schema] = self._writing_json(schema) or self.apply
        return self._for_json[schema]

    def _writing_json(self, schema: Schema | None) -> Apply | None:
        reader = self.reader
        if not (isinstance(reader, JsonReader) and (way := reader.for_json(self.program, schema))):
            return None
        (read, code), map_reading = way, self._map

        def apply(record: Record) -> Mapped:
            try:
                reading = read(record)
            except Exception:  # perhaps in a step, which only the usual way can name
                return self.apply(record)
            return map_reading(record, reading, code)

        return apply

    def written(self, records: Sequence[Record]) -> list[Outcome | None]:
        if self._write is None:
            return [None] * len(records)
        outcomes = self._write(records, self._remarks.repairs)
        if self._resources.misses and not all(outcomes):
            declined = [it for it, outcome in zip(records, outcomes, strict=True) if not outcome]
            self._take_back_misses(self._write, declined)
        return outcomes

    def _take_back_misses(self, write: WriteDocuments, declined: Sequence[Record]) -> None:
        """`apply` will count theirs. A second try shows how many the first has counted already."""
        misses = self._resources.misses
        counted = misses.copy()
        write(declined, Counter())
        theirs = misses - counted
        misses.clear()
        misses.update(counted - theirs)

    @cached_property
    def _write(self) -> WriteDocuments | None:
        if self._is_timed or not isinstance(self.reader, JsonReader):
            return None
        return self.reader.writer(self.program)

    def trace(self, record: Record) -> Trace:
        """What `apply` gives, reached by plain Python, with each rule's values on the way."""
        tracers = []

        def apply(part: Record) -> Mapped:
            tracers.append(Interpreter(self.program))
            return self._map(part, self.reader.read_plainly(part), tracers[-1])

        try:
            mapped = self._mind_audience(apply, record) if self._minds_audience else apply(record)
            return Trace(mapped, tracers[-1].rules)
        except BadRecord as reject:
            return Trace(reject, tracers[-1].rules)

    def take_remarks(self) -> Remarks:
        own = self._remarks
        counters = (own.repairs, self._resources.misses, own.warnings, own.nanoseconds)
        remarks = Remarks(*(counter.copy() for counter in counters))  # type: ignore[arg-type]
        for counter in counters:
            counter.clear()
        return remarks

    def _map(
        self, record: Record, reading: ReadResult, code: GeneratedCode | Interpreter
    ) -> Mapped:
        node, header = reading.values, reading.header
        if reading.repairs:
            self._remarks.repairs.update(reading.repairs)
        if reading.deleted:
            deletion = self._deletion(record, reading, code)
            if not header and self.unique_ids and "id" not in deletion:
                raise BadRecord("the record is marked as deleted, but has no id")
            return Mapped([deletion], header.id if header else deletion.get("id"), deleted=True)
        try:
            document = code.document(node, record, header)
        except (Exception, SystemExit) as error:  # a Python step must not end the run
            reject = error if isinstance(error, BadRecord) else code.reject_for(error)
            reject.key = header.id if header else self._deletion(record, reading, code).get("id")
            raise reject from None
        if type(document) is dict and document:
            if NAMED_BY_DATA in document:
                _spread_named_fields(document)
            return Mapped([document], header.id if header else document.get("id"))
        deletion = self._deletion(record, reading, code)
        key = header.id if header else deletion.get("id")
        skip = str(document or "no field has a value")
        return Mapped([deletion] if "id" in deletion else [], key, skipped=skip)

    def _deletion(
        self, record: Record, reading: ReadResult, code: GeneratedCode | Interpreter
    ) -> Fields:
        identity: dict[str, Any] = {}
        # A deleted, skipped or bad record need not have a usable id.
        with suppress(Exception, SystemExit):
            identity = code.identity(reading.values, record, reading.header)
        return identity | {DELETED: True}


def _spread_named_fields(document: Fields) -> None:
    found = document.pop(NAMED_BY_DATA)
    for each in found if isinstance(found, list) else [found]:
        if not isinstance(each, dict):
            raise BadRecord(f'the rule "{NAMED_BY_DATA}" must give objects')
        for name, value in each.items():
            document.setdefault(name, value)


def compile_rules(
    rules: Rules, params: Params, timed: bool = False, for_few: bool = False
) -> NativeMapping:
    if rules.base:
        return LayeredMapping(rules, params, rules.base, timed, for_few)
    return NativeMapping(rules, params, timed, for_few)


def with_plain_id(document: Fields) -> str | None:
    """Make a lone id a text, as indexes need it, and return it."""
    found = document.get("id")
    if type(found) is list and len(found) == 1 and type(found[0]) is str:
        found = document["id"] = found[0]
    return found if type(found) is str else None


class LayeredMapping(NativeMapping):
    """A record needs no id and no value, unless a layer that is not verbatim defines the id."""

    def __init__(
        self, rules: Rules, params: Params, base: "ProjectBase", timed: bool, for_few: bool
    ) -> None:
        super().__init__(rules, params, timed, for_few)
        self.base = base
        self.reading, self.output_model = base.mapping.reading, base.mapping.output_model
        self.unique_ids = self.unique_ids and rules.fields["id"].origin.file not in rules.verbatim

    def trace(self, record: Record) -> Trace:
        """The project's own mappings take the place of the selectors that stand for them."""
        trace = super().trace(record)
        with suppress(BadRecord):
            behind = self.base.chains_by_selector(record)
            for rule in trace.rules:
                rule.chains = [new for old in rule.chains for new in _expanded(old, behind)]
        return trace

    def take_remarks(self) -> Remarks:
        remarks = super().take_remarks()
        remarks.warnings.update(self.base.mapping.take_remarks().warnings)
        return remarks

    def _map(
        self, record: Record, reading: ReadResult, code: GeneratedCode | Interpreter
    ) -> Mapped:
        header = reading.header
        key = header.id if header else None
        if reading.deleted and header and not self.base.mapping.reads_envelope:
            return Mapped([], key, deleted=True)
        self._remarks.repairs.update(reading.repairs)
        try:
            document = code.document(reading.values, record, header)
        except (Exception, SystemExit) as error:
            reject = error if isinstance(error, BadRecord) else code.reject_for(error)
            reject.key = key
            raise reject from None
        if isinstance(document, str):
            return Mapped([], key, skipped=document)
        identifier = with_plain_id(document)
        is_deleted = reading.deleted and header is not None
        return Mapped([document], key or identifier, is_deleted)


def _expanded(chain: ChainTrace, behind: dict[str, list[ChainTrace]]) -> list[ChainTrace]:
    inputs: list[StepTrace | ChainTrace] = []
    for each in chain.inputs:
        inputs += (
            behind.get(each.text, [each])
            if isinstance(each, StepTrace)
            else _expanded(each, behind)
        )
    first = chain.inputs[0] if len(chain.inputs) == 1 else None
    if (
        isinstance(first, StepTrace)
        and first.text in behind
        and not (chain.steps or chain.conditions)
    ):
        return behind[first.text]
    chain.inputs = inputs
    return [chain]
