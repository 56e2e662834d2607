import subprocess
import sys

import pytest
from click.testing import CliRunner

import regesta as api
from regesta.cli import COMMANDS, group
from support import ROOT


def test_a_misspelt_command_gets_a_suggestion(regesta):
    done = regesta("serach", "weirs")
    assert done.status == 2
    assert 'Did you mean "search"?' in done.stderr


def test_a_lack_of_memory_is_told_with_its_cure(monkeypatch):
    monkeypatch.setattr("regesta.pipeline.check.check", lambda *_, **__: bytes(2**62))
    done = CliRunner().invoke(group, "check marc-finc")
    assert (done.exit_code, "the memory ran out. Allow more" in done.stderr) == (1, True)


def test_each_command_on_a_project_takes_it_by_the_same_option():
    options = {
        name: {it for each in group.get_command(None, name).params for it in each.opts}
        for name in COMMANDS
    }
    without = {name for name in COMMANDS if not {"-p", "--project"} <= options[name]}
    on_files = {"convert", "init", "load", "migrate", "profile", "workbench"}
    assert without == on_files | {"user"}  # whose subcommands have it


def test_run_and_check_find_a_project_elsewhere(tmp_path, regesta):
    (tmp_path / "town").mkdir()
    (tmp_path / "town/in.csv").write_text("id\na1\n")
    (tmp_path / "town/a.toml").write_text("format = 'csv'\nfields.id = 'id | first'")
    project = "town/regesta.toml"
    (tmp_path / project).write_text('sources.main = { files = "in.csv", mapping = "a.toml" }')
    assert "1 written" in regesta("run", "-p", project).stderr
    assert "not both" in regesta("run", project, "-p", project).stderr
    for arguments in (["-p", project], [project]):
        assert "1 field, 0 examples passed" in regesta("check", *arguments).stderr


@pytest.mark.parametrize(
    "line",
    [
        "load data --into sqlite:///a.db --table t --rejects data/in.csv",
        "load data --into sqlite:///a.db --table t --report data/in.csv",
        "convert data -m a.toml -o a.toml",
        "convert data -m a.toml --rejects a.toml",
        "profile data --html data/in.csv",
        "run data-config.xml --solr http://localhost:1/solr/a --report data-config.xml",
    ],
)
def test_no_command_writes_over_a_file_that_it_reads(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    files = {"data/in.csv": "id\na1\n", "a.toml": "format = 'csv'", "data-config.xml": "<a/>"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = CliRunner().invoke(group, line)
    assert (done.exit_code, "is both input and" in done.stderr) == (2, True)
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "regesta", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not [name for name in ("lxml", "msgspec", "sqlalchemy", "httpx") if name in imports]


@pytest.mark.parametrize("line", ["convert in.csv", "check a.toml", "profile in.csv"])
def test_a_command_on_files_imports_nothing_that_the_rest_of_its_module_needs(tmp_path, line):
    (tmp_path / "in.csv").write_text("id,title\na1,Rope\n")
    (tmp_path / "a.toml").write_text("format = 'csv'\nfields.id = 'id | first'")
    command = [sys.executable, "-X", "importtime", "-m", "regesta", *line.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert {*done.stderr.split()} & {"msgspec", "sqlalchemy", "jinja2", "httpx"} == {"msgspec"}


def test_a_project_without_enrichers_imports_none_of_their_libraries(tmp_path):
    (tmp_path / "in.csv").write_text("id,title\na1,Rope\n")
    project = 'sources.main.files = "in.csv"\nsinks.file.file = "out.jsonl"\n'
    (tmp_path / "regesta.toml").write_text(project)
    heavy = {"numpy", "torch", "spacy", "sklearn", "pyvips", "celery", "starlette", "httpx"}
    for name in ("run", "status"):
        command = [sys.executable, "-X", "importtime", "-m", "regesta", name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert {*done.stderr.split()} & {"sqlalchemy", *heavy} == {"sqlalchemy"}


@pytest.mark.parametrize("name", [name for name in api.__all__ if not name.startswith("_")])
def test_each_public_name_exists_and_is_documented(name):
    assert getattr(api, name).__name__ == name
    assert name in (ROOT / "docs/python.md").read_text()


def test_check_shows_the_origin_of_each_merged_rule(tmp_path, regesta):
    (tmp_path / "a.toml").write_text("format = 'marc'\nfields.title = '245$a'")
    (tmp_path / "b.toml").write_text("extends = 'a.toml'\nappend.title = '246$a'")
    done = regesta("check", "b.toml", "--show")
    assert done.stdout == "title = 245$a  # a.toml, line 2\ntitle = 246$a  # b.toml, line 2\n"
    assert (done.status, done.stderr) == (0, "a.toml + b.toml: 1 field, 0 examples passed.\n")


def test_check_fails_on_a_wrong_example(tmp_path, regesta):
    example = "[[example]]\nrecord = {t = 'Jug'}\nexpect.t = 'Jug'"
    (tmp_path / "a.toml").write_text(f"format = 'csv'\nfields.t = 't'\n{example}")
    done = regesta("check", "a.toml")
    assert done.status == 2
    assert done.stderr == 'regesta: a.toml, line 3: the example fails: t is ["Jug"], not "Jug".\n'
