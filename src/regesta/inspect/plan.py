"""`regesta plan`: what the edited mappings would do to the stored records.

The plan is a summary of a dry run, so nothing is changed.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.pipeline.dry_run import DryRun, open_dry_run
from regesta.pipeline.report import SAMPLES, Report, SampledCount, count_by_cause
from regesta.project.project import Project
from regesta.store import faults
from regesta.store.changes import Change
from regesta.store.holds import Hold

MAX_PLAN_FIELDS = 1_000  # documents that pass through may use their own values as field names


class ChangeExample(Struct):
    """The old and the new value of a field in one document."""

    id: str
    old: Any  # None where the document lacks the field
    new: Any


class FieldEffect(Struct):
    """The number of documents in which a field changes in one way, with examples."""

    count: int = 0
    examples: list[ChangeExample] = []


class FieldPlan(Struct):
    """The changes to one field, in the documents that are neither added nor removed."""

    lost: FieldEffect = field(default_factory=FieldEffect)
    changed: FieldEffect = field(default_factory=FieldEffect)
    gained: FieldEffect = field(default_factory=FieldEffect)

    @property
    def count(self) -> int:
        return self.lost.count + self.changed.count + self.gained.count


class Plan(Struct):
    """The result of `plan`. Its counts include the changes that a hold would keep back."""

    remapped: dict[str, int] = {}  # records, by source
    added: SampledCount = field(default_factory=SampledCount)  # documents, with some of their ids
    updated: SampledCount = field(default_factory=SampledCount)
    removed: SampledCount = field(default_factory=SampledCount)
    held: int = 0  # of the updated and removed documents
    holds: list[Hold] = []
    fields: dict[str, FieldPlan] = {}  # those that are lost come first
    skips: dict[str, int] = {}  # of the remapped records, whether or not they were skipped before
    rejects: dict[str, SampledCount] = {}  # new ones, by cause; the last good version of each stays
    clashes: SampledCount = field(default_factory=SampledCount)  # new ones
    lookup_misses: dict[str, dict[str, int]] = {}  # the commonest, by table
    warnings: list[str] = []

    @property
    def is_empty(self) -> bool:
        groups = (self.added, self.updated, self.removed, self.clashes, *self.rejects.values())
        return not any(group.count for group in groups)

    def effect_on(self, name: str, old: object, new: object) -> FieldEffect:
        """Return the effect that counts this change of a field. None stands for a missing value."""
        of_field = self.fields.get(name) or self.fields.setdefault(name, FieldPlan())
        return (
            of_field.gained if old is None else of_field.lost if new is None else of_field.changed
        )

    def rank_fields(self) -> None:
        """Sort the fields: first by how many documents lose them, then by all their changes."""
        fields = self.fields.items()
        self.fields = dict(sorted(fields, key=lambda it: (-it[1].lost.count, -it[1].count, it[0])))

    def as_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = msgspec.to_builtins(self)
        return result


def plan(project: Project, examples: int = SAMPLES, jobs: int | None = None) -> Plan:
    """Return what the next run would change if the sources brought nothing new."""
    result = Plan()

    def add_changes(changes: Iterable[Change]) -> None:
        stop_if_run_waits()
        for change in changes:
            _add_change(result, change, examples)

    with (
        project.open_store() as store,
        store.locked_until_run() as stop_if_run_waits,
        open_dry_run(project, store, jobs, add_changes) as dry_run,
    ):
        result.holds, result.held = dry_run.holds, dry_run.held
        result.clashes = dry_run.id_conflicts
        _add_remapping(result, dry_run)
    result.rank_fields()
    return result


def _add_change(result: Plan, change: Change, examples: int) -> None:
    group = result.added if not change.old else result.updated if change.new else result.removed
    group.count += 1
    if group.count <= examples:
        group.samples.append(change.document)
    for name, old, new in change.differences:
        if old is new or (name not in result.fields and len(result.fields) >= MAX_PLAN_FIELDS):
            continue
        effect = result.effect_on(name, old, new)
        effect.count += 1
        if effect.count <= examples:
            values = (None if side is None else msgspec.json.decode(side) for side in (old, new))
            effect.examples.append(ChangeExample(change.document, *values))


def _add_remapping(result: Plan, dry_run: DryRun) -> None:
    """Add what the mappings reported: counts, new rejects, skips, warnings and lookup misses."""
    total = Report()
    for source in dry_run.source_runs:
        total += source.report
        if source.read:
            result.remapped[source.name] = source.read
    result.rejects = count_by_cause(
        reject
        for source in dry_run.source_runs
        for reject in faults.rejects_of(dry_run.transaction, source.number, only_new=True)
    )
    result.skips = dict(total.skips.most_common())
    result.warnings = sorted(total.warnings)
    result.lookup_misses = {
        table: dict(misses.values.most_common(10)) for table, misses in total.misses.items()
    }
