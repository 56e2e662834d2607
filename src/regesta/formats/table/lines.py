"""The lines of a text, with a look ahead."""

from collections import deque
from collections.abc import Sequence
from typing import TextIO

from regesta.formats import limits

_SAMPLE_SIZE = 2**20


class Lines:
    def __init__(self, text: TextIO) -> None:
        self.readline = text.readline
        self.ahead: deque[str] = deque()

    def take(self) -> str:
        """The next line with its ending, or "" at the end. One past the limit comes in parts."""
        return self.ahead.popleft() if self.ahead else self.readline(limits.RECORD_BYTES)

    def put_back(self, lines: Sequence[str]) -> None:
        self.ahead.extendleft(reversed(lines))

    def sample(self, count: int) -> list[str]:
        """The next lines, which stay to be taken."""
        lines: list[str] = []
        size = 0
        while len(lines) < count and size < _SAMPLE_SIZE and (line := self.take()):
            lines.append(line)
            size += len(line)
        self.put_back(lines)
        return lines
