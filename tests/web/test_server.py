import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.responses import PlainTextResponse
from fastapi.testclient import TestClient

from regesta.errors import ConfigError
from regesta.web import server
from regesta.web.security import HostCheckMiddleware
from support import ROOT
from support.projects import Library, books
from support.serving import Api, serving


def test_init_run_and_serve_answer_for_a_lido_file(regesta, shared, tmp_path):
    assert regesta("init", shared / "data/lido/kiel-medical.xml").status == 0
    assert regesta("run").status == 0
    query = """{ museumObjects(where: {keywords: ["Seifendose"]}, first: 1) {
      edges { node { title { content } materials dateRange { epoch } } } } }"""
    with serving(tmp_path) as client:
        api = Api(client)
        assert client.base_url.host == "127.0.0.1"
        assert api.data("{ museumObjects { totalCount } }") == {"totalCount": 10}
        with ThreadPoolExecutor(50) as clients:
            answers = list(clients.map(api.data, [query] * 100))
        assert client.get("/graphql", headers={"Host": "elsewhere.example"}).status_code == 400
    node = {
        "title": {"content": "Seifendose"},
        "materials": ["Metall"],
        "dateRange": {"epoch": "Moderne"},
    }
    assert answers == [{"edges": [{"node": node}]}] * 100


def test_a_project_that_has_not_run_is_told_to(regesta, plain_library):
    plain_library.save()
    done = regesta("serve", "--port", "0")
    assert (done.status, "regesta run" in done.stderr) == (1, True)


def test_a_moved_project_is_served_without_a_run(regesta, tmp_path):
    first = Library(tmp_path / "first")
    first.write("data/a.jsonl", books(3))
    first.run()
    moved = first.folder.rename(tmp_path / "moved")
    assert regesta("status", cwd=moved).status == 0
    with serving(moved) as client:
        assert Api(client).data("{ search { totalCount } }") == {"totalCount": 3}
    assert regesta("run", "--report", "report.json", cwd=moved).status == 0
    report = json.loads((moved / "report.json").read_text())
    assert [sink["written"] for sink in report["sinks"].values()] == [0]


def test_a_sink_at_a_new_place_is_not_up_to_date(plain_library):
    plain_library.write("data/a.jsonl", books(3))
    for place in ("old", "new"):
        plain_library.settings["sinks"] = {"index": {"index": place}}
        assert plain_library.status().sinks["index"].lag == (3 if place == "new" else 0)
        plain_library.run()
    assert plain_library.status().is_healthy


def test_a_port_in_use_is_named(regesta, museum):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        museum.settings["web"] = {"port": port}
        museum.save()
        done = regesta("serve")
    assert (done.status, f"port {port} is in use" in done.stderr) == (1, True)


def test_a_misspelt_setting_is_named(regesta, museum):
    museum.settings["web"] = {"prot": 80}
    museum.save()
    done = regesta("serve")
    assert done.stderr == 'regesta: [web]: no setting "prot". Did you mean "port"?\n'


def test_without_the_extra_its_install_command_is_given(monkeypatch):
    monkeypatch.setattr("regesta.extras.find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=re.escape(f"{ROOT}[web]")):
        server.require_web_extra()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("127.0.0.1", 200),
        ("[::1]:8000", 200),
        ("Museum.Example.:443", 200),
        ("localhost.elsewhere.example", 400),
        ("127.0.0.1.elsewhere.example", 400),
        ("", 400),
    ],
)
def test_a_request_must_name_this_machine_or_a_listed_name(host, status):
    client = TestClient(
        HostCheckMiddleware(PlainTextResponse("hello"), ["https://museum.example/"])
    )
    assert client.get("/", headers={"Host": host}).status_code == status


def test_the_explorer_has_all_its_files_on_the_server(api):
    page = api.client.get("/graphql", headers={"Accept": "text/html"})
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self';")
    links = re.findall(r'(?:src|href)="(.+?)"', page.text)
    assert [api.client.get(f"/{link}").status_code for link in links] == [200] * 3
    assert api.client.get("/graphql/..%2Froutes.py").status_code == 404


def test_the_queries_in_the_explorer_and_in_the_manual_run(api):
    script = api.client.get("/graphql/explorer.js").text.partition("\n};")[0]
    queries = [json.loads(it) for it in re.findall(r'": ("{.+"),', script)]
    queries += re.findall(r"`(.+?)`", script, re.S)
    in_manual = re.findall(r"```graphql\n(.+?)```", (ROOT / "docs/graphql.md").read_text(), re.S)
    assert queries
    assert in_manual
    queries += in_manual
    assert len(queries) >= 6
    assert [reply for reply in map(api.reply, queries) if "errors" in reply] == []


def test_a_client_that_stops_reading_is_disconnected(monkeypatch):
    monkeypatch.setattr(server, "_SEND_TIMEOUT_SECONDS", 1)
    with (
        server.listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as connection,
    ):
        connection.settimeout(60)
        with pytest.raises(OSError, match="Connection timed out"):
            connection.sendall(bytes(50_000_000))
