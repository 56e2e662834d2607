"""The README, the tutorial and the first plugin, followed as a new user would."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pymarc

from support import ROOT, unavailable
from support.manual import blocks, calls
from support.serving import serving
from support.solr import solr_program

EXAMPLE_DATA = ROOT / "examples/library/data"
SOLR_SECTION = "8. Send it to Solr"


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path, "COLUMNS": "100"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_readmes_first_screen_works_as_written(tmp_path, regesta):
    shutil.copytree(EXAMPLE_DATA, tmp_path / "exports")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    records = pymarc.parse_xml_to_array(str(EXAMPLE_DATA / "catalogue.xml"))
    (tmp_path / "catalogue.mrc").write_bytes(b"".join(record.as_marc() for record in records))
    *commands, serve = calls(blocks("sh")[0].text)
    finished = {arguments[0]: regesta(*arguments) for arguments in commands}
    assert {each.status for each in finished.values()} == {0}, finished
    assert "The weirs and locks of the river Orm" in finished["search"].stdout
    assert serve == ["serve"]
    with serving(tmp_path) as client:
        assert client.get("/", follow_redirects=True).status_code == 200


def type_commands(block, folder):
    """An ellipsis in what the page shows stands for any text."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.M):
        pattern = ".*".join(map(re.escape, re.split("…\n?", shown)))
        printed = shell(command, folder)
        assert re.fullmatch(pattern, printed, re.S), printed


def file_of(block, folder):
    return folder / re.search(r"`(\S+\.(?:toml|py|csv))`", block.lead)[1]


def save_file(block, folder):
    file_of(block, folder).write_text(block.text)


def apply_diff(block, folder):
    file, lines = file_of(block, folder), block.text.splitlines()
    old, new = ("\n".join(it[1:] for it in lines if it[0] != sign) for sign in "+-")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def run_as_cron(block, folder):
    command = block.text.split(maxsplit=5)[5].replace("/srv/catalogue", ".")
    assert shell(command, folder) == ""


STEPS = {
    "console": type_commands,
    "crontab": run_as_cron,
    "csv": save_file,
    "diff": apply_diff,
    "python": save_file,
    "toml": save_file,
}


def blocks_of(page):
    return [block for block in blocks() if block.page.name == page]


def follow(steps, folder):
    for block in steps:
        STEPS[block.language](block, folder)


def changed(steps, pattern, replacement):
    return [replace(it, text=re.sub(pattern, replacement, it.text)) for it in steps]


def test_the_tutorial_works_as_written_and_prints_what_it_shows(tmp_path):
    shutil.copytree(EXAMPLE_DATA, tmp_path / "data")
    steps = [block for block in blocks_of("tutorial.md") if block.section != SOLR_SECTION]
    assert {block.language for block in steps} == {"console", "crontab", "diff", "toml"}
    follow(steps, tmp_path)


def test_the_tutorial_reaches_solr(tmp_path, solr, monkeypatch):
    if not shutil.which("curl"):
        unavailable("curl is not installed")
    monkeypatch.setenv("PATH", str(solr_program().parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shutil.copytree(EXAMPLE_DATA, tmp_path / "data")
    shown = "http://localhost:8983(?!/solr/CORE)"  # that one is in the comment that `init` writes
    address = solr.url.removesuffix("/solr")
    follow(changed(blocks_of("tutorial.md"), shown, address), tmp_path)
    assert solr.get("catalogue/select", q="*:*")["response"]["numFound"] == 6
    shell(f"solr delete -c catalogue --solr-url {address}", tmp_path)


def test_the_first_plugin_works_as_written(tmp_path, tmp_path_factory, monkeypatch):
    site = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    steps = [block for block in blocks_of("plugins.md") if block.section == "A first plugin"]
    assert {block.language for block in steps} == {"console", "csv", "python", "toml"}
    install = f"python -m pip install --no-index --no-build-isolation --target {site}"
    follow(changed(steps, "pip install", install), tmp_path)
