"""The GraphQL queries and mutations for accounts: signing in and out, and personal data."""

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
    """A user's role. A curator has both."""

    USER = "USER"
    ADMIN = "ADMIN"


@strawberry.type(name="User")
class UserType:
    """A user, with the field names of OpenID Connect's claims."""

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
    """Why a login failed, in the form of an OAuth error."""

    error: str
    error_description: str = strawberry.field(name="error_description")


@strawberry.type
class AuthResponse:
    """The result of `login`: a user or an error."""

    user: UserType | None = None
    error: AuthError | None = None


@strawberry.input
class ProfileUniqueInput:
    """Names the account to export or delete."""

    sub: strawberry.ID = strawberry.field(description="Your own.")


@strawberry.type
class AccountQueries:
    """The fields of `Query` for accounts."""

    @strawberry.field(description="Who is signed in, if anybody is.")
    def me(self, info: Info) -> UserType | None:
        visitor = auth.known_visitor(info.context.request)
        return UserType.of(visitor) if visitor else None


@strawberry.type
class AccountMutations:
    """The fields of `Mutation` for accounts."""

    @strawberry.mutation(description="Sets the cookie `sid`. A wrong password fills `error`.")
    def login(self, info: Info, username: str, password: str) -> AuthResponse:
        context = info.context
        context.budget.spend(BUDGET // 2)  # one password a request
        try:
            session = context.site.accounts.sign_in(username, password, context.address)
        except (NotSignedIn, RateLimited) as error:
            kind = "too_many_requests" if isinstance(error, RateLimited) else "invalid_grant"
            return AuthResponse(error=AuthError(error=kind, error_description=str(error)))
        auth.begin_session(context.request, session)
        return AuthResponse(user=UserType.of(session.user))

    @strawberry.mutation(description="Ends the session, here and at the provider.")
    def logout(self, info: Info) -> bool:
        _sign_out(info)
        return True

    @strawberry.mutation(description="All that is kept of you, as JSON.")
    def export_profile(self, info: Info, where: ProfileUniqueInput) -> str:
        info.context.budget.spend(BUDGET // 2)
        return to_json(
            personal_data.export(info.context.site.accounts.store, _own_id(info, where))
        ).decode()

    @strawberry.mutation(description="With your stories, favourites, ratings and reports.")
    def delete_user_profile(self, info: Info, delete: ProfileUniqueInput) -> bool:
        personal_data.erase(info.context.site.accounts.store, _own_id(info, delete))
        _sign_out(info)
        return True


def _own_id(info: Info, profile: ProfileUniqueInput) -> str:
    """Return the user's id if the profile is their own.

    Not even a curator gets another user's profile, since it holds their drafts.
    """
    user = info.context.user
    if profile.sub != UserType.of(user).sub:
        raise Forbidden("That is not your profile.")
    return user.id


def _sign_out(info: Info) -> None:
    if sid := auth.sid_of(info.context.request):
        info.context.site.accounts.sign_out(sid)
        auth.forget_session(info.context.request)
