"""The `[web.accounts]` table of a project file."""

from typing import Annotated

from msgspec import Meta, Struct

from regesta.errors import ConfigError
from regesta.model.settings import read_settings
from regesta.project.project import Project


class ProviderSettings(Struct, frozen=True):
    issuer: str
    client_id: str
    client_secret: str | None = None  # a public client has none
    scope: str = "openid profile email"
    roles_claim: str | tuple[str, ...] | None = None  # a path; by default Keycloak's
    admin_role: str = "admin"
    ca_file: str | None = None

    @property
    def roles_path(self) -> tuple[str, ...]:
        if isinstance(self.roles_claim, str):
            return tuple(self.roles_claim.split("."))
        return self.roles_claim or ("resource_access", self.client_id, "roles")


class AccountSettings(Struct, frozen=True):
    registration: bool = False
    session_days: Annotated[int, Meta(ge=1, le=365)] = 14
    redis: str | None = None  # keeps the sessions in the store's place
    openid: ProviderSettings | None = None


def account_settings(project: Project) -> AccountSettings:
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
