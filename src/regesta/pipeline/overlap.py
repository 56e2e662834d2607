"""Writing batches to a sink, with the next ones made ready while it takes the last."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from regesta.model.document import Document
from regesta.model.sink import ConcurrentSink, Refusal, Sink

if TYPE_CHECKING:
    from multiprocessing.pool import AsyncResult

_Batch = Sequence[Document]
_Written = Iterator[tuple[_Batch, Sequence[Refusal]]]


def write_all(sink: Sink, batches: Iterable[_Batch]) -> _Written:
    """Each batch with its refusals, in order. No id may be in two batches."""
    rest = iter(batches)
    first = list(islice(rest, 2))
    if len(first) > 1 and isinstance(sink, ConcurrentSink):
        return _overlapped(sink, chain(first, rest))
    return ((batch, sink.write(batch)) for batch in chain(first, rest))


def _overlapped(sink: ConcurrentSink, batches: Iterable[_Batch]) -> _Written:
    from multiprocessing.pool import ThreadPool  # its threads do not keep Ctrl-C waiting

    running: deque[tuple[_Batch, AsyncResult[Sequence[Refusal]]]] = deque()
    with ThreadPool(lanes := sink.concurrency()) as threads:
        try:
            for batch in batches:
                running.append((batch, threads.apply_async(sink.prepare_write(batch))))
                if len(running) > lanes:
                    oldest, refusals = running.popleft()
                    yield oldest, refusals.get()
            yield from ((batch, refusals.get()) for batch, refusals in running)
        except Exception:
            for _, refusals in running:  # none may reach the sink after a later run's
                refusals.wait()
            raise
