"""Runs a project in a process that gets `kill -9` at a chosen moment.

`Killer` keeps one warm process, which forks for each run, so that hundreds of runs cost seconds.
"""

import json
import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path


class Killer:
    def __enter__(self):
        self._server = subprocess.Popen(
            [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        return self

    def __exit__(self, *_):
        self._server.communicate()

    def run(self, file, moment, accept=()):
        """Whether the run came to its `moment`th commit or call of a sink, and died there."""
        print(json.dumps([str(file), moment, list(accept)]), file=self._server.stdin, flush=True)
        ending = int(self._server.stdout.readline())
        assert ending in (0, -signal.SIGKILL), "the run broke down; see its standard error"
        return ending != 0


def _run_until(file, moment, accept):
    import regesta
    from regesta.pipeline import harvest, remap
    from regesta.sources import files
    from regesta.store import records, transaction

    def tick(*_):
        nonlocal moment
        moment -= 1
        if moment == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def ticking(method):
        def call(*arguments):
            tick()
            answer = method(*arguments)
            tick()
            return answer

        return call

    # Small batches, so that a few records take many transactions.
    files._PAGE_PIECES = harvest.TASK_RECORDS = harvest.COMMIT_RECORDS = 3
    remap.TASK_RECORDS = remap.COMMIT_RECORDS = transaction.PAGE_SIZE = records.PAGE_SIZE = 3
    sys.modules["regesta.store.publish"]._PAGES_AT_ONCE = 1
    sqlalchemy = sys.modules["sqlalchemy"]
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", tick)
    project = regesta.load_project(file)
    for each in project.sinks:
        each.sink.write, each.sink.commit = ticking(each.sink.write), ticking(each.sink.commit)
    regesta.run(project, accept, jobs=1)


def _serve():
    sys.path.remove(str(Path(__file__).parent))  # its modules must not hide real ones
    for module in ("regesta.pipeline.run", "regesta.project.loader", "tantivy", "filelock"):
        __import__(module)
    for module in ("sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql", "psycopg"):
        __import__(module)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            try:
                _run_until(*json.loads(line))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
