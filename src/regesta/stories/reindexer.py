"""Getting a curator's decision into the index at once, and not with the nightly run."""

import logging
from dataclasses import replace
from functools import partial
from threading import Event, Lock, Thread

from regesta.errors import RegestaError
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.search.operator_search import index_of
from regesta.store.sinks import sink_position

_CURATOR_WAITS = 5  # seconds
_RETRY_SECONDS = 5

_log = logging.getLogger(__name__)


class Reindexer:
    """While a run has the project, or the index is away, it keeps trying in the background."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._closing = Event()
        self._lock = Lock()
        self._worker: Thread | None = None
        self._waiting: list[Event] = []

    def catch_up(self) -> None:
        """Returns after the first try, or when that takes long."""
        tried = Event()
        with self._lock:
            self._waiting.append(tried)
            if self._worker is None:
                self._worker = Thread(target=self._work, name="reindexer", daemon=True)
                self._worker.start()
        tried.wait(_CURATOR_WAITS)

    def close(self) -> None:
        self._closing.set()
        if worker := self._worker:
            worker.join(_CURATOR_WAITS)

    def _work(self) -> None:
        while not self._closing.is_set():
            with self._lock:
                served, self._waiting = self._waiting, []
            is_done = self._try()
            for tried in served:
                tried.set()
            with self._lock:
                if is_done and not self._waiting:
                    self._worker = None
                    return
            self._closing.wait(0 if is_done else _RETRY_SECONDS)

    def _try(self) -> bool:
        """False if another try is due. What is broken is left to the next run, which reports it."""
        try:
            return self._pass_changes_on()
        except Exception as error:
            trace = not isinstance(error, RegestaError)
            _log.error("a decision is not searchable yet: %s", error, exc_info=trace)
            return True

    def _pass_changes_on(self) -> bool:
        from regesta.pipeline.sync import catch_up

        file = self._project.file  # it may have been edited, and run, since the server started
        project = load_project(file, for_reading=True) if file else self._project
        name, _ = index_of(project, None)
        with project.open_store() as store:
            report = catch_up(replace(project, sinks=[project.sink(name)]), store).get(name)
            if report and report.failure:
                raise RegestaError(report.failure.message)
            with store.reading() as transaction:
                standing = sink_position(transaction, partial(project.is_place_of, name))
        return bool(report) or standing is None or standing.cursor == standing.last_change
