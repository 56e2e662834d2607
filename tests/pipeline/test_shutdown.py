"""SIGTERM while records are being mapped."""

import os

import pytest

from support.processes import Forked
from support.projects import MAPPING, books

STEPS = """
import os, signal
import regesta

@regesta.step
def noted(value: str) -> str:
    with open("mapped", "a") as file:
        print(value, file=file)
    if value == os.environ.get("STOP_AT"):
        os.kill(os.getpid(), signal.SIGTERM)
    return value
"""
NOTING = 'python = "steps.py"\n' + MAPPING.replace("title | first", "title | noted | first")


def run(library, **variables):
    library.save()
    log = library.folder / f"{len(variables)}.log"
    process = Forked(
        ["run", "-j1"], library.folder, os.environ | variables, log, {"_GRACE_SECONDS": 200}
    )
    return process.status(), process.output


def mapped(library):
    return (library.folder / "mapped").read_text().splitlines()


@pytest.mark.parametrize("is_remapping", [False, True], ids=["harvest", "remapping"])
def test_a_run_stores_what_it_has_in_hand_and_the_next_does_only_the_rest(library, is_remapping):
    library.write("data/a.jsonl", books(6000))
    if is_remapping:
        library.run()
    library.write("steps.py", STEPS)
    library.map_with(NOTING)

    assert run(library, STOP_AT="Book 1500") == (
        1,
        "regesta: the run was stopped. The next goes on from what is stored.\n",
    )
    assert 1500 < len(mapped(library)) < 6000
    assert run(library)[0] == 0
    assert len(mapped(library)) == len(library.documents()) == 6000


def test_a_harvest_that_was_stopped_takes_nothing_for_gone(plain_library):
    library = plain_library
    library.write("steps.py", STEPS)
    library.map_with(NOTING)
    library.write("data/a.jsonl", books(2500))
    assert run(library)[0] == 0
    library.write("data/a.jsonl", books(2450, note="new"))

    assert run(library, STOP_AT="Book 0")[0] == 1
    assert (len(library.documents()), library.status().sources["main"].spared) == (2500, 0)
    assert run(library)[0] == 0
    assert len(library.documents()) == 2450
