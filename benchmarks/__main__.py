"""Run all benchmarks, or those that are named: python -m benchmarks [NAME]..."""

import platform
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import SHARED, Bench

NAMES = [
    "marc",
    "xml_mappings",
    "start_and_cores",
    "dswarm",
    "formats",
    "store",
    "plan_and_why",
    "workbench",
    "serve",
    "portal",
    "search",
    "dih",
    "images",
    "entities",
    "embeddings",
    "enrichment",
    "cluster",
    "sizing",
]
ONLY_BY_NAME = ["scale"]


def main(names: list[str]) -> int:
    if unknown := set(names) - {*NAMES, *ONLY_BY_NAME}:
        known = ", ".join(NAMES + ONLY_BY_NAME)
        sys.exit(f"no benchmark {', '.join(unknown)}. Choose from: {known}.")
    if not SHARED.is_dir():
        sys.exit(f"the benchmarks need the real sample data at {SHARED}.")
    print(f"{platform.machine()}, Python {platform.python_version()}")
    with TemporaryDirectory(prefix="regesta-bench-") as folder:
        bench = Bench(Path(folder))
        for name in names or NAMES:
            module = import_module(f"benchmarks.{name}")
            print(f"\n{name}: {module.__doc__}", flush=True)
            module.run(bench)
    print(f"\n{bench.missed} goals missed")
    return 1 if bench.missed else 0


sys.exit(main(sys.argv[1:]))
