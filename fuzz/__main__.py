"""Runs the targets, and ends with status 1 if one has found a fault."""

import argparse
import os
import sys

from fuzz import sanitizer
from fuzz.runner import fuzz

COMPILED = ("scanner", "presets", "tree", "xml_presets", "searching", "rows")
TARGETS = (*COMPILED, "iso2709", "php", "mappings", "dates", "iiif")


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=30, help="of CPU time, for each target")
    parser.add_argument("--rounds", type=int, default=sys.maxsize, help="at most")
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(4)))
    parser.add_argument("--plain", action="store_true", help="without the sanitizers")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target {', '.join(unknown)}. Choose from: {', '.join(TARGETS)}.")
    if sanitizer.is_on():
        sanitizer.prefer_own_build()
    seeds = range(options.seed, options.seed + options.rounds)
    passed = True
    for name in options.targets:
        if name in COMPILED and not (options.plain or sanitizer.is_on()):
            again = [f"--{key}={getattr(options, key)}" for key in ("seconds", "rounds", "seed")]
            passed &= sanitizer.run([name, *again])
        else:
            passed &= fuzz(name, seeds, options.seconds)
    sys.exit(not passed)


main()
