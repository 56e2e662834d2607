"""Readers' stars."""

from regesta.accounts.users import User
from regesta.store.story_tables import ratings
from regesta.store.transaction import Transaction
from regesta.stories.reading import locked, readable
from regesta.stories.refusals import MOST_STARS, Refused
from regesta.stories.story import Story


def rate(transaction: Transaction, user: User, id: str, stars: int) -> Story:
    """It takes the place of the reader's earlier rating."""
    story = locked(transaction, user, id)
    if story.is_mine or not story.is_public:
        raise Refused("not_ratable")
    if not 1 <= stars <= MOST_STARS:
        raise Refused("stars", MOST_STARS)
    transaction.upsert(ratings, [(story.id, user.id, stars)])
    return readable(transaction, user, id)
