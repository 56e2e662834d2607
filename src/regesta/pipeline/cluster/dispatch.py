"""The coordinator's side of a cluster: it sends batches out, and yields their answers in order.

The store says which batches are open, and the broker only tells workers of them. So a message that
is lost can be sent again, and one that comes twice or late finds nothing to do.
"""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, Generic, TypeVar

from regesta.errors import ConfigError, RegestaError, UnreachableError
from regesta.pipeline.cluster.broker import QueueClient, queue_for
from regesta.pipeline.cluster.settings import LONGEST_BATCH, MAPPING, ClusterSettings
from regesta.pipeline.cluster.tasks import Answer, PendingTask, Task, TaskKind, decode
from regesta.store.cluster_batches import BatchReply, BatchStatus, Outbox

_log = logging.getLogger("regesta.cluster")

# In seconds.
_QUIET_AT_FIRST = 2
_BETWEEN_REMINDERS = 60
_FOR_AN_UPDATED_WORKER = 60
_REFUSAL_COUNTS_FOR = 15  # a worker that has not refused again since then has gone

Tag = TypeVar("Tag")

_SECONDS_BETWEEN_POLLS = 1
_POLLS_UNTIL_LOST = 3
_CRASHES_BEFORE_A_SUCCESS = 8  # enough to reject both records of a delivery of two


@dataclass
class _SentBatch:
    """A task that is posted in the store, and has no answer yet."""

    pending: PendingTask[Any, Any]
    is_announced: bool = False
    missed: int = 0  # polls in a row that found it neither in the queue nor with a worker
    taken_at: float | None = None


@contextmanager
def open_dispatcher(settings: ClusterSettings, kind: str) -> Iterator["Dispatcher[Any, Any]"]:
    with closing(Outbox(settings.store)) as outbox:
        queue = queue_for(settings.name or outbox.identity(), kind)
        with closing(QueueClient(settings, queue)) as queue_client:
            dispatcher = Dispatcher[Any, Any](settings, kind, outbox, queue_client)
            try:
                yield dispatcher
            finally:
                dispatcher._withdraw()


class Dispatcher(Generic[Task, Answer]):
    """Sends tasks to one queue. It connects to the broker only when there is something to send."""

    def __init__(
        self, settings: ClusterSettings, kind: str, outbox: Outbox, queue_client: QueueClient
    ) -> None:
        self._kind, self._outbox, self._queue_client = kind, outbox, queue_client
        self._monitor = _StallMonitor(kind, settings.wait)
        self._unsent: deque[PendingTask[Task, Answer]] = deque()
        self._sent: dict[int, _SentBatch] = {}
        self._successful: set[str] = set()  # the workers that have done a batch
        self._crashes = 0
        self._may_hold_old_messages = True  # in the queue, from an earlier run
        self._is_broker_down = False
        self._polled_at = monotonic()

    def map(
        self, task_kind: TaskKind[Task, Answer], tasks: Iterable[tuple[Tag, Task]], at_once: int
    ) -> Iterator[tuple[Tag, Answer]]:
        """Yield the answer to each task, in order. The tags stay in this process."""
        window: deque[tuple[Tag, PendingTask[Task, Answer]]] = deque()
        try:
            for tag, task in tasks:
                window.append((tag, pending := PendingTask(task_kind, task)))
                if not pending.is_answered():
                    self._unsent.append(pending)
                    self._send(task_kind, at_once)
                while window and (len(window) >= at_once or window[0][1].is_answered()):
                    yield self._finish(task_kind, at_once, *window.popleft())
            while window:
                yield self._finish(task_kind, at_once, *window.popleft())
        finally:
            self._withdraw()

    def _finish(
        self,
        task_kind: TaskKind[Task, Answer],
        at_once: int,
        tag: Tag,
        pending: PendingTask[Task, Answer],
    ) -> tuple[Tag, Answer]:
        self._monitor.reset()
        while not pending.is_answered():
            for reply in self._outbox.collect(self._sent, _SECONDS_BETWEEN_POLLS):
                self._handle_reply(task_kind, reply)
            if monotonic() - self._polled_at >= _SECONDS_BETWEEN_POLLS:
                self._poll()
            self._send(task_kind, at_once)
        assert pending.answer is not None
        return tag, pending.answer

    def _send(self, task_kind: TaskKind[Task, Answer], at_once: int) -> None:
        while self._unsent and len(self._sent) < at_once:
            pending = self._unsent.popleft()
            self._sent[self._outbox.post(self._kind, task_kind.pack(pending.task))] = _SentBatch(
                pending
            )
        if not self._is_broker_down:
            with self._tolerating_outage():
                self._announce()

    def _announce(self) -> None:
        if self._may_hold_old_messages:
            self._queue_client.purge()
            self._may_hold_old_messages = False
        for batch, sent in self._sent.items():
            if not sent.is_announced:
                self._queue_client.send(batch)
                sent.is_announced = True

    def _handle_reply(self, task_kind: TaskKind[Task, Answer], reply: BatchReply) -> None:
        pending = self._sent.pop(reply.batch).pending
        match reply.outcome:
            case BatchStatus.DONE:
                pending.answer = task_kind.unpack(reply.answer)
                self._successful.add(reply.worker)
                self._monitor.accepted(reply.worker)
            case BatchStatus.FAILED:
                message, status = decode(reply.answer, tuple[str, int])
                kind = ConfigError if status == ConfigError.exit_status else RegestaError
                raise kind(f"on the worker {reply.worker}: {message}")
            case BatchStatus.REFUSED:
                self._monitor.refused(reply.worker, reply.answer.decode())
                self._unsent.appendleft(pending)
            case _:
                self._unsent.extendleft(reversed(self._after_loss(pending, reply)))

    def _after_loss(
        self, pending: PendingTask[Task, Answer], reply: BatchReply
    ) -> list[PendingTask[Task, Answer]]:
        detail = reply.answer.decode() or "it went away"
        self._monitor.warn(
            f"a batch is sent again, as the worker {reply.worker} lost it: {detail}."
        )
        self._monitor.reset()
        if reply.outcome is BatchStatus.CRASHED and self._is_trusted(reply.worker):
            self._crashes += 1
            return pending.after_crash(detail)
        return pending.after_loss(f"{reply.worker}: {detail}")

    def _is_trusted(self, worker: str) -> bool:
        """Whether a crash on this worker counts against the task.

        A broken worker dies of any input, so it must have finished a batch first. But a record that
        crashes may be all that a run has to map, so until any worker succeeds a few crashes count.
        """
        if self._successful or self._kind != MAPPING:
            return worker in self._successful
        return self._crashes < _CRASHES_BEFORE_A_SUCCESS

    def _poll(self) -> None:
        """Look for overdue batches and lost messages, and tell the monitor what the queue holds."""
        in_hand = self._outbox.in_hand(self._sent)
        self._take_back_overdue(in_hand)
        with self._tolerating_outage():
            counts = self._queue_client.counts()
            self._is_broker_down = False
            for batch, sent in self._sent.items():
                sent.missed = 0 if counts.messages or batch in in_hand else sent.missed + 1
                if sent.missed == _POLLS_UNTIL_LOST:
                    sent.is_announced, sent.missed = False, 0
            self._monitor.with_broker(counts.workers, set(in_hand.values()))
        self._polled_at = monotonic()

    def _take_back_overdue(self, in_hand: dict[int, str]) -> None:
        """Take batches back from frozen workers. One that responds enforces the limit itself."""
        for batch, worker in in_hand.items():
            sent = self._sent[batch]
            sent.taken_at = sent.taken_at or monotonic()
            if monotonic() - sent.taken_at > LONGEST_BATCH * 1.2:
                self._outbox.withdraw([batch])
                del self._sent[batch]
                frozen = BatchReply(batch, worker, BatchStatus.INTERRUPTED, b"it does not answer")
                self._unsent.extendleft(reversed(self._after_loss(sent.pending, frozen)))

    @contextmanager
    def _tolerating_outage(self) -> Iterator[None]:
        try:
            yield
        except UnreachableError as error:
            if self._is_broker_down:  # the first failure may be that of an idle connection
                self._monitor.without_broker(error)
            self._is_broker_down = True

    def _withdraw(self) -> None:
        """Withdraw the open batches, so that no worker is started or kept busy for nothing."""
        batches = list(self._sent)
        self._sent.clear()
        self._unsent.clear()
        if batches:
            with suppress(RegestaError):  # then the next run clears them away
                self._outbox.withdraw(batches)
                if not self._is_broker_down:
                    self._queue_client.purge()


