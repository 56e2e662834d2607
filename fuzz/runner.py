"""Runs one fuzz target for a number of rounds, and reports its faults.

A round is one call of the target's `trials(rng)`, which tries a few inputs, yields the name of
each one's outcome, and raises at a fault. All that it does follows from its seed.
"""

import signal
import time
import traceback
from collections import Counter
from importlib import import_module
from random import Random

MAX_ROUND_SECONDS = 5  # of CPU time


class Hang(BaseException):
    """A round took too long. It is no `Exception`, which the code under test might catch."""


def fuzz(name, seeds, seconds):
    """Print each kind of fault once, and tell whether there was none."""
    trials = import_module(f"fuzz.targets.{name}").trials
    print(f"{name}, from seed {seeds.start}", flush=True)
    signal.signal(signal.SIGPROF, _interrupt)
    outcomes, places, end = Counter(), set(), time.process_time() + seconds
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, MAX_ROUND_SECONDS)
        try:
            outcomes.update(trials(Random(seed)))
        except (Exception, Hang) as fault:
            outcomes["FAULTS"] += 1
            if (place := _place(fault)) not in places:
                places.add(place)
                print(f"Repeat with: {name} --seed {seed} --rounds 1")
                print("".join(traceback.format_exception(fault, limit=-3))[-3000:], flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        if time.process_time() > end:
            break
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    print(f"  {seed - seeds.start + 1:,} rounds, {outcomes.total():,} inputs: {counts}", flush=True)
    return not places


def _interrupt(*_):
    raise Hang(f"a round took over {MAX_ROUND_SECONDS} seconds")


def _place(fault):
    frame = traceback.extract_tb(fault.__traceback__)[-1]
    return type(fault), frame.filename, frame.lineno
