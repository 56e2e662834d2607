"""The conformance suites. Select a case by its name: pytest -k csv-rows-run-together"""

import os
from pathlib import Path

import pytest

from support.conformance import accept, cases
from support.mariadb import mariadb_program
from support.solr import solr_program


@cases("inputs")
def test_input(assert_passes, case):
    assert_passes(case, accept()["check_inputs"])


@cases("dswarm")
def test_dswarm_project(assert_passes, case):
    assert_passes(case, accept()["check_dswarm"])


@cases("dswarm/_tpu")
def test_tpu_run(assert_passes, case):
    assert_passes(case, accept()["check_tpu"])


@pytest.fixture(scope="module")
def dih_servers(shared, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(mariadb_program("mariadbd")).parent), prepend=os.pathsep)
        patch.setenv("SOLR_BIN", str(solr_program()))
        with accept()["Servers"](tmp_path_factory.mktemp("servers")).running() as servers:
            yield servers


@cases("dih")
def test_data_import(assert_passes, dih_servers, case):
    assert_passes(case, lambda copy: accept()["check_dih"](copy, dih_servers))
