"""Moderation: visitors' reports, hiding stories, and curators' decisions on entity links.

Anybody may report an object, and any user a story. Everything else here is for curators.
"""

from secrets import token_hex
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, delete, select, update

from regesta.accounts.errors import InvalidInput, NotFound
from regesta.accounts.service import AccountService
from regesta.accounts.text import clean_text
from regesta.accounts.users import User, require_curator
from regesta.enrich.entities.values import FIELD, Entity, decisions_for, entities_in
from regesta.errors import Translatable
from regesta.search.service import Item
from regesta.store import documents
from regesta.store.documents import Decision, decisions_on
from regesta.store.runs import now
from regesta.store.tables import decisions, stories, users, visitor_reports
from regesta.store.transaction import Transaction, storable
from regesta.stories.queries import lock_story, read_story
from regesta.stories.story import Story

ReportKind = Literal["object", "story"]

MAX_MESSAGE_LENGTH = 2_000
_MAX_REPORTS_AN_HOUR = 20  # of a user, or of the anonymous visitors at one address
_MAX_ANONYMOUS_REPORTS_AN_HOUR = 500  # all together, so that a robot cannot fill the store
_REPORTS = Translatable("reports")  # as in "Too many reports"
_NO_ENTITY = Translatable("The object has no such entity.")

# A decision on an entity brings decisions on its names with it. In place of a curator, they carry
# this prefix and the entity's id, and so they are withdrawn together with the main decision.
_IMPLIED_BY = "with "


class VisitorReport(Struct, frozen=True):
    """A visitor's message to the curators about an object or a story."""

    id: str
    kind: ReportKind
    subject: str  # the id of the object or story
    message: str
    created: int
    is_read: bool
    reporter: str | None  # a user's name


class LinkDecision(Struct, frozen=True):
    """A curator's decision on whether an object is rightly linked to an entity."""

    name: str | None  # of a rejected link, as the record writes it
    object: str
    entity: str  # its id or, without one, its name
    is_right: bool
    decided: int
    curator: str | None


def report_object(
    accounts: AccountService, visitor: User | None, address: str, item: Item, message: str
) -> None:
    """File a report on an object. An anonymous visitor is rate-limited by their `address`."""
    if not (message := clean_text(message, "message", MAX_MESSAGE_LENGTH)):
        raise InvalidInput(Translatable("Say what is wrong with the object."))
    limiter = accounts.rate_limiter
    limiter.count(_REPORTS, visitor.id if visitor else address, _MAX_REPORTS_AN_HOUR, 3600)
    if not visitor:
        limiter.count(_REPORTS, "strangers", _MAX_ANONYMOUS_REPORTS_AN_HOUR, 3600)
    with accounts.store.writing() as transaction:
        _insert_report(transaction, "object", item.id, message, visitor)


def report_story(accounts: AccountService, user: User, id: str, message: str) -> None:
    """File a report on a public story."""
    message = clean_text(message, "message", MAX_MESSAGE_LENGTH)
    accounts.rate_limiter.count(_REPORTS, user.id, _MAX_REPORTS_AN_HOUR, 3600)
    with accounts.store.writing() as transaction:
        _insert_report(transaction, "story", read_story(transaction, None, id).id, message, user)


def list_reports(
    transaction: Transaction, user: User, kind: ReportKind, limit: int, offset: int = 0
) -> list[VisitorReport]:
    """List the reports of one kind: the unread ones first, and then the newest."""
    return _select_reports(transaction, user, [visitor_reports.c.kind == kind], limit, offset)


def find_report(transaction: Transaction, user: User, kind: ReportKind, id: str) -> VisitorReport:
    conditions = [visitor_reports.c.kind == kind, _has_id(id)]
    for report in _select_reports(transaction, user, conditions, 1, 0):
        return report
    raise NotFound(Translatable("There is no report with that id."))


def mark_report(
    transaction: Transaction, user: User, kind: ReportKind, id: str, is_read: bool
) -> VisitorReport:
    """Mark a report as read or unread."""
    find_report(transaction, user, kind, id)
    transaction.execute(update(visitor_reports).where(_has_id(id)).values(is_read=is_read))
    return find_report(transaction, user, kind, id)


