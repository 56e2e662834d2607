"""Does what the tutorial says, and expects what it shows. An ellipsis stands for any text."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT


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


def apply_diff(diff, file):
    lines = diff.splitlines()
    old, new = ("\n".join(it[1:] for it in lines if it[0] != sign) for sign in "+-")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_tutorial_works_as_written(tmp_path):
    shutil.copytree(ROOT / "examples/library/data", tmp_path / "data")
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    blocks = re.findall(r"^([^\n]*)\n\n```(\w+)\n(.*?)^```", text, re.M | re.S)
    assert {language for _, language, _ in blocks} == {"console", "toml", "diff", "crontab"}
    for lead, language, block in blocks:
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                pattern = ".*".join(map(re.escape, re.split("…\n?", shown)))
                printed = shell(command, tmp_path)
                assert re.fullmatch(pattern, printed, re.S), printed
        elif language == "crontab":
            command = block.split(maxsplit=5)[5].replace("/srv/catalogue", ".")
            assert shell(command, tmp_path) == ""
        else:
            file = tmp_path / re.search(r"`(\S+\.toml)`", lead)[1]
            file.write_text(block) if language == "toml" else apply_diff(block, file)
