"""The report of what became of the records. Every record that was read is counted exactly once."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Self

from msgspec import Struct, field

from regesta.errors import RegestaError
from regesta.mapping.protocol import Remarks
from regesta.model.record import Notice, Reject

SAMPLES = 3
FINISHED_WITH_FAULTS = 3  # the exit status

_MAX_MISSED_VALUES = 1000  # kept for each table; the rest are counted together
_COUNTS = ("written", "unchanged", "deleted", "skipped", "rejected", "swept")


class SampledCount(Struct):
    """A number of things of one kind, with the first few as samples."""

    count: int = 0
    samples: list[str] = []

    def add(self, count: int, *samples: str) -> None:
        self.count += count
        self.samples += samples[: SAMPLES - len(self.samples)]


class LookupMisses(Struct):
    """The values that one lookup table lacks, each with how often it was looked up."""

    count: int = 0
    values: Counter[str] = field(default_factory=Counter)

    def add(self, value: str, count: int) -> None:
        self.count += count
        self.values[value] += count
        self.trim()

    def trim(self) -> None:
        """Forget the rarest values, if there are far too many."""
        if len(self.values) > 2 * _MAX_MISSED_VALUES:
            self.values = Counter(dict(self.values.most_common(_MAX_MISSED_VALUES)))


class Failure(Struct, frozen=True):
    """The error that stopped one source or sink, while the others went on."""

    message: str
    exit_status: int = 1

    @classmethod
    def of(cls, error: Exception, redact: Callable[[str], str]) -> Self:
        """Describe an error, in a message from which `redact` has removed the secrets."""
        return cls(redact(str(error)), error.exit_status if isinstance(error, RegestaError) else 1)


class Report(Struct):
    """How many records were written, unchanged, deleted, skipped and rejected, and why."""

    written: int = 0
    unchanged: int = 0
    deleted: int = 0
    skipped: int = 0
    rejected: int = 0
    swept: int = 0  # vanished from their source, and so not among those read
    new_rejects: int = 0  # those that no earlier run has reported
    causes: dict[str, SampledCount] = {}
    skips: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    notices: dict[str, SampledCount] = {}
    misses: dict[str, LookupMisses] = {}
    warnings: set[str] = set()
    clashes: SampledCount = field(default_factory=SampledCount)  # ids that different records share
    rejects_file: str | None = None
    nanoseconds: Counter[str] = field(default_factory=Counter)  # by rule, if they were timed

    @property
    def read(self) -> int:
        return self.written + self.unchanged + self.deleted + self.skipped + self.rejected

    @property
    def exit_status(self) -> int:
        return FINISHED_WITH_FAULTS if self.new_rejects or self.clashes.count else 0

    def add_skip(self, name: str) -> None:
        self.skipped += 1
        self.skips[name] += 1

    def add_reject(self, reject: Reject) -> None:
        self.rejected += 1
        self.new_rejects += 1
        _add_cause(self.causes, reject)

    def add_notice(self, notice: Notice) -> None:
        self.notices.setdefault(notice.text, SampledCount()).add(1, notice.origin)

    def add_remarks(self, remarks: Remarks) -> None:
        self.repairs.update(remarks.repairs)
        self.warnings.update(remarks.warnings)
        self.nanoseconds.update(remarks.nanoseconds)
        for (table, value), count in remarks.misses.items():
            if table not in self.misses:
                self.misses[table] = LookupMisses()
            self.misses[table].add(value, count)

    def __iadd__(self, other: "Report") -> Self:
        for name in (*_COUNTS, "new_rejects"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for ours, theirs in ((self.causes, other.causes), (self.notices, other.notices)):
            for name, group in theirs.items():
                ours.setdefault(name, SampledCount()).add(group.count, *group.samples)
        for table, misses in other.misses.items():
            total = self.misses.setdefault(table, LookupMisses())
            total.count += misses.count
            total.values.update(misses.values)
        self.clashes.add(other.clashes.count, *other.clashes.samples)
        self.skips.update(other.skips)
        self.repairs.update(other.repairs)
        self.nanoseconds.update(other.nanoseconds)
        self.warnings |= other.warnings
        return self

    def as_dict(self) -> dict[str, Any]:
        """The report as `--report` writes it."""

        def groups(named: dict[str, SampledCount]) -> dict[str, Any]:
            return {name: {"count": g.count, "samples": g.samples} for name, g in named.items()}

        return {
            "read": self.read,
            **{name: getattr(self, name) for name in _COUNTS},
            "causes": groups(self.causes),
            "skips": dict(self.skips),
            "repairs": dict(self.repairs),
            "notices": groups(self.notices),
            "lookup_misses": {
                table: {"count": misses.count, "values": dict(misses.values.most_common(100))}
                for table, misses in self.misses.items()
            },
            "warnings": sorted(self.warnings),
            "id_clashes": {"count": self.clashes.count, "samples": self.clashes.samples},
            "rejects_file": self.rejects_file,
            "timings": {rule: spent / 1e9 for rule, spent in self.nanoseconds.most_common()},
        }


def count_by_cause(rejects: Iterable[Reject]) -> dict[str, SampledCount]:
    """Count rejects by their cause, with the places of the first few."""
    causes: dict[str, SampledCount] = {}
    for reject in rejects:
        _add_cause(causes, reject)
    return causes


def _add_cause(causes: dict[str, SampledCount], reject: Reject) -> None:
    sample = f"{reject.place}: {reject.detail}" if reject.detail else str(reject.place)
    causes.setdefault(reject.cause, SampledCount()).add(1, sample)
