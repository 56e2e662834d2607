import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.projects import books
from support.serving import application
from support.workbench import running


def client_of(address):
    origin, _, token = address.partition("/#token=")
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=origin, headers=headers, timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    (folder / "a.csv").write_text("no,name\n1,Jug\n")
    with running(folder, "a.csv") as address, client_of(address) as client:
        yield client


def test_it_listens_on_loopback_and_answers_its_own_page(client):
    reply = client.post("/api/open", json={}, headers={"Origin": str(client.base_url)})
    assert (client.base_url.host, reply.json()["answer"]["records"]) == ("127.0.0.1", 1)
    assert client.get("/").headers["Content-Security-Policy"].startswith("default-src 'self';")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer guess"}, 401),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.example"}, 400),
        ({"Host": "192.0.2.1"}, 400),
    ],
)
def test_a_request_without_the_token_or_from_elsewhere_is_refused(client, headers, status):
    reply = client.post("/api/open", json={}, headers=headers)
    assert (reply.status_code, "a.csv" in reply.text) == (status, False)
    assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_get_gives_no_data(client):
    assert client.get("/api/open").status_code == 404


def test_a_malformed_or_huge_request_gets_a_message(client):
    assert "malformed" in client.post("/api/preview", json={"source": 1}).json()["error"]
    assert client.post("/api/preview", content=b" " * (4 * 2**20 + 1)).status_code == 413


def test_ending_the_server_stops_a_job_that_would_run_for_ever(tmp_path):
    (tmp_path / "a.csv").write_text(f"no,name\n1,{'a' * 60}!\n")
    draft = {"text": "format = 'csv'\nfields.id = 'name | match(\"^(a+)+$\")'"}
    with ThreadPoolExecutor() as threads, running(tmp_path, "a.csv") as address:
        client = client_of(address)
        plan = threads.submit(client.post, "/api/plan", json={"source": "a.csv", "draft": draft})
        while client.post("/api/progress", json={}).json()["answer"]["plan"] is None:
            time.sleep(0.05)
    client.close()
    assert plan.result().json() == {"error": "it was stopped."}


def test_the_portal_has_none_of_it(plain_library):
    plain_library.write("data/a.jsonl", books(1))
    plain_library.run()
    with application(plain_library.project) as portal:
        replies = portal.post("/api/open", json={}), portal.get("/workbench"), portal.get("/api.js")
    assert {reply.status_code for reply in replies} <= {404, 405}


def test_python_serves_it_too_even_from_a_thread(tmp_path):
    (tmp_path / "a.csv").write_text("no,name\n1,Jug\n")
    code = """import regesta, threading
tell = lambda address: print(address, flush=True)
options = {"mapping": "own.toml", "port": 0, "on_ready": tell}
threading.Thread(target=regesta.workbench, args=["a.csv"], kwargs=options, daemon=True).start()
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as server,
        client_of(server.stdout.readline().strip()) as client,
    ):
        assert client.post("/api/open", json={}).json()["answer"]["file"] == "own.toml"


def test_options_for_files_are_refused_for_a_project(regesta):
    done = regesta("workbench", "-m", "marc-finc")
    assert (done.status, "these options are for input files" in done.stderr) == (2, True)
