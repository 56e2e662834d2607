"""The coordinator's side: batches go out, and their answers come back in order.

The store says which batches are open, and the broker only tells workers of them. So a message
that is lost can be sent again, and one that comes twice or late finds nothing to do.
"""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any, Generic, TypeVar

from regesta.errors import ConfigError, RegestaError, UnreachableError
from regesta.pipeline.cluster import tasks
from regesta.pipeline.cluster.broker import QueueClient, queue_for
from regesta.pipeline.cluster.settings import LONGEST_BATCH, MAPPING, ClusterSettings
from regesta.pipeline.cluster.tasks import Answer, PendingTask, Task, TaskKind
from regesta.store.cluster_batches import BatchReply, BatchStatus, Outbox

_log = logging.getLogger("regesta.cluster")

# In seconds.
_QUIET_AT_FIRST = 2
_BETWEEN_REMINDERS = 60
_FOR_AN_UPDATED_WORKER = 60
_REFUSAL_COUNTS_FOR = 15  # a worker that has not refused again since then has gone


class _StallMonitor:
    def __init__(self, kind: str, patience: float) -> None:
        self._kind, self._patience = kind, patience
        self._said: dict[str, float] = {}
        self._refusals: dict[str, tuple[float, str]] = {}  # the latest, by worker
        self._stalled_at = self._reached_at = monotonic()

    def begin_anew(self) -> None:
        self._stalled_at = self._reached_at = monotonic()

    def refused(self, worker: str, cause: str) -> None:
        self._refusals[worker] = monotonic(), cause
        self.say(f"the worker {worker} refuses the work, as {cause}.")

    def without_broker(self, error: UnreachableError) -> None:
        if monotonic() - self._reached_at > self._patience:
            raise UnreachableError(f"{error}.")
        self.say(f"waiting, as {error}.")
        self._stalled_at = monotonic()

    def with_broker(self, workers: int, at_work: set[str]) -> None:
        now = self._reached_at = monotonic()
        if at_work - self._refusals.keys():
            self._stalled_at = now
        idle = now - self._stalled_at
        causes = [cause for at, cause in self._refusals.values() if now - at < _REFUSAL_COUNTS_FOR]
        if len(causes) >= workers > 0 and idle > min(self._patience, _FOR_AN_UPDATED_WORKER):
            raise RegestaError(
                f"every worker refuses the work, as {causes[-1]}."
                " Give them the same release and the same files as this run."
            )
        cure = f"Start one: regesta worker --queue {self._kind}"
        if self._kind != MAPPING and idle > self._patience:
            raise RegestaError(f"no worker took the work within {self._patience:g} s. {cure}")
        if not workers and idle > _QUIET_AT_FIRST:
            self.say(f'waiting for a worker on the queue "{self._kind}". {cure}')
        elif workers and idle > _BETWEEN_REMINDERS:
            self.say(
                f'waiting for the workers on the queue "{self._kind}", which take nothing.'
                " They are busy with another queue, or their logs say why."
            )

    def accepted(self, worker: str) -> None:
        self._refusals.pop(worker, None)
        self.begin_anew()

    def say(self, message: str) -> None:
        if message not in self._said or monotonic() - self._said[message] > _BETWEEN_REMINDERS:
            self._said[message] = monotonic()
            _log.warning("%s", message)


# MERGED The coordinator's side: batches go out, and their answers come back in order.
# MERGED
# MERGED The store says which batches are open, and the broker only tells workers of them. So a message
# MERGED that is lost can be sent again, and one that comes twice or late finds nothing to do.
Tag = TypeVar("Tag")

_SECONDS_BETWEEN_POLLS = 1
_POLLS_UNTIL_LOST = 3
_CRASHES_BEFORE_A_SUCCESS = 8  # enough for a delivery of two records, both deadly


@dataclass
class _SentBatch:
    order: PendingTask[Any, Any]
    is_announced: bool = False
    missed: int = 0  # looks in a row that found it neither in the queue nor with a worker
    taken_at: float | None = None


@contextmanager
def open_dispatcher(settings: ClusterSettings, kind: str) -> Iterator["Dispatcher[Any, Any]"]:
    with closing(Outbox(settings.store)) as outbox:
        queue = queue_for(settings.name or outbox.identity(), kind)
        with closing(QueueClient(settings, queue)) as sender:
            dispatcher = Dispatcher[Any, Any](settings, kind, outbox, sender)
            try:
                yield dispatcher
            finally:
                dispatcher._withdraw()


