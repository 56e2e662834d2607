"""Finding the next record of some kind."""

from collections.abc import Callable
from itertools import chain, takewhile
from typing import Any, Literal

from msgspec import Struct

from regesta.editor.breaches import Breaches
from regesta.editor.draft import Draft
from regesta.editor.loading import draft_mapping, saved_mapping
from regesta.editor.outcomes import document_in, outcome, values_at
from regesta.editor.parts import SKIP
from regesta.editor.records import Records, StoredRecords
from regesta.editor.subject import Subject
from regesta.editor.tree import nodes_of
from regesta.editor.worker import pulsed
from regesta.errors import BadRecord, ConfigError
from regesta.mapping.native.mapping import NativeMapping
from regesta.mapping.values import tidy_text
from regesta.model.document import Mapped
from regesta.model.record import Record

Test = Callable[[Record], bool]


class Wanted(Struct, frozen=True):
    """`text` is what to find; or a selector, a field or a cause, without which any will do.

    An "id" that no record has is looked for as "text".
    """

    kind: Literal["id", "text", "source", "changed", "filled", "empty", "breach", "rejected"]
    text: str = ""


def seek(subject: Subject, draft: Draft, wanted: Wanted, after: int) -> int | None:
    """The search goes round, and ends with the record that it started from."""
    text = tidy_text(wanted.text)
    if wanted.kind == "id" and (named := _named(subject, draft, text)):
        return named
    if wanted.kind in ("id", "text"):
        test = _holding(text.casefold())
    elif wanted.kind == "source":
        test = _having(text)
    else:
        test = _by_outcome(subject, draft, wanted)
    return _next(subject.records, test, after)


def _next(records: Records, test: Test, after: int) -> int | None:
    before = takewhile(lambda each: each[0] <= after, records.onward(0))
    candidates = pulsed(chain(records.onward(after + 1), before))
    return next((number for number, record in candidates if test(record)), None)


def _named(subject: Subject, draft: Draft, name: str) -> int | None:
    if isinstance(subject.records, StoredRecords):
        return subject.records.named(name)
    try:
        mapping = draft_mapping(subject, draft)
    except ConfigError:
        return None

    def has_id(record: Record) -> bool:
        result = outcome(mapping, record)
        document = document_in(result) or {}
        return name in (result.key, document.get("id"), document.get("record_id"))

    return _next(subject.records, has_id, 0) if mapping else None


def _holding(folded: str) -> Test:
    return lambda record: any(folded in value.casefold() for _, value in _values(record))


def _having(selector: str) -> Test:
    return lambda record: any(it == selector and value for it, value in _values(record))


def _values(record: Record) -> list[tuple[str, str]]:
    try:
        return [(node.selector, node.value) for node in nodes_of(record)]
    except BadRecord:
        return [("", record.data.decode(errors="replace"))]


def _by_outcome(subject: Subject, draft: Draft, wanted: Wanted) -> Test:
    if not (mapping := draft_mapping(subject, draft)):
        raise ConfigError("there are no rules yet.")
    saved, breaches, name = saved_mapping(subject), Breaches(subject.schema), wanted.text

    def passes(record: Record) -> bool:
        if wanted.kind == "changed":
            return bool(_given(saved, record, name) != _given(mapping, record, name))
        if wanted.kind == "filled":
            return bool(_given(mapping, record, name))
        result = outcome(mapping, record)
        if wanted.kind == "rejected":
            return isinstance(result, BadRecord) and _is_blamed(name, result, mapping, record)
        if not (document := document_in(result)):
            return False
        if wanted.kind == "empty":
            return not _given(mapping, record, name)
        return any(name in ("", field) for field, _ in breaches.of(document))

    return passes


def _given(mapping: NativeMapping | None, record: Record, name: str) -> Any:
    """What the rule of that name gives, or all of them together."""
    if mapping and (rule := mapping.rules.fields.get(name)) and rule.hidden:
        return [
            value for it in mapping.trace(record).rules if it.name == name for value in it.values
        ]
    result = outcome(mapping, record)
    if name.startswith(SKIP):
        return isinstance(result, Mapped) and result.skipped == name.removeprefix(SKIP)
    document = document_in(result)
    return values_at(document or {}, name) if name else document


def _is_blamed(text: str, reject: BadRecord, mapping: NativeMapping, record: Record) -> bool:
    """A rejected record's trace ends with the rule that rejected it."""
    if text in ("", reject.cause):
        return True
    rules = mapping.trace(record).rules
    return bool(rules) and rules[-1].name.partition(".")[0] == text
