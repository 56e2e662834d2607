"""Signing in and out, as xCurator's clients do it."""

from enum import Enum
from typing import Self

import strawberry

from regesta.accounts import users
from regesta.accounts.errors import Forbidden, NotSignedIn, RateLimited
from regesta.model.document import to_json
from regesta.stories import personal_data
from regesta.web import auth
from regesta.web.graphql.context import Info
from regesta.web.graphql.limits import BUDGET


@strawberry.enum
class Role(Enum):
    USER = "USER"
    ADMIN = "ADMIN"


@strawberry.type
class User:
    sub: strawberry.ID
    preferred_username: str | None = strawberry.field(name="preferred_username")
    name: str | None
    email: str | None
    roles: list[Role]

    @classmethod
    def of(cls, user: users.User) -> Self:
        return cls(
            sub=strawberry.ID(user.subject or user.id),
            preferred_username=user.name,
            name=user.full_name or user.name,
            email=user.email,
            roles=list(Role) if user.is_admin else [Role.USER],
        )


@strawberry.type
class AuthError:
    error: str
    error_description: str = strawberry.field(name="error_description")


@strawberry.type
class AuthResponse:
    user: User | None = None
    error: AuthError | None = None


@strawberry.input
class ProfileUniqueInput:
    sub: strawberry.ID = strawberry.field(description="Your own.")


@strawberry.type
class AccountQueries:
    @strawberry.field(description="Who is signed in, if anybody is.")
    def me(self, info: Info) -> User | None:
        visitor = auth.known_visitor(info.context.request)
        return User.of(visitor) if visitor else None


@strawberry.type
class AccountMutations:
    @strawberry.mutation(description="Sets the cookie `sid`. A wrong password fills `error`.")
    def login(self, info: Info, username: str, password: str) -> AuthResponse:
        context = info.context
        context.budget.spend(BUDGET // 2)  # one password a request
        try:
            entry = context.site.accounts.sign_in(username, password, context.address)
        except (NotSignedIn, RateLimited) as refusal:
            kind = "too_many_requests" if isinstance(refusal, RateLimited) else "invalid_grant"
            return AuthResponse(error=AuthError(error=kind, error_description=str(refusal)))
        auth.begin_session(context.request, entry)
        return AuthResponse(user=User.of(entry.user))

    @strawberry.mutation(description="Ends the session, here and at the provider.")
    def logout(self, info: Info) -> bool:
        _sign_out(info)
        return True

    @strawberry.mutation(description="All that is kept of you, as JSON.")
    def export_profile(self, info: Info, where: ProfileUniqueInput) -> str:
        info.context.budget.spend(BUDGET // 2)
        return to_json(
            personal_data.export(info.context.site.accounts.store, _own(info, where))
        ).decode()

    @strawberry.mutation(description="With your stories, favourites, ratings and reports.")
    def delete_user_profile(self, info: Info, delete: ProfileUniqueInput) -> bool:
        personal_data.erase(info.context.site.accounts.store, _own(info, delete))
        _sign_out(info)
        return True


def _own(info: Info, profile: ProfileUniqueInput) -> str:
    """Not even a curator gets another's, which holds their drafts."""
    user = info.context.user
    if profile.sub != User.of(user).sub:
        raise Forbidden("That is not your profile.")
    return user.id


def _sign_out(info: Info) -> None:
    if sid := auth.sid_of(info.context.request):
        info.context.site.accounts.sign_out(sid)
        auth.forget_session(info.context.request)