def delete_report(transaction: Transaction, user: User, kind: ReportKind, id: str) -> None:
    find_report(transaction, user, kind, id)
    transaction.execute(delete(visitor_reports).where(_has_id(id)))


def set_hidden(transaction: Transaction, user: User, id: str, hidden: bool) -> Story:
    """Hide a story, or show it again. It stays hidden even if its author publishes it anew."""
    story = lock_story(transaction, require_curator(user), id)
    transaction.execute(update(stories).where(stories.c.id == story.id).values(hidden=hidden))
    return replace(story, is_hidden=hidden)


def entity_by_quote(item: Item, quote: str) -> Entity:
    """Find one of an object's entities by its id or, if it has none, by its name."""
    for entity in entities_in(item.fields):
        if entity.quote == quote:
            return entity
    raise NotFound(_NO_ENTITY)


def entity_at(item: Item, field: str, start: int, end: int, language: str | None) -> Entity:
    """Find the entity at a position in a text. Two languages may name different ones there."""
    found = [
        (entity, mention.language)
        for entity in entities_in(item.fields)
        for mention in entity.mentions
        if (mention.field, mention.start, mention.end) == (field, start, end)
    ]
    entities = {entity for entity, its in found if its == language} or {it for it, _ in found}
    if len(entities) != 1:
        raise NotFound(f"{_NO_ENTITY} Name it by `entityId`.")
    return entities.pop()


def decide_link(
    transaction: Transaction, user: User, item: Item, entity: Entity, is_right: bool
) -> None:
    """Confirm or reject an object's link to an entity. Then call `Reindexer.catch_up`."""
    main, *implied = decisions_for(item.id, entity, is_right, require_curator(user).id)
    documents.save_decision(transaction, main)
    decided = {it.quote for it in _link_decisions(transaction, item.id)}
    for decision in (it for it in implied if it.quote not in decided):
        documents.save_decision(transaction, replace(decision, curator=_IMPLIED_BY + entity.quote))


def withdraw_decision(transaction: Transaction, user: User, id: str, quote: str) -> None:
    """Take back the decision on an object's link, and those that it implied."""
    require_curator(user)
    made = _link_decisions(transaction, id)
    meant = [it for it in made if it.quote == quote or it.curator == _IMPLIED_BY + quote]
    if not meant:
        raise NotFound(Translatable("There is no such decision."))
    for decision in meant:
        documents.withdraw_decision(transaction, decision)


def list_decisions(
    transaction: Transaction, user: User, limit: int, offset: int = 0
) -> list[LinkDecision]:
    """List the decisions on links, the newest first."""
    require_curator(user)
    c = decisions.c
    query = select(c.document, c.quote, c.value.is_not(None), c.decided, users.c.name)
    query = query.outerjoin(users, users.c.id == c.curator)
    query = query.where(c.field == FIELD, ~c.curator.startswith(_IMPLIED_BY))
    query = query.order_by(c.decided.desc(), c.document, c.quote).limit(limit).offset(offset)
    rows = transaction.rows(query)
    made = decisions_on(transaction, {row.document for row in rows})
    names = {(it.document, it.curator): it.quote for it in made}
    return [LinkDecision(names.get((row.document, _IMPLIED_BY + row.quote)), *row) for row in rows]


def _insert_report(
    transaction: Transaction, kind: ReportKind, subject: str, message: str, reporter: User | None
) -> None:
    row = (token_hex(16), kind, subject, message, reporter.id if reporter else None, now(), False)
    transaction.insert(visitor_reports, [row])


def _has_id(id: str) -> ColumnElement[bool]:
    return visitor_reports.c.id == storable(id)


def _select_reports(
    transaction: Transaction,
    user: User,
    conditions: list[ColumnElement[bool]],
    limit: int,
    offset: int,
) -> list[VisitorReport]:
    require_curator(user)
    c = visitor_reports.c
    query = select(c.id, c.kind, c.subject, c.message, c.created, c.is_read, users.c.name)
    query = query.outerjoin(users, users.c.id == c.reporter).where(*conditions)
    query = query.order_by(c.is_read, c.created.desc(), c.id).limit(limit).offset(offset)
    return [VisitorReport(*row) for row in transaction.rows(query)]


def _link_decisions(transaction: Transaction, id: str) -> list[Decision]:
    return [it for it in decisions_on(transaction, [storable(id)]) if it.field == FIELD]
