"""What the edited project would do to the stored records. Nothing is changed."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.pipeline.dry_run import DryRun, open_dry_run
from regesta.pipeline.report import SAMPLES, Report, SampledCount
from regesta.project.project import Project
from regesta.store import faults
from regesta.store.changes import Change
from regesta.store.holds import Hold

MAX_PLAN_FIELDS = 1_000  # documents that pass through may use their own values as field names


class ChangeExample(Struct):
    id: str
    old: Any  # None where the document lacks the field
    new: Any


class FieldEffect(Struct):
    count: int = 0
    examples: list[ChangeExample] = []


class FieldPlan(Struct):
    """What happens to one field in the documents that stay."""

    lost: FieldEffect = field(default_factory=FieldEffect)
    changed: FieldEffect = field(default_factory=FieldEffect)
    gained: FieldEffect = field(default_factory=FieldEffect)

    @property
    def count(self) -> int:
        return self.lost.count + self.changed.count + self.gained.count


class Plan(Struct):
    """The counts include what a hold would keep back."""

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
        """Where a change of this field is counted. None stands for a side that lacks it."""
        of_field = self.fields.get(name) or self.fields.setdefault(name, FieldPlan())
        return (
            of_field.gained if old is None else of_field.lost if new is None else of_field.changed
        )

    def rank_fields(self) -> None:
        fields = self.fields.items()
        self.fields = dict(sorted(fields, key=lambda it: (-it[1].lost.count, -it[1].count, it[0])))

    def as_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.to_builtins(self)
        return found


def plan(project: Project, examples: int = SAMPLES, jobs: int | None = None) -> Plan:
    """What the next run would publish if the sources brought nothing new."""
    found = Plan()

    def note(changes: Iterable[Change]) -> None:
        give_way()
        for change in changes:
            _note(found, change, examples)

    with (
        project.open_store() as store,
        store.locked_until_run() as give_way,
        open_dry_run(project, store, jobs, note) as rehearsal,
    ):
        found.holds, found.held = rehearsal.holds, rehearsal.held
        found.clashes = rehearsal.clashes
        _add_remapping(found, rehearsal)
    found.rank_fields()
    return found


def _note(found: Plan, change: Change, examples: int) -> None:
    group = found.added if not change.old else found.updated if change.new else found.removed
    group.count += 1
    if group.count <= examples:
        group.samples.append(change.document)
    for name, old, new in change.differences:
        if old is new or (name not in found.fields and len(found.fields) >= MAX_PLAN_FIELDS):
            continue
        effect = found.effect_on(name, old, new)
        effect.count += 1
        if effect.count <= examples:
            values = (None if side is None else msgspec.json.decode(side) for side in (old, new))
            effect.examples.append(ChangeExample(change.document, *values))


def _add_remapping(found: Plan, rehearsal: DryRun) -> None:
    total, rejected = Report(), Report()
    for feed in rehearsal.feeds:
        total += feed.report
        if feed.report.read:
            found.remapped[feed.name] = feed.report.read
        for reject in faults.rejects_of(rehearsal.transaction, feed.number, only_new=True):
            rejected.add_reject(reject)
    found.rejects, found.skips = rejected.causes, dict(total.skips.most_common())
    found.warnings = sorted(total.warnings)
    found.lookup_misses = {
        table: dict(misses.values.most_common(10)) for table, misses in total.misses.items()
    }
