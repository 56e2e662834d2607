"""What a curator can do to a story."""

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
from regesta.search.service import Item
from regesta.store import documents
from regesta.store.documents import Decision, decisions_on
from regesta.store.runs import now
from regesta.store.tables import decisions, stories, users, visitor_reports
from regesta.store.transaction import Transaction, storable
from regesta.stories.queries import lock_story, read_story
from regesta.stories.story import Story


def set_hidden(transaction: Transaction, user: User, id: str, hidden: bool) -> Story:
    """It holds even if the author withdraws the story and publishes it anew."""
    story = lock_story(transaction, require_curator(user), id)
    transaction.execute(update(stories).where(stories.c.id == story.id).values(hidden=hidden))
    return replace(story, is_hidden=hidden)


ReportKind = Literal["object", "story"]

MAX_MESSAGE_LENGTH = 2_000
_AN_HOUR_FROM_ONE = 20  # of a user, or of the strangers at one address
_AN_HOUR_FROM_STRANGERS = 500  # all together, so that a robot cannot fill the store


class VisitorReport(Struct, frozen=True):
    id: str
    kind: ReportKind
    subject: str  # the id of the object or story
    message: str
    created: int
    is_read: bool
    reporter: str | None  # a user's name


def report_object(
    accounts: AccountService, visitor: User | None, address: str, item: Item, message: str
) -> None:
    if not (message := clean_text(message, "message", MAX_MESSAGE_LENGTH)):
        raise InvalidInput("Say what is wrong with the object.")
    accounts.rate_limiter.count(
        "reports", visitor.id if visitor else address, _AN_HOUR_FROM_ONE, 3600
    )
    if not visitor:
        accounts.rate_limiter.count("reports", "strangers", _AN_HOUR_FROM_STRANGERS, 3600)
    with accounts.store.writing() as transaction:
        _add(transaction, "object", item.id, message, visitor)


def report_story(accounts: AccountService, user: User, id: str, message: str) -> None:
    """Only a story that everybody can read."""
    message = clean_text(message, "message", MAX_MESSAGE_LENGTH)
    accounts.rate_limiter.count("reports", user.id, _AN_HOUR_FROM_ONE, 3600)
    with accounts.store.writing() as transaction:
        _add(transaction, "story", read_story(transaction, None, id).id, message, user)


def list_reports(
    transaction: Transaction, user: User, kind: ReportKind, limit: int, offset: int = 0
) -> list[VisitorReport]:
    """The unread ones first, and then the newest."""
    return _found(transaction, user, [visitor_reports.c.kind == kind], limit, offset)


def find_report(transaction: Transaction, user: User, kind: ReportKind, id: str) -> VisitorReport:
    for report in _found(transaction, user, [visitor_reports.c.kind == kind, _is(id)], 1, 0):
        return report
    raise NotFound("There is no report with that id.")


def mark_report(
    transaction: Transaction, user: User, kind: ReportKind, id: str, is_read: bool
) -> VisitorReport:
    find_report(transaction, user, kind, id)
    transaction.execute(update(visitor_reports).where(_is(id)).values(is_read=is_read))
    return find_report(transaction, user, kind, id)


def delete_report(transaction: Transaction, user: User, kind: ReportKind, id: str) -> None:
    find_report(transaction, user, kind, id)
    transaction.execute(delete(visitor_reports).where(_is(id)))


def _add(
    transaction: Transaction, kind: ReportKind, subject: str, message: str, reporter: User | None
) -> None:
    row = (token_hex(16), kind, subject, message, reporter.id if reporter else None, now(), False)
    transaction.insert(visitor_reports, [row])


def _is(id: str) -> ColumnElement[bool]:
    return visitor_reports.c.id == storable(id)


def _found(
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


_NO_LINK = "The object has no such entity."
_WITH = "with "  # and an entity's id signs the decisions on its names, which stand and fall with it


class LinkDecision(Struct, frozen=True):
    name: str | None  # of a rejected link, as the record writes it
    object: str
    entity: str  # its id or, without one, its name
    is_right: bool
    decided: int
    curator: str | None


def entity_by_quote(item: Item, quote: str) -> Entity:
    for entity in entities_in(item.fields):
        if entity.quote == quote:
            return entity
    raise NotFound(_NO_LINK)


def entity_at(item: Item, field: str, start: int, end: int, language: str | None) -> Entity:
    """Texts in two languages may have different names at the same place."""
    there = [
        (entity, mention.language)
        for entity in entities_in(item.fields)
        for mention in entity.mentions
        if (mention.field, mention.start, mention.end) == (field, start, end)
    ]
    meant = {entity for entity, its in there if its == language} or {it for it, _ in there}
    if len(meant) != 1:
        raise NotFound(f"{_NO_LINK} Name it by `entityId`.")
    return meant.pop()


def decide_link(
    transaction: Transaction, user: User, item: Item, on: Entity, is_right: bool
) -> None:
    main, *others = decisions_for(item.id, on, is_right, require_curator(user).id)
    documents.save_decision(transaction, main)
    made = {it.quote for it in _on_links(transaction, item.id)}
    for decision in (it for it in others if it.quote not in made):
        documents.save_decision(transaction, replace(decision, curator=_WITH + on.quote))


def withdraw_decision(transaction: Transaction, user: User, id: str, quote: str) -> None:
    require_curator(user)
    made = _on_links(transaction, id)
    if not (meant := [it for it in made if it.quote == quote or it.curator == _WITH + quote]):
        raise NotFound("There is no such decision.")
    for decision in meant:
        documents.withdraw_decision(transaction, decision)


def list_decisions(
    transaction: Transaction, user: User, limit: int, offset: int = 0
) -> list[LinkDecision]:
    """The newest first."""
    require_curator(user)
    c = decisions.c
    query = select(c.document, c.quote, c.value.is_not(None), c.decided, users.c.name)
    query = query.outerjoin(users, users.c.id == c.curator)
    query = query.where(c.field == FIELD, ~c.curator.startswith(_WITH))
    query = query.order_by(c.decided.desc(), c.document, c.quote).limit(limit).offset(offset)
    rows = transaction.rows(query)
    made = decisions_on(transaction, {row.document for row in rows})
    names = {(it.document, it.curator): it.quote for it in made}
    return [LinkDecision(names.get((row.document, _WITH + row.quote)), *row) for row in rows]


def _on_links(transaction: Transaction, id: str) -> list[Decision]:
    return [it for it in decisions_on(transaction, [storable(id)]) if it.field == FIELD]
