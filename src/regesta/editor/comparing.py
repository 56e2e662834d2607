"""What saving a draft would change."""

from dataclasses import replace
from pathlib import Path

from regesta.editor.confinement import DraftFiles
from regesta.editor.draft import Draft
from regesta.editor.loading import compiled, drafted, saved_mapping
from regesta.editor.outcomes import document_in, outcome
from regesta.editor.records import StoredRecords
from regesta.editor.subject import Subject
from regesta.editor.worker import allow, pulsed
from regesta.errors import BadRecord
from regesta.inspect.plan import MAX_PLAN_FIELDS, ChangeExample, Plan, plan
from regesta.mapping.loading import load_mapping
from regesta.mapping.native.examples import insist_on_examples
from regesta.model.document import Fields
from regesta.model.record import Record
from regesta.pipeline.report import SAMPLES, Group
from regesta.project.loading import load_project

_SECONDS_A_RECORD = 0.01  # many times what the slowest preset takes
_SECONDS_TO_START = 30


def plan_of(subject: Subject, draft: Draft) -> Plan:
    """Against what is published. Where nothing is, against what the saved mapping gives."""
    if subject.project_file and isinstance(subject.records, StoredRecords):
        return _against_store(subject, draft)
    saved = saved_mapping(subject)
    with drafted(subject, draft) as layers:
        mapping = compiled(subject, layers)
        insist_on_examples(layers)
    found = Plan(remapped={subject.name: subject.records.count})
    for _, record in pulsed(subject.records.onward(0)):
        before, after = outcome(saved, record), outcome(mapping, record)
        if not isinstance(after, BadRecord):
            _compare(found, record, document_in(before), document_in(after))
            if after.skipped:
                found.skips[after.skipped] = found.skips.get(after.skipped, 0) + 1
        elif not (isinstance(before, BadRecord) and before.cause == after.cause):
            found.rejects.setdefault(after.cause, Group()).add(1, str(record.place))
    found.rank_fields()
    return found


def _against_store(subject: Subject, draft: Draft) -> Plan:
    assert subject.project_file
    allow(_SECONDS_TO_START)
    project = load_project(subject.project_file)
    sources = [
        replace(each, mapping=subject.spec) if each.name == subject.name else each
        for each in project.sources
    ]
    with drafted(subject, draft):
        load_mapping(subject.spec)
    allow(_SECONDS_TO_START + _SECONDS_A_RECORD * subject.records.count * len(sources))
    with _CheckedDraft(subject, draft).in_use():
        return plan(replace(project, sources=sources), jobs=1)


class _CheckedDraft(DraftFiles):
    """The draft has been loaded within its bounds, and other sources need their own files."""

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