class Dispatcher(Generic[Task, Answer]):
    """Serves one queue. It turns to the broker only when there is something to send."""

    def __init__(
        self, settings: ClusterSettings, kind: str, outbox: Outbox, sender: QueueClient
    ) -> None:
        self._kind, self._outbox, self._sender = kind, outbox, sender
        self._waiting = _StallMonitor(kind, settings.wait)
        self._unsent: deque[PendingTask[Task, Answer]] = deque()
        self._flights: dict[int, _SentBatch] = {}
        self._proven: set[str] = set()  # the workers that have done a batch
        self._crashes = 0
        self._may_hold_leftovers = True  # of the queue
        self._is_broker_away = False
        self._looked_at = monotonic()

    def map(
        self, work: TaskKind[Task, Answer], tasks: Iterable[tuple[Tag, Task]], at_once: int
    ) -> Iterator[tuple[Tag, Answer]]:
        """The answer to each task, in order. The tags stay in this process."""
        window: deque[tuple[Tag, PendingTask[Task, Answer]]] = deque()
        try:
            for tag, task in tasks:
                window.append((tag, order := PendingTask(work, task)))
                if not order.is_answered():
                    self._unsent.append(order)
                    self._send(work, at_once)
                while window and (len(window) >= at_once or window[0][1].is_answered()):
                    yield self._finish(work, at_once, *window.popleft())
            while window:
                yield self._finish(work, at_once, *window.popleft())
        finally:
            self._withdraw()

    def _finish(
        self, work: TaskKind[Task, Answer], at_once: int, tag: Tag, order: PendingTask[Task, Answer]
    ) -> tuple[Tag, Answer]:
        self._waiting.begin_anew()
        while not order.is_answered():
            for reply in self._outbox.collect(self._flights, _SECONDS_BETWEEN_POLLS):
                self._settle(work, reply)
            if monotonic() - self._looked_at >= _SECONDS_BETWEEN_POLLS:
                self._look()
            self._send(work, at_once)
        assert order.answer is not None
        return tag, order.answer

    def _send(self, work: TaskKind[Task, Answer], at_once: int) -> None:
        while self._unsent and len(self._flights) < at_once:
            order = self._unsent.popleft()
            self._flights[self._outbox.post(self._kind, work.pack(order.task))] = _SentBatch(order)
        if not self._is_broker_away:
            with self._bearing_outage():
                self._announce()

    def _announce(self) -> None:
        if self._may_hold_leftovers:
            self._sender.purge()
            self._may_hold_leftovers = False
        for batch, flight in self._flights.items():
            if not flight.is_announced:
                self._sender.send(batch)
                flight.is_announced = True

    def _settle(self, work: TaskKind[Task, Answer], reply: BatchReply) -> None:
        order = self._flights.pop(reply.batch).order
        match reply.outcome:
            case BatchStatus.DONE:
                order.answer = work.unpack(reply.answer)
                self._proven.add(reply.worker)
                self._waiting.accepted(reply.worker)
            case BatchStatus.FAILED:
                message, status = tasks.decode(reply.answer, tuple[str, int])
                kind = ConfigError if status == ConfigError.exit_status else RegestaError
                raise kind(f"on the worker {reply.worker}: {message}")
            case BatchStatus.REFUSED:
                self._waiting.refused(reply.worker, reply.answer.decode())
                self._unsent.appendleft(order)
            case _:
                self._unsent.extendleft(reversed(self._after_loss(order, reply)))

    def _after_loss(
        self, order: PendingTask[Task, Answer], reply: BatchReply
    ) -> list[PendingTask[Task, Answer]]:
        detail = reply.answer.decode() or "it went away"
        self._waiting.say(f"a batch is sent again, as the worker {reply.worker} lost it: {detail}.")
        self._waiting.begin_anew()
        if reply.outcome is BatchStatus.CRASHED and self._is_sound(reply.worker):
            self._crashes += 1
            return order.after_crash(detail)
        return order.after_mishap(f"{reply.worker}: {detail}")

    def _is_sound(self, worker: str) -> bool:
        """A broken worker dies of any input. But a deadly record may be all that a night brings."""
        if self._proven or self._kind != MAPPING:
            return worker in self._proven
        return self._crashes < _CRASHES_BEFORE_A_SUCCESS

    def _look(self) -> None:
        in_hand = self._outbox.in_hand(self._flights)
        self._take_back_overdue(in_hand)
        with self._bearing_outage():
            census = self._sender.census()
            self._is_broker_away = False
            for batch, flight in self._flights.items():
                flight.missed = 0 if census.messages or batch in in_hand else flight.missed + 1
                if flight.missed == _POLLS_UNTIL_LOST:
                    flight.is_announced, flight.missed = False, 0
            self._waiting.with_broker(census.workers, set(in_hand.values()))
        self._looked_at = monotonic()

    def _take_back_overdue(self, in_hand: dict[int, str]) -> None:
        """A worker ends a batch that takes too long, unless the worker itself is frozen."""
        for batch, worker in in_hand.items():
            flight = self._flights[batch]
            flight.taken_at = flight.taken_at or monotonic()
            if monotonic() - flight.taken_at > LONGEST_BATCH * 1.2:
                self._outbox.withdraw([batch])
                del self._flights[batch]
                frozen = BatchReply(batch, worker, BatchStatus.INTERRUPTED, b"it does not answer")
                self._unsent.extendleft(reversed(self._after_loss(flight.order, frozen)))

    @contextmanager
    def _bearing_outage(self) -> Iterator[None]:
        try:
            yield
        except UnreachableError as error:
            if self._is_broker_away:  # the first failure may be that of an idle connection
                self._waiting.without_broker(error)
            self._is_broker_away = True

    def _withdraw(self) -> None:
        """So that no worker is started, or kept busy, for answers that nobody wants."""
        batches = list(self._flights)
        self._flights.clear()
        self._unsent.clear()
        if batches:
            with suppress(RegestaError):  # then the next run clears them away
                self._outbox.withdraw(batches)
                if not self._is_broker_away:
                    self._sender.purge()
