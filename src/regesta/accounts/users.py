"""Who is asking. A visitor is a `User`, or None for a stranger."""

from msgspec import Struct
from sqlalchemy import select

from regesta.accounts.refusals import Forbidden, NotSignedIn
from regesta.store.account_tables import users
from regesta.store.transaction import Row, Transaction


class User(Struct, frozen=True):
    id: str
    name: str  # shown with their stories
    is_admin: bool = False
    # What a provider says of them. It lasts as long as their session.
    subject: str | None = None
    full_name: str | None = None
    email: str | None = None


def signed_in(visitor: User | None) -> User:
    if visitor is None:
        raise NotSignedIn("Sign in first.")
    return visitor


def curator(visitor: User | None) -> User:
    if not (user := signed_in(visitor)).is_admin:
        raise Forbidden("Only curators may do this.")
    return user


def user_row(transaction: Transaction, id: str) -> Row | None:
    return transaction.row(select(users).where(users.c.id == id))
