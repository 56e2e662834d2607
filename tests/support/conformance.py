"""The conformance cases in the shared folder, each as a test of its own."""

import os
import runpy
import sys
from functools import cache
from pathlib import Path

import pytest

from support import SHARED


@cache
def accept():
    """The names in accept.py, the suites' own runner."""
    return runpy.run_path(str(SHARED / "accept.py"))


def cases(suite):
    """A decorator that runs a test for each case of a suite, with its folder as `case`."""
    found = (SHARED / "conformance" / suite).glob("[!_]*/")
    return pytest.mark.parametrize("case", sorted(found), ids=lambda case: case.name)


@pytest.fixture
def assert_passes(shared, tmp_path, monkeypatch, capsys):
    """Run one case through the `regesta` command, with one of accept.py's `check_` functions."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(case, check):
        only = tmp_path / "only"
        only.mkdir()
        (only / case.name).symlink_to(case)
        assert accept()["run"](check, only, tmp_path) == 0, capsys.readouterr().out

    return run
