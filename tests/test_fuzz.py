"""A few rounds of each target in fuzz/, so that none falls behind the code."""

import os
import re
import subprocess
import sys

from regesta.formats.marc.selection import FAST
from support import ROOT, unavailable


def test_every_target_runs_and_has_several_outcomes():
    if not FAST:
        unavailable("the MARC scanner is not compiled")
    command = [sys.executable, "-m", "fuzz", "--plain", "--seed=0", "--rounds=40"]
    settings = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests")])
    }
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = dict(re.findall(r"(\w+), from seed 0\n.* inputs: (.*)", done.stdout))
    assert set(outcomes) == {path.stem for path in ROOT.glob("fuzz/targets/[a-z]*.py")}
    assert all(", " in several for several in outcomes.values())
