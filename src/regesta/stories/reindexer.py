"""The reindexer, which brings a curator's decision into the index before the next run."""

import logging
from dataclasses import replace
from functools import partial
from threading import Event, Lock, Thread

from regesta.errors import RegestaError
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.operator_search import index_of
from regesta.store.sinks import sink_position

_WAIT_SECONDS = 5  # how long a request waits for the index
_RETRY_SECONDS = 5

_log = logging.getLogger(__name__)


class Reindexer:
    """Sends the store's latest changes to the index, in a background thread.

    While a run has the project locked, it tries again every few seconds.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._closing = Event()
        self._lock = Lock()
        self._thread: Thread | None = None
        self._waiting: list[Event] = []

    def catch_up(self) -> None:
        """Start an update of the index. Return after its first try, or after a few seconds."""
        tried = Event()
        with self._lock:
            self._waiting.append(tried)
            if self._thread is None:
                self._thread = Thread(target=self._work, name="reindexer", daemon=True)
                self._thread.start()
        tried.wait(_WAIT_SECONDS)

    def close(self) -> None:
        self._closing.set()
        if thread := self._thread:
            thread.join(_WAIT_SECONDS)

    def _work(self) -> None:
        while not self._closing.is_set():
            with self._lock:
                waiting, self._waiting = self._waiting, []
            is_done = self._try()
            for tried in waiting:
                tried.set()
            with self._lock:
                if is_done and not self._waiting:
                    self._thread = None
                    return
            self._closing.wait(0 if is_done else _RETRY_SECONDS)

    def _try(self) -> bool:
        """Try once, and return False if another try is due. A failure is left to the next run."""
        try:
            return self._update_index()
        except Exception as error:
            trace = not isinstance(error, RegestaError)
            _log.error("a decision is not searchable yet: %s", error, exc_info=trace)
            return True

    def _update_index(self) -> bool:
        from regesta.pipeline.sync import catch_up

        file = self._project.file  # it may have been edited, and run, since the server started
        project = load_project(file, for_reading=True) if file else self._project
        name, _ = index_of(project, None)
        with project.open_store() as store:
            report = catch_up(replace(project, sinks=[project.sink(name)]), store).get(name)
            if report and report.failure:
                raise RegestaError(report.failure.message)
            with store.reading() as transaction:
                position = sink_position(transaction, partial(project.is_place_of, name))
        return bool(report) or position is None or position.cursor == position.last_change
