"""A cluster's tasks: their encoding, and the search for the item in one that crashes workers.

Tasks and answers travel as plain data, so reading one runs no code.
"""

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

Value = TypeVar("Value")


class TaskKind(Protocol[Task, Answer]):
    """How the coordinator encodes, splits and joins one kind of task, a sequence of items."""

    def pack(self, task: Task) -> bytes: ...

    def unpack(self, answer: bytes) -> Answer: ...

    def size(self, task: Task) -> int: ...

    def cut(self, task: Task, part: slice) -> Task: ...

    def join(self, answers: Sequence[Answer]) -> Answer: ...

    def name(self, task: Task) -> str:
        """Name the task's only item, for a message."""

    def reject(self, task: Task, detail: str) -> Answer:
        """Make the answer that rejects the task's only item, which crashes its worker."""


class PendingTask(Generic[Task, Answer]):
    """A task until it has its answer. If it crashes workers, it is split into smaller ones."""

    def __init__(self, kind: TaskKind[Task, Answer], task: Task) -> None:
        self._kind, self.task = kind, task
        self.answer: Answer | None = None if kind.size(task) else kind.join([])
        self._parts: list[PendingTask[Task, Answer]] = []
        self._crashes = self._losses = 0

    def is_answered(self) -> bool:
        if self.answer is None and self._parts and all(it.is_answered() for it in self._parts):
            answers = [it.answer for it in self._parts if it.answer is not None]
            self.answer = self._kind.join(answers)
        return self.answer is not None

    def after_crash(self, detail: str) -> "list[PendingTask[Task, Answer]]":
        """Return the tasks to send after a trusted worker's process died of this one."""
        if self._kind.size(self.task) > 1:
            return self._split()
        self._crashes += 1
        if self._crashes < _CRASHES_TO_REJECT:
            return [self]
        self.answer = self._kind.reject(self.task, detail)
        return []

    def after_loss(self, detail: str) -> "list[PendingTask[Task, Answer]]":
        """Return the tasks to send after a worker was lost. No item is rejected for that."""
        self._losses += 1
        if self._kind.size(self.task) > 1:
            return self._split() if self._losses > 1 else [self]
        if self._losses < _LOSSES_TO_STOP:
            return [self]
        raise RegestaError(
            f"{self._losses} times in a row, a worker was lost while it had only"
            f" {self._kind.name(self.task)} ({detail}). The workers may be at fault, so nothing"
            " is rejected. See their logs, and give them more memory if they ran out of it."
        )

    def _split(self) -> "list[PendingTask[Task, Answer]]":
        size = self._kind.size(self.task)
        step = -(-size // _PARTS)
        tasks = (self._kind.cut(self.task, slice(at, at + step)) for at in range(0, size, step))
        self._parts = [PendingTask(self._kind, task) for task in tasks]
        return self._parts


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
