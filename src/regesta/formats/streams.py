"""Byte streams for reading input: look-ahead, byte counts, and the detection of damage."""

import io
import re
from collections.abc import Callable
from typing import Any, BinaryIO

from regesta.errors import InputError
from regesta.formats import limits

HEAD_BYTES = 64 * 2**10

MIN_NUL_RUN = 16  # fewer may be stray characters, or a part of UTF-32 text
_NULS_IN_VALUE = 64  # fewer may stand for the blanks of a fixed field
_NULS_AFTER_VALUE = 256  # fewer may fill a database column of fixed width
_VALUE_ENDS = b'\t\r\n,;|"<\x1e\x1f'
_NULS = re.compile(rb"\x00*")
_TAPE_BLOCK, _DISK_BLOCK = 2048, 512

ReadInto = Callable[[memoryview], int]


class ExpansionError(InputError):
    """A compressed file unpacks to far more than any real export would."""


class ByteCounter:
    """Counts one input's bytes before and after unpacking, and enforces the limit on the ratio."""

    def __init__(self, origin: str, on_read: Callable[[int], None] | None) -> None:
        self._origin = origin
        self._on_read = on_read
        self.packed = 0
        self._unpacked = 0

    def add_packed(self, count: int) -> None:
        self.packed += count
        if self._on_read and count:
            self._on_read(count)

    def add_unpacked(self, count: int) -> None:
        self._unpacked += count
        if self._unpacked > max(limits.EXPANSION_FLOOR, limits.EXPANSION_RATIO * self.packed):
            raise ExpansionError(
                f"{self._origin}: unpacks to more than {limits.EXPANSION_RATIO} times its size. "
                "If you trust the file, unpack it yourself and name what comes out."
            )


class PeekableStream(io.RawIOBase):
    """A stream whose first bytes can be examined in `head` before it is read.

    An exception among `errors` ends the stream early, and its message is kept as `damage`.
    """

    def __init__(
        self,
        read_into: ReadInto,
        count: Callable[[int], None] | None = None,
        errors: tuple[type[Exception], ...] = (),
    ) -> None:
        self._read_into = read_into
        self._count = count
        self._errors = errors
        self._ended = False
        self.damage = ""
        head, size = bytearray(HEAD_BYTES), 0
        while size < HEAD_BYTES and (more := self._fill(memoryview(head)[size:])):
            size += more
        self.head = self._unread = bytes(head[:size])

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            return self._fill(buffer)
        chunk, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def buffered(self) -> BinaryIO:
        return io.BufferedReader(self, HEAD_BYTES)

    def _fill(self, buffer: memoryview) -> int:
        if self._ended:
            return 0
        try:
            size = self._read_into(buffer)
        except self._errors as error:
            self.damage = str(error) or "the data breaks off"
            size = 0
        self._ended = not size
        if self._count:
            self._count(size)
        return size


class NulDetector(io.RawIOBase):
    """Passes a stream on, and notes in `damage` the first run of NUL bytes that means lost data.

    A crash, a full disk or a broken download leaves such a run in a file of the right size.
    """

    def __init__(self, source: PeekableStream, format: str) -> None:
        self._source, self._format = source, format
        self._offset = 0
        self._start: int | None = None  # of the NULs that end what was read so far
        self._before = b"\n"  # the last byte that was not NUL
        self.damage = ""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._source.readinto(buffer)
        if not self.damage:
            self._scan(bytes(memoryview(buffer)[:size]))
        return size

    def _scan(self, data: bytes) -> None:
        at = 0 if self._start is not None else self._next_run(data, 0)
        while self._start is not None:
            end = _NULS.match(data, at).end()  # type: ignore[union-attr]
            if data and end == len(data):
                break
            self._check_run(self._start, self._offset + end, after=data[end : end + 1])
            at = self._next_run(data, end)
        if self._start is None:
            self._before = data[-1:]
        self._offset += len(data)

    def _next_run(self, data: bytes, at: int) -> int:
        found = data.find(0, at)  # far quicker than the search for several
        if found >= 0 and (found := data.find(bytes(MIN_NUL_RUN), found)) < 0 and data[-1] == 0:
            found = len(data.rstrip(b"\0"))
        self._start = None if found < 0 else self._offset + found
        if found > 0:
            self._before = data[found - 1 : found]
        return found

    def _check_run(self, start: int, end: int, after: bytes) -> None:
        size = end - start
        fills_block = size < _TAPE_BLOCK and start % _DISK_BLOCK and not end % _DISK_BLOCK
        if size < MIN_NUL_RUN or (self._before == b"\x1d" and fills_block):
            return
        is_out_of_place = not after or self._before in b"\r\n\x1d" or "json" in self._format
        limit = _NULS_AFTER_VALUE if after in _VALUE_ENDS else _NULS_IN_VALUE
        if (is_out_of_place or size >= limit) and not self.damage:
            self.damage = f"{size:,} NUL bytes from byte {start}. Export or fetch the file again"
