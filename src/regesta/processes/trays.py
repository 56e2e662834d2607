"""Memory that a process shares with its forks. Through a pipe, a batch costs several times more."""

import mmap
import pickle
from typing import Any

from msgspec import Struct

_TRAY_BYTES = 8 * 2**20  # only the part that is used takes up memory


class Parcel(Struct):
    """What goes through the pipe: where a value lies, or else the value itself."""

    tray: int | None
    size: int = 0
    value: Any = None


class Trays:
    """Each carries one task to a worker, and the answer back."""

    def __init__(self, count: int) -> None:
        self._trays = [mmap.mmap(-1, _TRAY_BYTES) for _ in range(count)]
        self._free = list(range(count))

    def borrow(self) -> int | None:
        return self._free.pop() if self._free else None

    def give_back(self, tray: int | None) -> None:
        if tray is not None:
            self._free.append(tray)

    def pack(self, value: Any, tray: int | None) -> Parcel:
        if tray is None:
            return Parcel(tray, value=value)
        memory = self._trays[tray]
        memory.seek(0)
        try:
            pickle.dump(value, memory, pickle.HIGHEST_PROTOCOL)
        except ValueError:  # it is too large
            return Parcel(tray, value=value)
        return Parcel(tray, memory.tell())

    def unpack(self, parcel: Parcel) -> Any:
        if parcel.tray is None or not parcel.size:
            return parcel.value
        return pickle.loads(memoryview(self._trays[parcel.tray])[: parcel.size])
