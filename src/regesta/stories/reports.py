"""What visitors tell the curators about an object or a story."""

from secrets import token_hex
from typing import Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, delete, select, update

from regesta.accounts.community import Community
from regesta.accounts.refusals import Invalid, NotFound
from regesta.accounts.texts import clean
from regesta.accounts.users import User, curator
from regesta.search.catalogue import Catalogue
from regesta.search.showcase import Item
from regesta.store.account_tables import reports, users
from regesta.store.runs import now
from regesta.store.transaction import Transaction, storable
from regesta.stories.reading import readable

Kind = Literal["object", "story"]

LONGEST_MESSAGE = 2_000
_AN_HOUR_FROM_ONE = 20  # of a user, or of the strangers at one address
_AN_HOUR_FROM_STRANGERS = 500  # all together, so that a robot cannot fill the store


class Report(Struct, frozen=True):
    id: str
    kind: Kind
    subject: str  # the id of the object or story
    message: str
    created: int
    is_read: bool
    reporter: str | None  # a user's name


def visible_object(catalogue: Catalogue, id: str) -> Item:
    for item in catalogue.get([id]):
        return item
    raise NotFound("There is no object with that id.")


def report_object(
    community: Community, visitor: User | None, address: str, item: Item, message: str
) -> None:
    if not (message := clean(message, "message", LONGEST_MESSAGE)):
        raise Invalid("Say what is wrong with the object.")
    community.throttle.spend("reports", visitor.id if visitor else address, _AN_HOUR_FROM_ONE, 3600)
    if not visitor:
        community.throttle.spend("reports", "strangers", _AN_HOUR_FROM_STRANGERS, 3600)
    with community.store.writing() as transaction:
        _add(transaction, "object", item.id, message, visitor)


def report_story(community: Community, user: User, id: str, message: str) -> None:
    """Only a story that everybody can read."""
    message = clean(message, "message", LONGEST_MESSAGE)
    community.throttle.spend("reports", user.id, _AN_HOUR_FROM_ONE, 3600)
    with community.store.writing() as transaction:
        _add(transaction, "story", readable(transaction, None, id).id, message, user)


def listed(
    transaction: Transaction, user: User, kind: Kind, limit: int, offset: int = 0
) -> list[Report]:
    """The unread ones first, and then the newest."""
    return _found(transaction, user, [reports.c.kind == kind], limit, offset)


def find(transaction: Transaction, user: User, kind: Kind, id: str) -> Report:
    for report in _found(transaction, user, [reports.c.kind == kind, _is(id)], 1, 0):
        return report
    raise NotFound("There is no report with that id.")


def mark(transaction: Transaction, user: User, kind: Kind, id: str, is_read: bool) -> Report:
    find(transaction, user, kind, id)
    transaction.execute(update(reports).where(_is(id)).values(is_read=is_read))
    return find(transaction, user, kind, id)


def remove(transaction: Transaction, user: User, kind: Kind, id: str) -> None:
    find(transaction, user, kind, id)
    transaction.execute(delete(reports).where(_is(id)))


def _add(
    transaction: Transaction, kind: Kind, subject: str, message: str, reporter: User | None
) -> None:
    row = (token_hex(16), kind, subject, message, reporter.id if reporter else None, now(), False)
    transaction.insert(reports, [row])


def _is(id: str) -> ColumnElement[bool]:
    return reports.c.id == storable(id)


def _found(
    transaction: Transaction,
    user: User,
    conditions: list[ColumnElement[bool]],
    limit: int,
    offset: int,
) -> list[Report]:
    curator(user)
    c = reports.c
    query = select(c.id, c.kind, c.subject, c.message, c.created, c.is_read, users.c.name)
    query = query.outerjoin(users, users.c.id == c.reporter).where(*conditions)
    query = query.order_by(c.is_read, c.created.desc(), c.id).limit(limit).offset(offset)
    return [Report(*row) for row in transaction.rows(query)]
