"""Probes, metrics and logs of a running server."""

import json
import logging
import os
import signal
import socket
import sys
from contextlib import contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from regesta.cli.logs import JsonLines
from support.processes import Process, until
from support.projects import Library, books
from support.solr import free_port


@contextmanager
def served(library, records=None):
    library.write("data/books.jsonl", records or books(2))
    library.run()
    port, metrics = free_port(), free_port()
    command = [sys.executable, "-m", "regesta", "--logs", "json", "serve"]
    command += ["--port", str(port), "--metrics", str(metrics)]
    server = Process(command, library.folder, os.environ, library.folder / "log")
    try:
        server.await_saying("Serving at")
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http:
            yield server, http, f"http://127.0.0.1:{metrics}/metrics"
    finally:
        server.kill()


def test_requests_are_counted_and_logged_by_route_alone_and_end_before_the_server(plain_library):
    with served(plain_library) as (server, client, metrics):
        for path in ("/?q=herons", "/?q=egrets", "/iiif/herons", "/herons", "/metrics", "/healthz"):
            client.get(path, headers={"x-forwarded-for": "192.0.2.7", "user-agent": "herons"})
        client.request("HERONS", "/graphql")
        until(lambda: server.output.count('"request"') == 6)
        families = text_string_to_metric_families(client.get(metrics).text)
        (requests,) = (it.samples for it in families if it.name == "regesta_requests")
        assert {tuple(it.labels.values()): it.value for it in requests} == {
            ("GET", "/", "200"): 2,
            ("GET", "/iiif/{path}", "404"): 1,
            ("GET", "other", "404"): 2,
            ("other", "/graphql", "405"): 1,
        }

        body = b'{"query": "{ search { totalCount } }"}'
        head = "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
            slow.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
            until(lambda: "regesta_requests_in_progress 1" in client.get(metrics).text)
            os.kill(server.pid, signal.SIGTERM)
            until(lambda: is_closed(client))
            slow.sendall(body)
            assert slow.makefile("rb").read().endswith(b'{"data":{"search":{"totalCount":2}}}')
        assert server.status() == 0
    lines = [json.loads(line) for line in server.output.splitlines()]
    assert [it["status"] for it in lines[1:]] == [200, 200, 404, 404, 404, 405, 200]
    assert [it for it in ("herons", "egrets", "192.0.2.7") if it in server.output.lower()] == []


@pytest.mark.parametrize(
    ("records", "answer", "figure"), [(books(2), 200, "1.0"), ([{"title": "No id"}], 503, "0.0")]
)
def test_the_server_tells_what_status_says_and_stays_alive(plain_library, records, answer, figure):
    with served(plain_library, records) as (_, client, metrics):
        answers = [client.get(path).status_code for path in ("/statusz", "/healthz", "/readyz")]
        assert answers == [answer, 200, 200]
        assert f"regesta_healthy {figure}" in client.get(metrics).text


def is_closed(client):
    try:
        return not client.get("/healthz")
    except httpx.TransportError:
        return True


def test_a_server_without_its_store_is_alive_and_not_ready(tmp_path, postgres):
    name = (url := postgres.new_database()).rpartition("/")[2]
    with served(Library(tmp_path, url)) as (server, client, _):
        assert client.get("/readyz").status_code == 200
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        postgres.execute(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        until(lambda: client.get("/readyz").status_code == 503)
        assert (client.get("/healthz").text, client.get("/readyz").text) == ("ok\n", "not ready\n")
        postgres.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        until(lambda: client.get("/readyz").status_code == 200)
    assert server.output.count("not ready: the store at") == 1


def test_a_run_logs_its_counts_and_its_errors_as_json(plain_library, regesta):
    plain_library.write("data/books.jsonl", [*books(2), "{broken"])
    environment = os.environ | {"REGESTA_LOGS": "json"}
    (failure,) = map(json.loads, regesta("run", env=environment).stderr.splitlines())
    assert (failure["level"], failure["message"][:24]) == ("error", "there is no project file")
    plain_library.save()
    *_, last = map(json.loads, regesta("run", env=environment).stderr.splitlines())
    told = [last[key] for key in ("level", "written", "rejected", "exit_status")]
    assert told == ["warning", 2, 1, 3]


def logged(logger, message, error=None):
    record = logging.LogRecord(logger, 40, "", 1, message, (), error and (type(error), error, None))
    return json.loads(JsonLines().format(record))


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("lost amqp://ada:p/w@queue:5672/ again", "lost amqp://***@queue:5672/ again"),
        ("at http://solr/select?q=herons now", "at http://solr/select?*** now"),
        ("the key seven-herons is wrong", "the key *** is wrong"),
    ],
)
def test_logins_queries_and_secret_variables_stay_out_of_a_line(monkeypatch, message, shown):
    monkeypatch.setenv("DEEPL_KEY", "seven-herons")
    assert logged("celery", message)["message"] == shown


def test_an_unforeseen_error_does_not_repeat_what_a_visitor_typed():
    error = ValueError("herons")
    assert logged("uvicorn.error", "failed", error)["error"] == {"type": "ValueError", "stack": []}
    assert logged("regesta.cluster", "failed", error)["error"]["message"] == "herons"
