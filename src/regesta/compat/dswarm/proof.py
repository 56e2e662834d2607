"""Runs two mappings on the same records, and compares their documents field by field."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec import Struct, field

from regesta.errors import BadRecord
from regesta.model.document import Fields
from regesta.model.record import Piece, Record
from regesta.pipeline.batch import Job, batched
from regesta.processes.pool import Pool

FATE = ""  # stands among the fields for whether a record is kept, skipped, deleted or rejected


class Proof(Struct):
    records: int = 0
    filled: Counter[str] = field(default_factory=Counter)  # the records that give each field
    differences: dict[str, str] = {}  # the first place at which each field differs

    def add(self, other: "Proof") -> None:
        self.records += other.records
        self.filled.update(other.filled)
        self.differences = other.differences | self.differences


def prove(old: Job, new: Job, read: Callable[[], Iterable[Piece]], jobs: int | None) -> Proof:
    old.load(), new.load()
    proof = Proof()
    tasks = ((None, [each for each in batch if type(each) is Record]) for batch in batched(read()))
    with Pool(jobs) as pool:
        for _, part in pool.map(partial(_compare, old, new), tasks):
            proof.add(part)
    return proof


def _compare(old: Job, new: Job, records: Sequence[Record]) -> Proof:
    proof = Proof(len(records))
    for record in records:
        before, after = _result(old, record), _result(new, record)
        proof.filled.update(before.keys())
        names = [FATE] if before[FATE] != after[FATE] else before.keys() | after.keys()
        for name in names:
            if before.get(name) != after.get(name):
                proof.differences.setdefault(name, str(record.place))
    return proof


def _result(job: Job, record: Record) -> Fields:
    try:
        mapped = job.load().apply(record)
    except BadRecord:
        return {FATE: "rejected"}
    fields = mapped.documents[0] if mapped.documents else {}
    return fields | {FATE: (mapped.skipped, mapped.deleted, len(mapped.documents))}
