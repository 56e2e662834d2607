"""What a curator can do to a story."""

from msgspec.structs import replace
from sqlalchemy import update

from regesta.accounts.users import User, curator
from regesta.store.story_tables import stories
from regesta.store.transaction import Transaction
from regesta.stories.reading import locked
from regesta.stories.story import Story


def set_hidden(transaction: Transaction, user: User, id: str, hidden: bool) -> Story:
    """It holds even if the author withdraws the story and publishes it anew."""
    story = locked(transaction, curator(user), id)
    transaction.execute(update(stories).where(stories.c.id == story.id).values(hidden=hidden))
    return replace(story, is_hidden=hidden)
