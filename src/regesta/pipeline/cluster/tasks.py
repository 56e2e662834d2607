"""A batch until it has its answer, and how one that kills workers is narrowed down."""

from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from regesta.errors import RegestaError
from regesta.store.transaction import storable

Task = TypeVar("Task")
Answer = TypeVar("Answer")

KILLS_ITS_WORKER = "it kills the process that works on it"

_PARTS = 32  # so a thousand records are narrowed down in two steps
_CRASHES_TO_REJECT = 3
_LOSSES_TO_STOP = 8


class TaskKind(Protocol[Task, Answer]):
    """A kind of work, as the coordinator sees it. A task is a run of items."""

    def pack(self, task: Task) -> bytes: ...

    def unpack(self, answer: bytes) -> Answer: ...

    def size(self, task: Task) -> int: ...

    def cut(self, task: Task, part: slice) -> Task: ...

    def join(self, answers: Sequence[Answer]) -> Answer: ...

    def name(self, task: Task) -> str:
        """Of its only item."""

    def reject(self, task: Task, detail: str) -> Answer:
        """The answer for its only item, which kills its worker."""


class PendingTask(Generic[Task, Answer]):
    """After a crash or a mishap, it gives the orders that are to be sent next."""

    def __init__(self, work: TaskKind[Task, Answer], task: Task) -> None:
        self._work, self.task = work, task
        self.answer: Answer | None = None if work.size(task) else work.join([])
        self._parts: list[PendingTask[Task, Answer]] = []
        self._crashes = self._mishaps = 0

    def is_answered(self) -> bool:
        if self.answer is None and self._parts and all(it.is_answered() for it in self._parts):
            answers = [it.answer for it in self._parts if it.answer is not None]
            self.answer = self._work.join(answers)
        return self.answer is not None

    def after_crash(self, detail: str) -> "list[PendingTask[Task, Answer]]":
        """A sound worker saw its process die of this task."""
        if self._work.size(self.task) > 1:
            return self._split()
        self._crashes += 1
        if self._crashes < _CRASHES_TO_REJECT:
            return [self]
        self.answer = self._work.reject(self.task, detail)
        return []

    def after_mishap(self, detail: str) -> "list[PendingTask[Task, Answer]]":
        """A worker was lost, and the task may have nothing to do with it: it is never blamed."""
        self._mishaps += 1
        if self._work.size(self.task) > 1:
            return self._split() if self._mishaps > 1 else [self]
        if self._mishaps < _LOSSES_TO_STOP:
            return [self]
        raise RegestaError(
            f"{self._mishaps} times in a row, a worker was lost while it had only"
            f" {self._work.name(self.task)} ({detail}). The workers may be at fault, so nothing"
            " is rejected. See their logs, and give them more memory if they ran out of it."
        )

    def _split(self) -> "list[PendingTask[Task, Answer]]":
        size = self._work.size(self.task)
        step = -(-size // _PARTS)
        tasks = (self._work.cut(self.task, slice(at, at + step)) for at in range(0, size, step))
        self._parts = [PendingTask(self._work, task) for task in tasks]
        return self._parts


Value = TypeVar("Value")


def encode(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except UnicodeEncodeError:  # the stray bytes of a file's name, which the store escapes too
        return msgspec.msgpack.encode(_escaped(msgspec.to_builtins(value, builtin_types=[bytes])))


def decode(encoded: bytes, kind: type[Value]) -> Value:
    return msgspec.msgpack.decode(encoded, type=kind)


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(each) for each in value]
    return storable(value) if isinstance(value, str) and "\0" not in value else value
