"""How a mapping and its records fit: the fields that it reads, and the rules that give values."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.formats.format import parse
from regesta.insight.lineage import rules_for, trace
from regesta.insight.reach import Reach, reach_of
from regesta.insight.source_fields import source_fields
from regesta.insight.tally import MOST_FIELDS
from regesta.mapping.native import program as ir
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.origin import Origin
from regesta.mapping.native.trace import ChainTrace, RuleTrace, Stage, Tracer
from regesta.mapping.protocol import Mapping
from regesta.model.document import DELETED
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
    live = [record for record in records if _apply(mapping, record, coverage)]
    coverage.report.add_remarks(mapping.take_remarks())
    for record in live:
        rules = rules_for(mapping, record)
        with suppress(BadRecord):  # it has been counted
            if type(rules) is NativeMapping:
                _follow_native(rules, record, coverage)
            else:
                _follow_other(mapping, record, coverage)
    mapping.take_remarks()
    return coverage


def _apply(mapping: Mapping, record: Record, coverage: Coverage) -> bool:
    """False for a deletion."""
    report = coverage.report
    try:
        mapped = mapping.apply(record)
    except BadRecord as bad:
        report.add_reject(Reject(bad.cause, bad.detail, record.place, b""))
        return True
    if mapped.deleted:
        report.deleted += 1
    elif mapped.skipped:
        report.add_skip(mapped.skipped)
    else:
        report.written += 1
        for document in (each for each in mapped.documents if DELETED not in each):
            coverage.documents += 1
            coverage.targets.update(document.keys())
    return not mapped.deleted


def _follow_native(mapping: NativeMapping, record: Record, coverage: Coverage) -> None:
    reach, places = _prepared(mapping)
    coverage.rules.update(*places.values())
    coverage.read.update(reach(record))
    due = tuple(each for each in mapping.program.fields if not places[each] <= coverage.fired)
    tracer = Tracer(ir.Program(due, mapping.program.skips))
    reading = mapping.reader.read(record)
    with suppress(Exception):  # what made `apply` reject the record
        tracer.document(reading.values, record, reading.header)
    coverage.fired.update(place for place, has_fired in _outcomes(tracer.rules) if has_fired)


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
    fields = source_fields(parse(record).body, record.context.format)
    coverage.read.update(
        name for name, values in fields.items() if not rules or not taken.isdisjoint(values)
    )


@lru_cache(maxsize=8)
def _prepared(mapping: NativeMapping) -> tuple[Reach, dict[object, set[RulePlace]]]:
    program = mapping.program
    places: dict[object, set[RulePlace]] = {
        each: set(_places(each.path, each.chains)) for each in program.fields
    }
    for skip in program.skips:
        places[skip.name] = {RulePlace.of(f"skip.{skip.name}", skip.conditions[0].origin)}
    return reach_of(mapping), places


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
