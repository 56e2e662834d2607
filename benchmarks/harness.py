"""Measures commands, and prints each figure beside its goal."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"

# A child's peak memory starts at its parent's, so a small process stands between us and it.
_METER = """
import json, resource, subprocess, sys, time
started = time.monotonic()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([status, used.ru_utime + used.ru_stime, time.monotonic() - started, megabytes]))
"""


@dataclass
class Cost:
    cpu: float  # seconds, user and system, of all processes
    wall: float
    megabytes: float  # the peak of the largest process


@dataclass
class Bench:
    folder: Path
    missed: int = 0

    def python(
        self, *arguments: object, cwd: Path | None = None, rounds: int = 1, status: int = 0
    ) -> Cost:
        """The cheapest of several rounds of a Python command."""
        command = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
        costs = []
        for _ in range(rounds):
            done = subprocess.run(command, cwd=cwd or self.folder, capture_output=True, check=True)
            ended, *figures = json.loads(done.stdout)
            if ended != status:
                sys.exit(f"{arguments} ended with {ended}:\n{done.stderr.decode()}")
            costs.append(Cost(*figures))
        return min(costs, key=lambda cost: cost.cpu)

    def regesta(
        self, *arguments: object, cwd: Path | None = None, rounds: int = 1, status: int = 0
    ) -> Cost:
        return self.python("-m", "regesta", *arguments, cwd=cwd, rounds=rounds, status=status)

    def report(
        self,
        label: str,
        value: float,
        unit: str = "",
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        goal = f"at least {at_least:g}" if at_least else f"at most {at_most:g}" if at_most else ""
        met = (at_least or value) <= value <= (at_most or value)
        self.missed += not met
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        verdict = goal and f"{goal}: {'met' if met else 'MISSED'}"
        print(f"  {label:<62}{figure:>9} {unit:<10}{verdict}".rstrip(), flush=True)
