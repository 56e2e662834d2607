"""A project behind the web application: in the test's own process, or as `regesta serve`."""

import re
import subprocess
import sys
from contextlib import contextmanager

import httpx


class Api:
    """GraphQL through any httpx client."""

    def __init__(self, client):
        self.client = client

    def reply(self, query, **variables):
        return self.client.post("/graphql", json={"query": query, "variables": variables}).json()

    def data(self, query, **variables):
        """The value of the query's one field."""
        reply = self.reply(query, **variables)
        assert "errors" not in reply, reply
        (value,) = reply["data"].values()
        return value

    def error(self, query, **variables):
        return self.reply(query, **variables)["errors"][0]["message"]


@contextmanager
def application(project):
    from fastapi.testclient import TestClient

    from regesta.web.app import create_app

    with TestClient(create_app(project)) as client:
        yield client


@contextmanager
def serving(folder, *arguments):
    """A client of `regesta serve` on a free port. The server must end quietly on SIGTERM."""
    command = [sys.executable, "-m", "regesta", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            address = re.search(r"http://[^/\s]+", greeting)
            assert address, greeting + server.stderr.read()
            with httpx.Client(base_url=address[0], timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()
        assert server.wait() == 0
