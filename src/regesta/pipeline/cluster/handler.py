"""The task handler: what one process of a worker does with a batch."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path

import msgspec

from regesta.enrich.protocol import Workplace
from regesta.errors import RegestaError
from regesta.pipeline.batch import MappingJob
from regesta.pipeline.cluster import enrichment, mapping
from regesta.pipeline.cluster.settings import MAPPING
from regesta.pipeline.cluster.tasks import decode, encode
from regesta.pipeline.enrichment.batch import EnricherModel, explaining_failures, workplace_of
from regesta.pipeline.source_run import job_for
from regesta.project.loader import load_project
from regesta.project.project import Project
from regesta.store.cluster_batches import BatchStatus, Inbox
from regesta.store.database import Store, StoreError
from regesta.store.packing import mapping_fingerprint
from regesta.version import VERSION

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = "/sys/fs/cgroup"
_SHARE = 0.4  # of the limit: two processes may take theirs at once

_log = logging.getLogger("regesta.cluster")


class _WorkerMismatch(Exception):
    """This worker would not give the answer that the coordinator expects."""


class TaskHandler:
    """Takes a batch from the store, maps or enriches it, and stores the answer.

    It is made before the worker forks, and each process connects when it first has work. Before it
    refuses a task it reads the project again, so an edit in a shared folder needs no restart.
    """

    def __init__(self, project: Project, worker: str, cores: int) -> None:
        self._project, self._worker, self._cores = project, worker, cores
        self._inbox: Inbox | None = None
        self._jobs: dict[str, MappingJob] = {}
        self._models: dict[str, str] = {}
        self._last_mismatch = ""
        self._workplace = cache(self._open_workplace)
        self._dictionary = lru_cache(maxsize=8)(self._read_dictionary)

    def load_mappings(self) -> None:
        for source in self._project.sources:
            self._fingerprint(source.name)

    def handle(self, batch: int, version: str) -> BatchStatus | None:
        """Work on a batch. Return None if there is nothing to do. A `StoreError` leaves it open."""
        try:
            inbox = self._inbox = self._inbox or self._connect()
            with inbox.taking(batch) as taken:
                if taken is None:
                    return None
                outcome, answer = self._attempt(version, *taken)
                inbox.answer(batch, outcome, answer)
                return outcome
        except StoreError:
            if self._inbox:
                self._inbox.close()
            self._inbox = None
            raise

    def report_crash(self, batch: int, detail: str) -> None:
        """Report a crash from the main process, which must keep no connection for forks to use."""
        with closing(self._connect()) as inbox:
            inbox.answer(batch, BatchStatus.CRASHED, detail.encode())

    def _connect(self) -> Inbox:
        return Inbox(str(self._project.store), self._worker)

    def _attempt(self, version: str, kind: str, task: bytes) -> tuple[BatchStatus, bytes]:
        try:
            return BatchStatus.DONE, self._answer(version, kind, task)
        except _WorkerMismatch as mismatch:
            if (cause := self._without_secrets(mismatch)) != self._last_mismatch:
                _log.warning("this worker refuses work, as %s.", cause)
            self._last_mismatch = cause
            return BatchStatus.REFUSED, cause.encode(errors="backslashreplace")
        except MemoryError:
            return BatchStatus.CRASHED, b"it ran out of memory"
        except StoreError:
            raise
        except RegestaError as error:
            _log.error("%s", message := self._without_secrets(error))
            return BatchStatus.FAILED, encode((message, error.exit_status))
        except Exception as error:
            _log.exception("a batch failed")
            message = f"{type(error).__name__}: {self._without_secrets(error)}"
            return BatchStatus.FAILED, encode((message, RegestaError.exit_status))

    def _without_secrets(self, error: Exception) -> str:
        return self._project.secrets.hide(str(error))

    def _answer(self, version: str, kind: str, task: bytes) -> bytes:
        if version != VERSION:
            raise _WorkerMismatch(f"it has regesta {VERSION}, and the run has {version}")
        try:
            if kind == MAPPING:
                return self._map(mapping.read_task(task))
            return self._enrich(decode(task, enrichment.EnrichmentMessage))
        except msgspec.ValidationError:
            raise _WorkerMismatch("it has another build of regesta") from None

    def _map(self, task: mapping.MappingMessage) -> bytes:
        with _mismatch_on_failure("its mapping"):
            if (own := self._fingerprint(task.source)) != task.fingerprint:
                self._reload()
                own = self._fingerprint(task.source)
        if own is None:
            raise _WorkerMismatch(f'its project has no source "{task.source}"')
        if own != task.fingerprint:
            raise _WorkerMismatch(
                f'its mapping of "{task.source}" differs, or its build of regesta'
            )
        with _memory_capped():
            return mapping.answer_to(task, self._jobs[task.source], self._dictionary)

    def _fingerprint(self, source: str) -> int | None:
        """Return a source's fingerprint. It is not kept: a mapping may be read again from disk."""
        self._jobs = self._jobs or {it.name: job_for(it) for it in self._project.sources}
        job = self._jobs.get(source)
        return mapping_fingerprint(job.load().fingerprint) if job else None

    def _enrich(self, given: enrichment.EnrichmentMessage) -> bytes:
        task = given.task
        with _mismatch_on_failure("its model"):
            if (own := self._model(task)) != task.model:
                self._reload()
                own = self._model(task)
        if own is None:
            raise _WorkerMismatch(f"its project has no [enrich.{task.name}]")
        if own != task.model:
            raise _WorkerMismatch(f'its model is "{own}", and the run has "{task.model}"')
        self._require_copies(given.copies)
        enricher = self._project.enrichers[task.name]
        return enrichment.answer_to(given, self._store, enricher, self._workplace())

    def _require_copies(self, copies: list[str]) -> None:
        """Refuse the task if images are missing. A bucket's listing is cached, so retry once."""
        with _mismatch_on_failure("the images"):
            if not all(map(self._workplace().copies.has, copies)):
                self._workplace.cache_clear()
                if not all(map((own := self._workplace().copies).has, copies)):
                    raise _WorkerMismatch(f"it lacks copies of images in {own.place}")

    def _model(self, task: EnricherModel) -> str | None:
        if task.name not in self._models and task.name in self._project.enrichers:
            with explaining_failures():
                enricher = self._project.enrichers[task.name]
                self._models[task.name] = enricher.model(self._workplace())
        return self._models.get(task.name)

    def _reload(self) -> None:
        assert self._project.file
        with _mismatch_on_failure("its project"):
            project = load_project(self._project.file, for_reading=True)
        if project.store != self._project.store:
            raise _WorkerMismatch("its project has moved to another store since it started")
        self._project, self._jobs, self._models = project, {}, {}
        self._workplace.cache_clear()

    def _open_workplace(self) -> Workplace:
        return workplace_of(self._project, self._store, self._cores)

    @cached_property
    def _store(self) -> Store:
        """The store. Opening may migrate it, so this waits until the versions agree."""
        return self._project.open_store()

    def _read_dictionary(self, number: int) -> bytes:
        with self._store.reading() as transaction:
            return transaction.dictionary(number)


@contextmanager
def _mismatch_on_failure(what: str) -> Iterator[None]:
    """Refuse the task if loading fails. The coordinator could load it, so other workers may."""
    try:
        yield
    except StoreError:
        raise
    except RegestaError as error:
        raise _WorkerMismatch(f"it cannot load {what}: {str(error).rstrip('.')}") from None


@contextmanager
def _memory_capped() -> Iterator[None]:
    """Raise `MemoryError` if a batch takes more than its share of the container's memory.

    If it exhausted the container, Kubernetes would kill every process in it.
    """
    if (limit := _container_limit()) is None:
        yield
        return
    import resource  # Windows has neither it nor a limit

    earlier, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = _data_size() + int(_SHARE * limit)
    if earlier != resource.RLIM_INFINITY:
        cap = min(cap, earlier)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (earlier, hard))


@cache
def _container_limit() -> int | None:
    """Return the memory limit in bytes. Only version 2 of cgroups kills a group as a whole."""
    try:
        group = _OWN_GROUPS.read_text().partition("0::")[2].strip()
        limit = Path(_GROUPS + group, "memory.max").read_text().strip()
    except OSError:
        return None
    return None if limit == "max" else int(limit)


def _data_size() -> int:
    [kilobytes] = re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
