"""The `[web.accounts]` table of a project file."""

from typing import Annotated

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.project.project import Project


class ProviderSettings(Struct, frozen=True):
    """The `[web.accounts.openid]` table."""

    issuer: str
    client_id: str
    client_secret: str | None = None  # a public client has none
    scope: str = "openid profile email"
    roles_claim: str | tuple[str, ...] | None = None  # a path into the claims
    admin_role: str = "admin"
    ca_file: str | None = None

    @property
    def roles_path(self) -> tuple[str, ...]:
        """The keys that lead to the roles in a token's claims. The default is Keycloak's."""
        if isinstance(self.roles_claim, str):
            return tuple(self.roles_claim.split("."))
        return self.roles_claim or ("resource_access", self.client_id, "roles")


class AccountSettings(Struct, frozen=True):
    """The `[web.accounts]` table."""

    registration: bool = False
    session_days: Annotated[int, Meta(ge=1, le=365)] = 14
    redis: str | None = None  # a URL; then Redis keeps the sessions, and not the store
    openid: ProviderSettings | None = None


def account_settings(project: Project) -> AccountSettings:
    """Read and check a project's account settings, with its secrets filled in."""
    try:
        table = dict(project.secrets.fill_in(project.web.get("accounts", {})))
        if isinstance(provider := table.get("openid"), dict):
            read_settings(provider, ProviderSettings)  # names a misspelt setting
        settings = read_settings(table, AccountSettings)
        if settings.registration and settings.openid:
            raise ConfigError('with "openid", people register there. Drop "registration".')
    except ConfigError as error:
        raise ConfigError(f"[web.accounts]: {error}") from None
    return settings