class _StallMonitor:
    """Logs what a run is waiting for, and raises an error once waiting is of no more use."""

    def __init__(self, kind: str, timeout: float) -> None:
        self._kind, self._timeout = kind, timeout
        self._warned_at: dict[str, float] = {}
        self._refusals: dict[str, tuple[float, str]] = {}  # the latest, by worker
        self._stalled_at = self._reached_at = monotonic()

    def reset(self) -> None:
        self._stalled_at = self._reached_at = monotonic()

    def refused(self, worker: str, cause: str) -> None:
        self._refusals[worker] = monotonic(), cause
        self.warn(f"the worker {worker} refuses the work, as {cause}.")

    def without_broker(self, error: UnreachableError) -> None:
        if monotonic() - self._reached_at > self._timeout:
            raise UnreachableError(f"{error}.")
        self.warn(f"waiting, as {error}.")
        self._stalled_at = monotonic()

    def with_broker(self, workers: int, busy: set[str]) -> None:
        now = self._reached_at = monotonic()
        if busy - self._refusals.keys():
            self._stalled_at = now
        idle = now - self._stalled_at
        causes = [cause for at, cause in self._refusals.values() if now - at < _REFUSAL_COUNTS_FOR]
        if len(causes) >= workers > 0 and idle > min(self._timeout, _FOR_AN_UPDATED_WORKER):
            raise RegestaError(
                f"every worker refuses the work, as {causes[-1]}."
                " Give them the same release and the same files as this run."
            )
        cure = f"Start one: regesta worker --queue {self._kind}"
        if self._kind != MAPPING and idle > self._timeout:
            raise RegestaError(f"no worker took the work within {self._timeout:g} s. {cure}")
        if not workers and idle > _QUIET_AT_FIRST:
            self.warn(f'waiting for a worker on the queue "{self._kind}". {cure}')
        elif workers and idle > _BETWEEN_REMINDERS:
            self.warn(
                f'waiting for the workers on the queue "{self._kind}", which take nothing.'
                " They are busy with another queue, or their logs say why."
            )

    def accepted(self, worker: str) -> None:
        self._refusals.pop(worker, None)
        self.reset()

    def warn(self, message: str) -> None:
        if (
            message not in self._warned_at
            or monotonic() - self._warned_at[message] > _BETWEEN_REMINDERS
        ):
            self._warned_at[message] = monotonic()
            _log.warning("%s", message)
