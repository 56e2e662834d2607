"""Visitors of one application, each with cookies of their own."""

from contextlib import suppress

from regesta.accounts import users
from regesta.accounts.errors import Conflict

PASSWORD = "seven quiet herons"


def add_user(project, name, admin=False):
    """The account's id. One of that name that is there already will do."""
    with project.open_store(create=True) as store:
        with suppress(Conflict):
            users.add_local_account(store, name, PASSWORD, admin)
        return users.find_account(store, name).id


def stranger(client, /, **options):
    """Another visitor of `client`'s application, who sends Origin as a browser does."""
    from fastapi.testclient import TestClient

    origin = options.get("base_url", "http://testserver")
    return TestClient(client.app, headers={"origin": origin}, **options)


def sign_in(client, name, password=PASSWORD, **fields):
    form = {"username": name, "password": password, **fields}
    return client.post("/signin", data=form, follow_redirects=False)


def signed_in(client, project, name, admin=False):
    add_user(project, name, admin)
    visitor = stranger(client)
    reply = sign_in(visitor, name)
    assert reply.status_code == 303, reply.text
    return visitor
