"""The user command and its subcommands, which manage the portal's accounts."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from regesta.accounts import users
from regesta.cli.options import json_option, store_option
from regesta.cli.terminal import print_json, print_stderr, print_stdout
from regesta.errors import ConfigError
from regesta.formats.text import to_text
from regesta.stories import personal_data

if TYPE_CHECKING:
    from regesta.project.project import Project

_password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input's first line."
)


@click.group("user")
def user_command() -> None:
    """Manage the accounts with which visitors and curators sign in to the portal.

    \b
    Examples:
      regesta user add ada --admin
      regesta user list
    """


@user_command.command("add")
@click.argument("name")
@_password_option
@click.option("--admin", is_flag=True, help="Make them a curator.")
@store_option
def _add(name: str, password_stdin: bool, admin: bool, project: Project) -> None:
    """Make a local account.

    \b
    Examples:
      regesta user add ada --admin
      regesta user add ben --password-stdin < password.txt
    """
    password = _read_password(password_stdin)
    with project.open_store(create=True) as store:
        account = users.add_local_account(store, name, password, admin)
    print_stderr(f"{account.name} can sign in now{', as a curator' if admin else ''}.")
    if "openid" in project.web.get("accounts", {}):
        print_stderr("But while [web.accounts.openid] is set, only the provider's users sign in.")


@user_command.command("list")
@json_option
@store_option
def _list(as_json: bool, project: Project) -> None:
    """Show the local accounts, and those who have signed in through a provider.

    \b
    Example:
      regesta user list --json
    """
    with project.open_store() as store:
        accounts = users.list_accounts(store)
    for account in accounts:
        kind = "admin" if account.is_admin else "user" if account.password else "provider"
        created = f"{datetime.fromtimestamp(account.created, UTC):%F}"
        if as_json:
            print_json({"id": account.id, "name": account.name, "kind": kind, "created": created})
        else:
            print_stdout(f"{account.id}  {created}  {kind:8}  {account.name}")
    if not accounts:
        print_stderr("There are no accounts. `regesta user add NAME` makes one.")


@user_command.command("passwd")
@click.argument("name")
@_password_option
@store_option
def _passwd(name: str, password_stdin: bool, project: Project) -> None:
    """Give a local account a new password, which ends its sessions.

    \b
    Example:
      regesta user passwd ada
    """
    with project.open_store() as store:
        account = users.find_account(store, name)
        users.set_password(store, account.id, _read_password(password_stdin))
    print_stderr(f"{account.name} has a new password, and is signed out everywhere.")


@user_command.command("role")
@click.argument("name")
@click.argument("role", type=click.Choice(["admin", "user"], case_sensitive=False))
@store_option
def _role(name: str, role: str, project: Project) -> None:
    """Make a local account a curator's, or a plain one again. This ends its sessions.

    \b
    Example:
      regesta user role ada user
    """
    with project.open_store() as store:
        account = users.set_admin(store, users.find_account(store, name).id, role == "admin")
    print_stderr(f"{account.name} has the role {role} from their next sign-in.")


@user_command.command("remove")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@store_option
def _remove(name: str, yes: bool, project: Project) -> None:
    """Delete an account with its stories, favourites, ratings and reports.

    NAME is a local name, or an id from `regesta user list`.

    \b
    Example:
      regesta user remove ben
    """
    with project.open_store() as store:
        account = users.find_account(store, name)
        if not (yes or sys.stdin.isatty()):
            raise ConfigError("nothing was deleted, as there is nobody to ask. Add --yes.")
        if not yes:
            click.confirm(f"Delete {account.name} and all their stories?", abort=True, err=True)
        personal_data.erase(store, account.id)
    print_stderr(f"{account.name} is removed, with all their data.")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return to_text(sys.stdin.buffer.readline(), errors="replace").rstrip("\r\n")
    if not sys.stdin.isatty():
        raise ConfigError("there is no terminal to ask for the password. Add --password-stdin.")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
