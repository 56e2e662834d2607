"""Curators' decisions on entity links."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import select

from regesta.accounts.refusals import NotFound
from regesta.accounts.users import User, curator
from regesta.enrich.entities.values import FIELD, Entity, entities_in
from regesta.enrich.entities.verdicts import decisions_for
from regesta.search.showcase import Item
from regesta.store import layers
from regesta.store.account_tables import users
from regesta.store.merging import Decision, decisions_on
from regesta.store.tables import decisions
from regesta.store.transaction import Transaction, storable

_NO_LINK = "The object has no such entity."
_WITH = "with "  # and an entity's id signs the decisions on its names, which stand and fall with it


class Verdict(Struct, frozen=True):
    name: str | None  # of a rejected link, as the record writes it
    object: str
    entity: str  # its id or, without one, its name
    is_right: bool
    decided: int
    curator: str | None


def entity_called(item: Item, quote: str) -> Entity:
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


def decide(transaction: Transaction, user: User, item: Item, on: Entity, is_right: bool) -> None:
    main, *others = decisions_for(item.id, on, is_right, curator(user).id)
    layers.decide(transaction, main)
    made = {it.quote for it in _on_links(transaction, item.id)}
    for decision in (it for it in others if it.quote not in made):
        layers.decide(transaction, replace(decision, curator=_WITH + on.quote))


def withdraw(transaction: Transaction, user: User, id: str, quote: str) -> None:
    curator(user)
    made = _on_links(transaction, id)
    if not (meant := [it for it in made if it.quote == quote or it.curator == _WITH + quote]):
        raise NotFound("There is no such decision.")
    for decision in meant:
        layers.withdraw(transaction, decision)


def listed(transaction: Transaction, user: User, limit: int, offset: int = 0) -> list[Verdict]:
    """The newest first."""
    curator(user)
    c = decisions.c
    query = select(c.document, c.quote, c.value.is_not(None), c.decided, users.c.name)
    query = query.outerjoin(users, users.c.id == c.curator)
    query = query.where(c.field == FIELD, ~c.curator.startswith(_WITH))
    query = query.order_by(c.decided.desc(), c.document, c.quote).limit(limit).offset(offset)
    rows = transaction.rows(query)
    made = decisions_on(transaction, {row.document for row in rows})
    names = {(it.document, it.curator): it.quote for it in made}
    return [Verdict(names.get((row.document, _WITH + row.quote)), *row) for row in rows]


def _on_links(transaction: Transaction, id: str) -> list[Decision]:
    return [it for it in decisions_on(transaction, [storable(id)]) if it.field == FIELD]
