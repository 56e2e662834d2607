"""A Celery worker for one project: a main process that talks to the broker, and its children."""

import logging
import os
import signal
import socket
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import sleep
from typing import Any

from amqp.exceptions import AMQPError
from billiard.exceptions import TimeLimitExceeded, WorkerLostError
from celery import bootsteps, signals
from celery.exceptions import Reject, SecurityWarning
from celery.worker.consumer import Consumer, Tasks
from celery.worker.request import Request

from regesta.errors import ConfigError, UnreachableError, suggest
from regesta.pipeline.cluster.broker import TASK, QueueClient, celery_app, queue_for
from regesta.pipeline.cluster.handler import TaskHandler
from regesta.pipeline.cluster.settings import LONGEST_BATCH, MAPPING, ClusterSettings
from regesta.processes.pool import available_cores
from regesta.project.project import Project
from regesta.store.cluster_batches import BatchStatus, Inbox
from regesta.store.database import StoreError

_log = logging.getLogger("regesta.cluster")

_SECONDS_BETWEEN_BEATS = 5
_SECONDS_BETWEEN_POOL_CHECKS = 0.5  # left to itself, the pool reports a death 5 s late
_SECONDS_OF_BACKOFF = 1  # after a batch that it cannot do, so that other workers get their turn
_SETTINGS = {
    "task_acks_late": True,
    "task_reject_on_worker_lost": True,
    "worker_prefetch_multiplier": 1,
    "worker_lost_wait": 0.1,
    "worker_proc_alive_timeout": 60,
    "worker_enable_remote_control": False,  # whoever reaches the broker could steer the worker
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "broker_heartbeat": 30,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_channel_error_retry": True,
}


def serve_queues(
    project: Project,
    settings: ClusterSettings,
    kinds: Collection[str] = (),
    jobs: int | None = None,
    heartbeat: Path | None = None,
) -> int:
    """Work until SIGTERM, and give the exit status."""
    kinds, jobs = _checked_kinds(project, kinds), jobs or available_cores()
    name = f"{socket.gethostname()}:{os.getpid()}"
    handler = TaskHandler(project, name, cores=max(1, available_cores() // jobs))
    if MAPPING in kinds:
        handler.load_mappings()
    queues = _queues(settings, name, kinds)
    app = celery_app(settings, queues)
    app.conf.update(_SETTINGS, task_time_limit=LONGEST_BATCH, worker_consumer=_Consumer)
    _add_task(app, handler)
    listening = f"{', '.join(queue.name for queue in queues)} at {settings.place}"
    app.steps["consumer"].add(_timer_step(f"the worker {name} takes from {listening}", heartbeat))
    _configure_logging()
    worker = app.Worker(concurrency=jobs, quiet=True, redirect_stdouts=False)
    worker.start()
    return worker.exitcode or 0


def _checked_kinds(project: Project, kinds: Collection[str]) -> list[str]:
    known = [MAPPING, *project.enrichers]
    for kind in kinds:
        if kind not in known:
            raise ConfigError(f'the project has no queue "{kind}".{suggest(kind, known)}')
    return [kind for kind in known if kind in kinds or not kinds]


def _queues(settings: ClusterSettings, worker: str, kinds: Collection[str]) -> list[Any]:
    """Define the queues and try the broker, so that a wrong login ends the worker at once.

    For a broker that is down, Celery waits.
    """
    with closing(Inbox(settings.store, worker)) as inbox:
        project = settings.name or inbox.identity()
    queues = [queue_for(project, kind) for kind in kinds]
    with closing(QueueClient(settings, queues[0])) as queue_client, suppress(UnreachableError):
        queue_client.counts()
    return queues


class _Consumer(Consumer):  # type: ignore[misc]
    """A consumer without gossip, events or the 28 queues that Celery has for delayed tasks."""

    class Blueprint(Consumer.Blueprint):  # type: ignore[misc]
        default_steps = (
            "celery.worker.consumer.connection:Connection",
            "celery.worker.consumer.tasks:Tasks",
            "celery.worker.consumer.consumer:Evloop",
        )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        without = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        super().__init__(*arguments, **options | without)


def _add_task(app: Any, handler: TaskHandler) -> None:
    class CrashReportingRequest(Request):  # type: ignore[misc]
        """Reports a child's crash from the main process, so not if the whole worker is killed."""

        def on_failure(self, failure: Any, **options: Any) -> Any:
            error = getattr(failure.exception, "exc", failure.exception)
            if isinstance(error, WorkerLostError | TimeLimitExceeded | SystemExit):
                self._report(_crash_detail(error))
                options["return_ok"] = True  # the pool has logged it, and needs no traceback
            return super().on_failure(failure, **options)

        def _report(self, detail: str) -> None:
            with suppress(StoreError):  # the coordinator then takes it for an interruption
                handler.report_crash(self.args[0], detail)

    def work_on(batch: int, version: str) -> None:
        try:
            with _ignoring_sigterm():
                outcome = handler.handle(batch, version)
        except StoreError as error:
            _log.warning("%s", error)
            sleep(_SECONDS_OF_BACKOFF)
            raise Reject(requeue=True) from None
        if outcome is BatchStatus.REFUSED:
            sleep(_SECONDS_OF_BACKOFF)

    app.task(work_on, name=TASK, Request=CrashReportingRequest, shared=False)


def _crash_detail(error: BaseException) -> str:
    if isinstance(error, TimeLimitExceeded):
        return f"it took over {LONGEST_BATCH / 60:g} minutes"
    if isinstance(error, SystemExit):
        return f"its process ended with exitcode {error.code}"
    status = str(error).removeprefix("Worker exited prematurely: ").partition(" Job")[0]
    return f"its process ended with {status.rstrip('.')}"


@contextmanager
def _ignoring_sigterm() -> Iterator[None]:
    """Ignore a SIGTERM that is sent to every process. The main one ends this in good order."""
    earlier = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _timer_step(greeting: str, heartbeat: Path | None) -> type:
    class TimerStep(bootsteps.StartStopStep):  # type: ignore[misc]
        """Checks the pool and touches the heartbeat file, while connected to the broker."""

        requires = (Tasks,)
        _timers: tuple[Any, ...] = ()

        def start(self, consumer: Any) -> None:
            every = consumer.timer.call_repeatedly
            self._timers = (every(_SECONDS_BETWEEN_POOL_CHECKS, consumer.pool.maintain_pool),)
            if heartbeat:
                heartbeat.touch()
                self._timers += (every(_SECONDS_BETWEEN_BEATS, heartbeat.touch),)
            _log.info("%s", greeting)

        def stop(self, consumer: Any) -> None:
            for timer in self._timers:
                timer.cancel()

    if heartbeat:
        heartbeat.touch()  # a wrong path shows now
        heartbeat.unlink()
    return TimerStep


def _configure_logging() -> None:
    """Keep Celery's log to what an operator can act on."""
    signals.setup_logging.connect(_leave_logging_alone)
    for handler in logging.root.handlers:
        handler.addFilter(_without_needless_traceback)
    # These two warnings name options that regesta lacks, and Celery turns the second back on.
    warnings.simplefilter("ignore", SecurityWarning)
    logging.getLogger("py.warnings").addFilter(lambda it: "CPendingDep" not in it.getMessage())


def _leave_logging_alone(**_: object) -> None:
    """Do nothing. Celery sets up logging itself unless something listens to its signal."""


def _without_needless_traceback(record: logging.LogRecord) -> bool:
    """Drop the traceback of a requeued batch or a lost connection, which are both routine."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, Reject | AMQPError | ConnectionError):
        record.exc_info = None
    return True
