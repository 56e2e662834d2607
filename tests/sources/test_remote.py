"""Sources on the web, through the command and into the store."""

import json
import os
import subprocess
import sys
import threading

import pytest

from support.oai_server import OaiServer
from support.rest_server import RestServer
from support.web import Answer

SINK = '[sinks.out]\nfile = "out.jsonl"\n'


@pytest.fixture
def oai():
    with OaiServer() as server:
        server.fill(5)
        yield server


@pytest.fixture
def rest():
    with RestServer() as server:
        server.fill(5)
        yield server


@pytest.fixture
def project(tmp_path):
    return lambda sources: (tmp_path / "regesta.toml").write_text(f"{sources}\n{SINK}")


@pytest.fixture
def night(regesta, tmp_path):
    """Runs the project. Gives the status, the counts that are not 0 and the published ids."""

    def night(*arguments, **variables):
        done = regesta("run", "--report", "report.json", *arguments, env=os.environ | variables)
        night.stderr = done.stderr
        report = json.loads((tmp_path / "report.json").read_text())
        counts = {n: report[n] for n in ("written", "deleted", "swept", "rejected") if report[n]}
        documents = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
        names = sorted(each.get("record_id", each["id"]) for each in documents)
        return done.status, counts, " ".join(names).replace("oai:test:", "")

    return night


def test_nights_of_an_oai_source(oai, project, night):
    project(f'[sources.a]\noai = "{oai.url}"')
    assert night() == (0, {"written": 5}, "1 2 3 4 5")
    oai.put(6), oai.put(1, "New"), oai.delete(2), oai.forget(3)
    assert night() == (0, {"written": 2, "deleted": 1}, "1 3 4 5 6")
    project(f'[sources.a]\noai = "{oai.url}"\nsweep_days = 0')
    oai.put(4, None), oai.put(7)
    oai.items["oai:test:7"].datestamp = "2001-01-01T00:00:00Z"
    assert night() == (3, {"written": 1, "swept": 1, "rejected": 1}, "1 4 5 6 7")


def test_a_record_in_two_sets_is_one_record(oai, project, night):
    oai.fill(2, sets=["maps", "prints"])
    project(f'[sources.a]\noai = "{oai.url}"\nset = ["maps", "prints"]')
    assert night() == (0, {"written": 2}, "1 2")
    oai.put(1, sets=["maps"], left=("prints",))
    assert night()[::2] == (0, "1 2")


def test_a_killed_harvest_resumes_from_its_token(oai, project, night, tmp_path):
    project(f'[sources.a]\noai = "{oai.url}"')
    reached, killed = threading.Event(), threading.Event()
    oai.tamper = lambda page, *_: page == 3 and (reached.set() or not killed.wait(60))
    with subprocess.Popen([sys.executable, "-m", "regesta", "run"], cwd=tmp_path) as running:
        assert reached.wait(60)
        running.kill()
    killed.set()
    oai.requests.clear()
    assert night()[::2] == (0, "1 2 3 4 5")
    assert [list(query)[-1] for query in oai.asked("ListRecords")] == ["resumptionToken", "from"]


def test_records_marked_deleted_during_a_reindex_are_held(oai, project, night):
    oai.page_size = 100
    oai.fill(150)
    project(f'[sources.a]\noai = "{oai.url}"')
    everything = night()[2]
    for name in range(2, 151):
        oai.delete(name)
    assert night()[::2] == (3, everything)
    assert night("--accept", "a")[::2] == (0, "1")


def test_nights_of_a_rest_source(rest, project, night):
    table = f'[sources.a]\nrest = "{rest.url}/plain"\noffset_param = "start"\ndeleted = "gone"\n'
    project(table + 'since_param = "since"')
    assert night() == (0, {"written": 5}, "1 2 3 4 5")
    rest.put(6), rest.put(2, gone=True), rest.items.pop("3")
    assert night() == (0, {"written": 1, "deleted": 1}, "1 3 4 5 6")
    project(table)
    rest.tamper = lambda start, *_: start >= 2 and Answer("too deep", 400)
    assert night() == (3, {}, "1 3 4 5 6")
    rest.tamper = lambda *_: None
    assert night() == (0, {"swept": 1}, "1 4 5 6")


def test_failing_sources_stop_no_other_and_leak_no_secret(oai, rest, project, night, tmp_path):
    project(
        f'[sources.wrong]\noai = "{oai.url}"\nset = "map"\n'
        f'[sources.refused]\nrest = "{rest.url}/${{KEY}}/a"\nheaders = {{ X-Auth = "${{KEY}}" }}\n'
        f'[sources.good]\noai = "{oai.url.replace("//", "//ann:${KEY}@")}?code=${{KEY}}"'
    )
    rest.tamper = lambda _, request, __: Answer(f"unknown key {request.headers['X-Auth']}", 403)
    oai.put(5, None)
    status, _, names = night(KEY="open-sesame")
    assert (status in (1, 2), names) == (True, "1 2 3 4")
    assert 'Did you mean "maps"?' in night.stderr
    assert "unknown key ***" in night.stderr
    assert "open-sesame" not in night.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"open-sesame" in path.read_bytes()] == []
