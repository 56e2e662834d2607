"""What the edited project would do to the stored records. Nothing is changed."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct, field

from regesta.pipeline.rehearsal import Proposal, Rehearsal, rehearse
from regesta.pipeline.report import SAMPLES, Group, Report
from regesta.project.project import Project
from regesta.store import faults
from regesta.store.holds import Hold

MOST_FIELDS = 1_000  # documents that pass through may use their own values as field names

_read_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_EMPTY = (b"null", b"[]", b'""')


class Example(Struct):
    id: str
    old: Any  # None where the document lacks the field
    new: Any


class Effect(Struct):
    count: int = 0
    examples: list[Example] = []


class FieldPlan(Struct):
    """What happens to one field in the documents that stay."""

    lost: Effect = field(default_factory=Effect)
    changed: Effect = field(default_factory=Effect)
    gained: Effect = field(default_factory=Effect)

    @property
    def count(self) -> int:
        return self.lost.count + self.changed.count + self.gained.count


class Plan(Struct):
    """The counts include what a hold would keep back."""

    remapped: dict[str, int] = {}  # records, by source
    added: Group = field(default_factory=Group)  # documents, with some of their ids
    updated: Group = field(default_factory=Group)
    removed: Group = field(default_factory=Group)
    held: int = 0  # of the updated and removed documents
    holds: list[Hold] = []
    fields: dict[str, FieldPlan] = {}  # those that are lost come first
    skips: dict[str, int] = {}  # of the remapped records, whether or not they were skipped before
    rejects: dict[str, Group] = {}  # new ones, by cause; the last good version of each stays
    clashes: Group = field(default_factory=Group)  # new ones
    lookup_misses: dict[str, dict[str, int]] = {}  # the commonest, by table
    warnings: list[str] = []

    @property
    def is_empty(self) -> bool:
        groups = (self.added, self.updated, self.removed, self.clashes, *self.rejects.values())
        return not any(group.count for group in groups)

    def as_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = msgspec.to_builtins(self)
        return found


def plan(project: Project, examples: int = SAMPLES, jobs: int | None = None) -> Plan:
    """What the next run would publish if the sources brought nothing new."""
    found = Plan()

    def note(proposals: Iterable[Proposal]) -> None:
        for proposal in proposals:
            _note(found, proposal, examples)

    with (
        project.open_store() as store,
        store.locked(),
        rehearse(project, store, jobs, note) as rehearsal,
    ):
        found.holds, found.held = rehearsal.holds, rehearsal.held
        found.clashes = rehearsal.clashes
        _add_remapping(found, rehearsal)
    ranked = sorted(found.fields.items(), key=lambda it: (-it[1].lost.count, -it[1].count, it[0]))
    found.fields = dict(ranked)
    return found


def _note(found: Plan, proposal: Proposal, examples: int) -> None:
    name = proposal.id
    group = (
        found.updated if proposal.bodies else found.added if proposal.is_addition else found.removed
    )
    group.count += 1
    if group.count <= examples:
        group.samples.append(name)
    if not proposal.bodies:
        return
    before, after = map(_read_fields, proposal.bodies)
    differing = [key for key, value in after.items() if before.get(key) != value]
    for key in (*differing, *(before.keys() - after.keys())):
        _note_field(found.fields, key, Example(name, before.get(key), after.get(key)), examples)


def _note_field(fields: dict[str, FieldPlan], key: str, change: Example, examples: int) -> None:
    had, has = _is_filled(change.old), _is_filled(change.new)
    if not (had or has) or (key not in fields and len(fields) >= MOST_FIELDS):
        return
    of_field = fields.get(key) or fields.setdefault(key, FieldPlan())
    effect = of_field.changed if had and has else of_field.lost if had else of_field.gained
    effect.count += 1
    if effect.count <= examples:
        old, new = (side and msgspec.json.decode(side) for side in (change.old, change.new))
        effect.examples.append(Example(change.id, old, new))


def _is_filled(value: msgspec.Raw | None) -> bool:
    return value is not None and (len(value) > 4 or bytes(value) not in _EMPTY)


def _add_remapping(found: Plan, rehearsal: Rehearsal) -> None:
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
