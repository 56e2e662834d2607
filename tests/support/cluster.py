"""A project with its workers and its runs, each a process, which a test steers by files.

In a worker, a title that begins with "Gate" holds up its batch until the gate is opened, and one
that begins with "Poison" kills the process. "Glutton" takes a gigabyte. None of this happens in a
local run.
"""

import os
from dataclasses import replace
from itertools import count

import psycopg

from support.processes import Forked, until
from support.projects import Library

MAPPING = """format = "json"
python = "hazards.py"
[skip]
hidden = 'hidden'
[tables.kinds]
a = "Atlas"
[fields]
id = 'id | first'
title = { from = 'title | hazard | first', required = true }
kind = 'kind | first | lookup("kinds")'
"""

_HAZARDS = """
import os, signal, time
from pathlib import Path

import regesta
from regesta.enrich.protocol import Failed, Made
from regesta.model.schema import Field


def meet(text, work):
    if os.environ.get("HAZARDS") != work:
        return
    stage = Path(os.environ["STAGE"])
    if text.startswith("Gate"):
        with (stage / "arrivals").open("a") as arrivals:
            print(os.getppid(), file=arrivals)
        while not (stage / "open").exists():
            time.sleep(0.02)
    if text.startswith(os.environ.get("POISON", "Poison")):
        os.kill(os.getpid(), signal.SIGKILL)
    if text.startswith("Glutton"):
        bytearray(2**30)
    if text.startswith("Bug"):
        raise KeyError("oops")


@regesta.step
def hazard(value: str) -> str:
    meet(value, "mapping")
    return value


class Shouter:
    batch_size = 10

    def __init__(self, table, folder, schema):
        if "pause" in table:
            self.pause = table["pause"]

    def fields(self):
        return [Field("shouts.text", multiple=True, public=True)]

    def model(self, workplace):
        return os.environ.get("SHOUTER", "loud")

    def input_of(self, subject):
        return subject.fields["title"]

    def enrich(self, inputs, workplace):
        began = time.time()
        for each in inputs:
            meet(each, "shouts")
        if "STAGE" in os.environ:
            with Path(os.environ["STAGE"], "calls").open("a") as calls:
                print(began, time.time(), len(inputs), file=calls)
        return [
            Failed("too quiet") if it == "psst" else Made({"shouts": [{"text": it.upper()}]})
            for it in inputs
        ]
"""
_PLUGIN = {
    "shouter-1.dist-info/METADATA": "Name: shouter\nVersion: 1\n",
    "shouter-1.dist-info/entry_points.txt": "[regesta.enrichers]\nshouts = hazards:Shouter\n",
}
_SHORT_WAITS = {
    "_SECONDS_BETWEEN_POLLS": 0.2,
    "_QUIET_AT_FIRST": 0,
    "_SECONDS_BETWEEN_BEATS": 0.2,
    "_SECONDS_BETWEEN_POOL_CHECKS": 0.05,
    "_SECONDS_OF_BACKOFF": 0.2,
}


class Cluster(Library):
    """Its project file names no server, so it also runs locally."""

    def __init__(self, folder, store, broker):
        super().__init__(folder)
        self.store, self.broker = store, broker
        self.processes = []
        self._numbers = count()
        for name, text in {"hazards.py": _HAZARDS, **_PLUGIN}.items():
            self.write(name, text)
        self.map_with(MAPPING)
        self.settings["schema"] = {"fields": {"title": {"role": "title", "public": True}}}
        self.settings["sinks"] = {"out": {"file": "out.jsonl"}}

    def start(self, *arguments, constants=None, **variables):
        self.save()
        own = {"REGESTA_STORE": self.store, "REGESTA_BROKER": self.broker.url}
        environment, constants = os.environ | own | variables, _SHORT_WAITS | (constants or {})
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        self.processes.append(Forked(arguments, self.folder, environment, log, constants))
        return self.processes[-1]

    def workers(self, number, *arguments, hazards="mapping", **options):
        options |= {"HAZARDS": hazards, "STAGE": str(self.folder)}
        started = [self.start("worker", "-j", "1", *arguments, **options) for _ in range(number)]
        return [worker.await_saying("takes from") for worker in started]

    def finish(self, *arguments, status=0, **variables):
        """The output of a command."""
        process = self.start(*arguments, **variables)
        assert process.status() == status, process.output
        return process.output

    def await_arrival(self, number=1):
        """The worker that was the `number`th to come to a gate."""
        until(lambda: len(self.noted("arrivals")) >= number)
        pid = int(self.noted("arrivals")[number - 1])
        return next(it for it in self.processes if it.pid == pid)

    def open_gate(self):
        self.write("open", "")

    def close_gate(self):
        self.remove("open")
        self.remove("arrivals")

    def noted(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def batches(self, columns="id"):
        with psycopg.connect(self.store) as connection:
            return connection.execute(f"SELECT {columns} FROM cluster_batches").fetchall()

    def queue(self, kind="mapping"):
        from regesta.store.cluster_batches import Inbox

        inbox = Inbox(self.store, "test")
        name = f"regesta.{inbox.identity()}.{kind}"
        inbox.close()
        return name

    def queued(self, kind="mapping"):
        with self.broker.channel() as channel:
            return channel.queue_declare(self.queue(kind), passive=True).message_count

    def stored(self):
        """The project as commands on the cluster's store see it."""
        return replace(self.project, store=self.store)

    def close(self):
        for process in self.processes:
            process.kill()
