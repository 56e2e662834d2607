"""Who is asking. A visitor is a `User`, or None for a stranger."""

import re
from functools import cache
from secrets import token_hex
from typing import TYPE_CHECKING
from unicodedata import normalize

from msgspec import Struct
from sqlalchemy import select, update
from sqlalchemy.dialects import postgresql, sqlite

from regesta.accounts.errors import Conflict, Forbidden, InvalidInput, NotFound, NotSignedIn
from regesta.extras import require
from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.tables import users
from regesta.store.transaction import Row, Transaction, storable

if TYPE_CHECKING:
    from argon2 import PasswordHasher


class User(Struct, frozen=True):
    id: str
    name: str  # shown with their stories
    is_admin: bool = False
    # What a provider says of them. It lasts as long as their session.
    subject: str | None = None
    full_name: str | None = None
    email: str | None = None


def require_user(visitor: User | None) -> User:
    if visitor is None:
        raise NotSignedIn("Sign in first.")
    return visitor


def require_curator(visitor: User | None) -> User:
    if not (user := require_user(visitor)).is_admin:
        raise Forbidden("Only curators may do this.")
    return user


def account_by_id(transaction: Transaction, id: str) -> Row | None:
    return transaction.row(select(users).where(users.c.id == id))


MIN_PASSWORD_LENGTH = 8
LONGEST_PASSWORD = 1_024
LONGEST_NAME = 64

_NAME = re.compile(r"\w[\w.@+'-]*(?: [\w.@+'-]+)*")


def login_of(name: str) -> str:
    """Names that differ only in case, spacing or the width of their letters are one name."""
    return storable(" ".join(_composed(name).casefold().split()))


def add_local_account(store: Store, name: str, password: str, is_admin: bool = False) -> Row:
    name = " ".join(_composed(name).split())
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        raise InvalidInput(f"A name has 1 to {LONGEST_NAME} letters, digits, spaces or . @ + ' - _")
    hashed = _hashed(password)
    with store.writing() as transaction:
        if row := _add(transaction, login_of(name), name, hashed, is_admin):
            return row
    raise Conflict(f'The name "{name}" is taken.')


def upsert_provider_account(store: Store, issuer: str, subject: str, name: str) -> Row:
    """A provider's user is known by their subject, since a name may pass to another person."""
    login = storable(f"{issuer} {subject}")  # no local name has a colon
    with store.writing() as transaction:
        _add(transaction, login, name, None, False)
        renaming = update(users).where(users.c.login == login).values(name=name)
        return transaction.row(renaming.returning(users))


def check_password(store: Store, name: str, password: str) -> Row | None:
    """An unknown name takes as long as a wrong password."""
    hasher = _hasher()
    from argon2.exceptions import VerificationError

    with store.reading() as transaction:
        row = _local(transaction, name)
    try:
        hasher.verify(row.password if row else _dummy_hash(), _as_bytes(password))
    except VerificationError:
        return None
    return row


def set_password(store: Store, id: str, password: str) -> Row:
    """Ends all the user's sessions."""
    return _change(store, id, password=_hashed(password))


def set_admin(store: Store, id: str, is_admin: bool) -> Row:
    """Ends all the user's sessions."""
    return _change(store, id, is_admin=is_admin)


def list_accounts(store: Store) -> list[Row]:
    with store.reading() as transaction:
        return list(transaction.rows(select(users).order_by(users.c.login)))


def find_account(store: Store, name: str) -> Row:
    """A local name, or the id of any account."""
    with store.reading() as transaction:
        by_id = select(users).where(users.c.id == storable(name))
        if row := transaction.row(by_id) or _local(transaction, name):
            return row
    raise NotFound(f'There is no account "{name}". `regesta user list` shows them all.')


def _change(store: Store, id: str, **values: object) -> Row:
    change = update(users).where(users.c.id == id, users.c.password.is_not(None))
    with store.writing() as transaction:
        if row := transaction.row(change.values(stamp=token_hex(8), **values).returning(users)):
            return row
    raise InvalidInput("This account has its password and its roles at the sign-in provider.")


def _local(transaction: Transaction, name: str) -> Row | None:
    is_it = users.c.login == login_of(name), users.c.password.is_not(None)
    return transaction.row(select(users).where(*is_it))


def _add(
    transaction: Transaction, login: str, name: str, hashed: str | None, is_admin: bool
) -> Row | None:
    """None if the login is taken."""
    is_sqlite = transaction.connection.dialect.name == "sqlite"
    insert = sqlite.insert(users) if is_sqlite else postgresql.insert(users)
    row = (token_hex(16), login, name, hashed, is_admin, token_hex(8), now())
    return transaction.row(insert.values(row).on_conflict_do_nothing().returning(users))


def _hashed(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= LONGEST_PASSWORD:
        raise InvalidInput(
            f"A password has {MIN_PASSWORD_LENGTH} to {LONGEST_PASSWORD:,} characters."
        )
    return _hasher().hash(_as_bytes(password))


def _as_bytes(password: str) -> bytes:
    return _composed(password).encode(errors="backslashreplace")


def _composed(typed: str) -> str:
    """Keyboards differ in how they compose an accented letter.

    What is too long for any account is cut first, as the time can grow with its square.
    """
    return normalize("NFKC", typed[: 2 * LONGEST_PASSWORD])


@cache
def _dummy_hash() -> str:
    return _hashed(token_hex())


@cache
def _hasher() -> "PasswordHasher":
    require("web", "an account", "argon2")
    from argon2 import PasswordHasher

    return PasswordHasher()
