"""One import at a time, in the background, and the messages that tell how it stands."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from threading import Lock, Thread

from regesta.compat.dih.core import SINK
from regesta.compat.dih.handler import DataImport
from regesta.compat.dih.request import DELTA, Aborted, Progress, first
from regesta.errors import RegestaError
from regesta.mapping.protocol import Params
from regesta.pipeline.run_report import RunReport

OnEnd = Callable[[RunReport | Exception], None]


class Import(Thread):
    def __init__(self, handler: DataImport, params: Params, on_end: OnEnd) -> None:
        super().__init__(daemon=True)  # a run survives being ended at any moment
        self._handler, self._params, self._on_end = handler, params, on_end
        self._is_delta = first(params, "command") == DELTA
        self._began, self._start_time = time.monotonic(), _now()
        self._ending: dict[str, str] | None = None
        self.progress = Progress()

    @property
    def is_busy(self) -> bool:
        return self._ending is None

    def run(self) -> None:
        ending = self._failed()
        try:
            # Worker processes are forked, which is not safe beside a server's threads.
            report = self._handler.run(self._params, jobs=1, progress=self.progress)
            ending = self._finished(report)
            self._on_end(report)
        except (RegestaError, OSError) as error:
            ending = self._failed()
            self._on_end(error)
        finally:
            self._ending = ending | {"Time taken": self._elapsed()}

    def messages(self) -> dict[str, str]:
        progress, ending = self.progress, self._ending
        messages = {} if ending else {"Time Elapsed": self._elapsed()}
        messages |= {
            "Total Requests made to DataSource": str(progress.queries),
            "Total Rows Fetched": str(progress.rows),
            "Total Documents Processed": str(progress.documents),
            "Total Documents Skipped": "0",
            "Delta Dump started" if self._is_delta else "Full Dump Started": self._start_time,
        }
        if self._is_delta:
            messages["Total Changed Documents"] = str(progress.changed_keys)
        return messages | (ending or {})

    def _finished(self, report: RunReport) -> dict[str, str]:
        if any(failure.message == str(Aborted()) for failure in report.failures):
            return {"Aborted": _now()}
        if report.failures:
            return self._failed()
        records, sink = report.records, report.sinks[SINK]
        done = records.written + records.unchanged
        ending = {
            "Total Documents Processed": str(done),
            "Total Documents Skipped": str(records.skipped),
            "": f"Indexing completed. Added/Updated: {done} documents."
            f" Deleted {sink.deleted} documents.",
            "Committed": _now(),
        }
        if records.rejected:
            ending["Total Documents Failed"] = str(records.rejected)
        if report.holds:
            ending["Held"] = "; ".join(map(str, report.holds))
        return ending

    def _failed(self) -> dict[str, str]:
        return {"Delta Import Failed" if self._is_delta else "Full Import failed": _now()}

    def _elapsed(self) -> str:
        seconds, milliseconds = divmod(int((time.monotonic() - self._began) * 1000), 1000)
        return f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{milliseconds}"


class Imports:
    def __init__(self, handler: DataImport, on_end: OnEnd) -> None:
        self._handler, self._on_end = handler, on_end
        self._lock = Lock()
        self.latest: Import | None = None

    def start(self, params: Params) -> Import | None:
        """None if another is still running."""
        with self._lock:
            if self.latest and self.latest.is_busy:
                return None
            started = self.latest = Import(self._handler, params, self._on_end)
        started.start()
        return started

    def abort(self) -> None:
        if self.latest:
            self.latest.progress.must_stop = True


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
