"""How a mapping and its records fit: the fields that it reads, and the rules that give values."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.formats.marc.selection import Selection
from regesta.inspect.lineage import rules_for, trace
from regesta.inspect.reach import reach_of
from regesta.inspect.source_fields import content_of
from regesta.inspect.tally import MOST_FIELDS
from regesta.mapping.native import program as ir
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.origin import Origin
from regesta.mapping.native.selectors.marc import MarcReader
from regesta.mapping.native.selectors.reader import Reading
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage, Tracer
from regesta.mapping.protocol import Mapping
from regesta.model.document import DELETED, Mapped
from regesta.model.record import Record, Reject
from regesta.pipeline.batch import Job
from regesta.pipeline.report import Report


class RulePlace(Struct, frozen=True, order=True):
    file: str
    line: int
    name: str  # of the field, or "skip.NAME"
    origin: str  # the file and line, in the dialect's words

    @classmethod
    def of(cls, name: str, origin: Origin) -> "RulePlace":
        return cls(origin.file, origin.line, name, str(origin))


class Coverage(Struct):
    report: Report = field(default_factory=Report)
    targets: Counter[str] = field(default_factory=Counter)  # documents that have each field
    documents: int = 0
    read: set[str] = set()
    rules: set[RulePlace] = set()
    fired: set[RulePlace] = set()

    def add(self, other: "Coverage") -> None:
        self.report += other.report
        for misses in self.report.misses.values():
            misses.trim()
        self.documents += other.documents
        if len(self.targets) < MOST_FIELDS:
            self.targets.update(other.targets)
        if len(self.read) < 2 * MOST_FIELDS:
            self.read |= other.read
        self.rules |= other.rules
        self.fired |= other.fired

    def silent_rules(self) -> list[RulePlace]:
        """A field that never has a value is listed once, without the rules within it."""
        live = {rule.name for rule in self.fired}
        silent: dict[object, RulePlace] = {}
        for rule in sorted(self.rules - self.fired):
            outer = rule.name.rpartition(".")[0]
            if outer in live or not any(each.name == outer for each in self.rules):
                silent.setdefault(rule if rule.name in live else rule.name, rule)
        return list(silent.values())


def cover(job: Job, records: Sequence[Record], fired: Iterable[RulePlace]) -> Coverage:
    """Map a batch. The rules in `fired` are known to give values, and need no tracing."""
    mapping, coverage = job.load(), Coverage(fired=set(fired))
    results = [_apply(mapping, record, coverage) for record in records]
    coverage.report.add_remarks(mapping.take_remarks())
    for record, mapped in zip(records, results, strict=True):
        if mapped and mapped.deleted:
            continue
        rules = rules_for(mapping, record)
        with suppress(BadRecord if mapped else Exception):  # a reject has been counted
            if type(rules) is NativeMapping:
                _follower(rules).follow(record, coverage)
            else:
                _follow_other(mapping, record, coverage)
    mapping.take_remarks()
    return coverage


def _apply(mapping: Mapping, record: Record, coverage: Coverage) -> Mapped | None:
    report = coverage.report
    try:
        mapped = mapping.apply(record)
    except BadRecord as bad:
        report.add_reject(Reject(bad.cause, bad.detail, record.place, b""))
        return None
    if mapped.deleted:
        report.deleted += 1
    elif mapped.skipped:
        report.add_skip(mapped.skipped)
    else:
        report.written += 1
        for document in (each for each in mapped.documents if DELETED not in each):
            coverage.documents += 1
            coverage.targets.update(document.keys())
    return mapped


class _Follower:
    """Traces only those fields of a native mapping that have a rule which is still silent."""

    def __init__(self, mapping: NativeMapping) -> None:
        self._program, reader = mapping.program, mapping.reader
        self._reach = reach_of(mapping)
        self._read: Callable[[Record], Reading] = reader.read_plainly
        if isinstance(reader, MarcReader):  # the same answers, from the scanner
            self._read = Selection(reader.selectors, reader.hidden).read
        self._places = {it: set(_places(it.path, it.chains)) for it in self._program.fields}
        skips = self._program.skips
        self._rules = {RulePlace.of(f"skip.{it.name}", it.conditions[0].origin) for it in skips}
        self._rules.update(*self._places.values())

    def follow(self, record: Record, coverage: Coverage) -> None:
        coverage.rules |= self._rules
        coverage.read.update(self._reach(record))
        due = tuple(it for it, places in self._places.items() if not places <= coverage.fired)
        tracer = Tracer(ir.Program(due, self._program.skips))
        reading = self._read(record)
        try:
            tracer.document(reading.values, record, reading.header)
        finally:
            coverage.fired.update(place for place, fired in _outcomes(tracer.rules) if fired)


_follower = lru_cache(maxsize=8)(_Follower)


def _follow_other(mapping: Mapping, record: Record, coverage: Coverage) -> None:
    """Another dialect's selectors are not ours, so a field is known by the values taken from it."""
    rules = trace(mapping, record).rules
    for place, has_fired in _outcomes(rules):
        coverage.rules.add(place)
        if has_fired:
            coverage.fired.add(place)
    taken = {
        str(value).strip()
        for rule in rules
        for chain in _chains(rule.chains, conditions=True)
        for stage in chain.inputs
        if isinstance(stage, Stage)
        for value in stage.values
    }
    fields = content.fields if (content := content_of(record)) else {}
    coverage.read.update(
        name for name, values in fields.items() if not rules or not taken.isdisjoint(values)
    )


def _places(name: str, inputs: Iterable[ir.Input]) -> Iterator[RulePlace]:
    for source in inputs:
        if isinstance(source, ir.Chain):
            yield RulePlace.of(name, source.origin)
            yield from _places(name, source.inputs)
        elif isinstance(source, ir.Each):
            for inner in source.fields:
                yield from _places(inner.path, inner.chains)


def _outcomes(rules: Iterable[RuleTrace]) -> Iterator[tuple[RulePlace, bool]]:
    for rule in rules:
        is_skip = rule.name.startswith("skip.")
        for chain in rule.chains[:1] if is_skip else _chains(rule.chains):
            place = RulePlace.of(rule.name, chain.origin)
            yield place, bool(rule.values if is_skip else chain.values)


def _chains(inputs: Iterable[Stage | ChainTrace], conditions: bool = False) -> Iterator[ChainTrace]:
    for chain in inputs:
        if isinstance(chain, ChainTrace):
            yield chain
            yield from _chains(
                [*chain.inputs, *(chain.conditions if conditions else ())], conditions
            )
