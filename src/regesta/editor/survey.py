"""The whole collection under a draft: its profile, and how the documents fit the schema."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, field

from regesta.editor.breaches import Breaches
from regesta.editor.draft import Draft
from regesta.editor.loading import compiled, drafted, has_rules
from regesta.editor.outcomes import document_in, outcome, values_at
from regesta.editor.subject import Subject
from regesta.editor.worker import pulsed
from regesta.errors import ConfigError
from regesta.inspect.profile import Profile, profile_of
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.native.rules import Layer
from regesta.model.record import Record
from regesta.pipeline.batch import Job

_MOST_BREACHES = 200  # data may use its own values as field names


class Breach(Struct):
    field: str
    cause: str
    count: int


class Survey(Struct):
    profile: Profile
    seen: int  # records; fewer than there are if a limit was given
    filled: dict[str, int] = {}  # documents, for each field of the schema and of the mapping
    breaches: list[Breach] = field(default_factory=list)
    problem: str = ""  # why the mapping was left out


class _DraftJob(Job, frozen=True, kw_only=True):
    """A draft is counted even while one of its examples fails."""

    loaded: NativeMapping

    def load(self) -> NativeMapping:
        return self.loaded


def source_survey(subject: Subject, limit: int | None) -> Survey:
    seen = min(subject.records.count, limit or subject.records.count)
    return Survey(profile_of(_records(subject, limit), [subject.name], None, jobs=1), seen)


def survey(subject: Subject, draft: Draft, limit: int | None) -> Survey:
    try:
        with drafted(subject, draft) as layers:
            if has_rules(layers):
                return _mapped_survey(subject, layers, limit)
        problem = ""
    except ConfigError as error:
        problem = str(error)
    found = source_survey(subject, limit)
    found.problem = problem
    return found


def _mapped_survey(subject: Subject, layers: list[Layer], limit: int | None) -> Survey:
    mapping = compiled(subject, layers)
    listed = (each.name for each in subject.schema.fields if not each.is_pattern)
    ruled = (name for name, rule in mapping.rules.fields.items() if not rule.hidden)
    filled, broken = dict.fromkeys([*ruled, *listed], 0), Counter[tuple[str, str]]()
    breaches, seen = Breaches(subject.schema), 0
    job = _DraftJob(subject.spec, loaded=compiled(subject, layers))  # with remarks of its own

    def counted() -> Iterator[Record]:
        nonlocal seen
        for record in _records(subject, limit):
            seen += 1
            if document := document_in(outcome(mapping, record)):
                for name in filled:
                    filled[name] += name in document or (
                        "." in name and bool(values_at(document, name))
                    )
                broken.update(
                    it
                    for it in breaches.of(document)
                    if it in broken or len(broken) < _MOST_BREACHES
                )
            yield record

    profile = profile_of(counted(), [subject.name], job, jobs=1)
    return Survey(profile, seen, filled, [Breach(*it, count) for it, count in broken.most_common()])


def _records(subject: Subject, limit: int | None) -> Iterator[Record]:
    return (record for _, record in pulsed(islice(subject.records.onward(0), limit)))
