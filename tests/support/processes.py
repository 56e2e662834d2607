"""Commands that run beside a test, each in a process group of its own and with a log."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

_PATIENCE = 240

_forks = multiprocessing.get_context("forkserver")
_PRELOADED = [
    "pytest",
    "celery.apps.worker",
    "celery.concurrency.prefork",
    "sqlalchemy.dialects.postgresql",
    "regesta.cli.run",
    "regesta.pipeline.enrichment.update",
    "regesta.pipeline.run",
    "regesta.pipeline.cluster.worker",
]


def until(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)
    return found


class Process:
    def __init__(self, command, folder, environment, log):
        self._log = log
        with log.open("wb") as file:
            self._process = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=file, stderr=file, process_group=0
            )
        self.pid = self._process.pid

    def _poll(self):
        return self._process.poll()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def is_running(self):
        return self._poll() is None

    def await_saying(self, words, times=1):
        until(lambda: not self.is_running or self.output.count(words) >= times)
        assert self.output.count(words) >= times, self.output
        return self

    def status(self):
        until(lambda: not self.is_running)
        return self._poll()

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)

    def kill(self):
        if self.is_running:
            self.signal_all(signal.SIGKILL)
        self.status()


class Forked(Process):
    """regesta, forked from a process that has imported it, which saves a second each time.

    `constants` replace those of the same names in the imported modules of its pipeline.
    """

    def __init__(self, arguments, folder, environment, log, constants):
        self._log = log
        _forks.set_forkserver_preload(_PRELOADED)
        given = arguments, folder, environment, log, constants
        self._process = _forks.Process(target=_become_regesta, args=given)
        self._process.start()
        self.pid = self._process.pid
        until(lambda: log.exists() or not self.is_running)

    def _poll(self):
        return self._process.exitcode


def _become_regesta(arguments, folder, environment, log, constants):
    from regesta.cli import main

    os.setpgrp()
    with log.open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(folder))
    sys.argv[1:] = arguments
    modules = [it for name, it in sys.modules.items() if name.startswith("regesta.pipeline.")]
    for name, value in constants.items():
        owners = [it for it in modules if hasattr(it, name)]
        assert owners, f"regesta has no {name}"
        for module in owners:
            setattr(module, name, value)
    main()
