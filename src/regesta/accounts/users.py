"""Users, and their accounts in the store.

A local account has a password. A provider's account stands for a user of an OpenID provider, and
has none. A visitor is a `User`, or None if they are not signed in.
"""

import re
from functools import cache
from secrets import token_hex
from typing import TYPE_CHECKING
from unicodedata import normalize

from msgspec import Struct
from sqlalchemy import select, update
from sqlalchemy.dialects import postgresql, sqlite

from regesta.accounts.errors import Conflict, Forbidden, InvalidInput, NotFound, NotSignedIn
from regesta.errors import Translatable
from regesta.extras import require
from regesta.store.database import Store
from regesta.store.runs import now
from regesta.store.tables import users
from regesta.store.transaction import Row, Transaction, storable

if TYPE_CHECKING:
    from argon2 import PasswordHasher

MIN_PASSWORD_LENGTH = 8
_MAX_PASSWORD_LENGTH = 1_024
_MAX_NAME_LENGTH = 64
_NAME = re.compile(r"\w[\w.@+'-]*(?: [\w.@+'-]+)*")


class User(Struct, frozen=True):
    """A signed-in visitor. An admin is called a curator."""

    id: str
    name: str  # shown with their stories
    is_admin: bool = False
    # These come from a provider's token, and are kept only in the session.
    subject: str | None = None
    full_name: str | None = None
    email: str | None = None


def require_user(visitor: User | None) -> User:
    if visitor is None:
        raise NotSignedIn("Sign in first.")
    return visitor


def require_curator(visitor: User | None) -> User:
    if not (user := require_user(visitor)).is_admin:
        raise Forbidden(Translatable("Only curators may do this."))
    return user


def login_of(name: str) -> str:
    """Return the key of a local name. Case, spacing and the width of letters do not count."""
    return storable(" ".join(_normalize(name).casefold().split()))


def add_local_account(store: Store, name: str, password: str, is_admin: bool = False) -> Row:
    name = " ".join(_normalize(name).split())
    if len(name) > _MAX_NAME_LENGTH or not _NAME.fullmatch(name):
        raise InvalidInput(
            f"A name has 1 to {_MAX_NAME_LENGTH} letters, digits, spaces or . @ + ' - _"
        )
    hashed = _hash(password)
    with store.writing() as transaction:
        if row := _insert(transaction, login_of(name), name, hashed, is_admin):
            return row
    raise Conflict(f'The name "{name}" is taken.')


def upsert_provider_account(store: Store, issuer: str, subject: str, name: str) -> Row:
    """Create the account of a provider's user, or update its name.

    The account is found by the subject, since a name may pass to another person.
    """
    login = storable(f"{issuer} {subject}")  # no local name has a colon
    with store.writing() as transaction:
        _insert(transaction, login, name, None, False)
        rename = update(users).where(users.c.login == login).values(name=name)
        return transaction.row(rename.returning(users))


def check_password(store: Store, name: str, password: str) -> Row | None:
    """Return the local account if the password is right. An unknown name takes just as long."""
    hasher = _hasher()
    from argon2.exceptions import VerificationError

    with store.reading() as transaction:
        row = _local_account(transaction, name)
    try:
        hasher.verify(row.password if row else _dummy_hash(), _encode(password))
    except VerificationError:
        return None
    return row


def set_password(store: Store, id: str, password: str) -> Row:
    """Set a local account's password, and end all its sessions."""
    return _update_local(store, id, password=_hash(password))


def set_admin(store: Store, id: str, is_admin: bool) -> Row:
    """Set a local account's role, and end all its sessions."""
    return _update_local(store, id, is_admin=is_admin)


def list_accounts(store: Store) -> list[Row]:
    with store.reading() as transaction:
        return list(transaction.rows(select(users).order_by(users.c.login)))


def find_account(store: Store, name: str) -> Row:
    """Find a local account by its name, or any account by its id."""
    with store.reading() as transaction:
        if row := account_by_id(transaction, storable(name)) or _local_account(transaction, name):
            return row
    raise NotFound(f'There is no account "{name}". `regesta user list` shows them all.')


def account_by_id(transaction: Transaction, id: str) -> Row | None:
    return transaction.row(select(users).where(users.c.id == id))


def _local_account(transaction: Transaction, name: str) -> Row | None:
    conditions = users.c.login == login_of(name), users.c.password.is_not(None)
    return transaction.row(select(users).where(*conditions))


def _insert(
    transaction: Transaction, login: str, name: str, hashed: str | None, is_admin: bool
) -> Row | None:
    """Insert an account and return it, or None if the login is taken."""
    is_sqlite = transaction.connection.dialect.name == "sqlite"
    insert = sqlite.insert(users) if is_sqlite else postgresql.insert(users)
    row = (token_hex(16), login, name, hashed, is_admin, token_hex(8), now())
    return transaction.row(insert.values(row).on_conflict_do_nothing().returning(users))


def _update_local(store: Store, id: str, **values: object) -> Row:
    """Update a local account. It gets a new stamp, which ends its sessions."""
    change = update(users).where(users.c.id == id, users.c.password.is_not(None))
    with store.writing() as transaction:
        if row := transaction.row(change.values(stamp=token_hex(8), **values).returning(users)):
            return row
    raise InvalidInput(
        Translatable("This account has its password and its roles at the sign-in provider.")
    )


def _hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= _MAX_PASSWORD_LENGTH:
        raise InvalidInput(
            f"A password has {MIN_PASSWORD_LENGTH} to {_MAX_PASSWORD_LENGTH:,} characters."
        )
    return _hasher().hash(_encode(password))


def _encode(password: str) -> bytes:
    return _normalize(password).encode(errors="backslashreplace")


def _normalize(typed: str) -> str:
    """Apply NFKC, since keyboards differ in how they compose an accented letter.

    A text that is too long for any account is cut first, as the time can grow with its square.
    """
    return normalize("NFKC", typed[: 2 * _MAX_PASSWORD_LENGTH])


@cache
def _dummy_hash() -> str:
    return _hash(token_hex())


@cache
def _hasher() -> "PasswordHasher":
    require("web", "an account", "argon2")
    from argon2 import PasswordHasher

    return PasswordHasher()
