"""A folder of the files that were last used, which the processes of one machine share."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from filelock import FileLock

_SLACK = 0.1  # the share of the limit that a process adds before it looks at all files again
_ABANDONED_SECONDS = 3600  # no image and no batch takes that long
_DESKS = "desks"


class FileCache:
    """A file is lent as a hard link, so it may be dropped from the cache while it is in use."""

    def __init__(self, folder: Path, megabytes: int) -> None:
        self._folder = folder
        self._limit = megabytes * 10**6
        self._lock = Lock()
        self._room = 0.0  # bytes that may be added until the next look

    @contextmanager
    def desk(self) -> Iterator[Path]:
        """An empty folder on the cache's disk, which goes with all that is in it."""
        (self._folder / _DESKS).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self._folder / _DESKS) as folder:
            yield Path(folder)

    def lend(self, name: str, path: Path, fetch: Callable[[str, Path], bool]) -> None:
        """Put the file at `path`, which is on a desk, if the cache or `fetch` has it."""
        kept = self._folder / name
        if _has_linked(kept, path):
            return
        kept.parent.mkdir(exist_ok=True)
        with FileLock(kept.parent / ".lock"):  # a viewer asks for many tiles of one file at once
            if _has_linked(kept, path) or not fetch(name, path):
                return
            kept.hardlink_to(path)
        self._count(path.stat().st_size)

    def _count(self, size: int) -> None:
        with self._lock:
            self._room -= size
            if self._room < 0:
                self._trim()
                self._room = self._limit * _SLACK

    def _trim(self) -> None:
        total = 0
        for _, size, path in sorted(_stamped(self._folder.glob("??/*.tif")), reverse=True):
            if (total := total + size) > self._limit * (1 - _SLACK):
                path.unlink(missing_ok=True)
        for used, _, path in _stamped(self._folder.glob(f"{_DESKS}/*")):
            if used < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(path, ignore_errors=True)


def _has_linked(kept: Path, path: Path) -> bool:
    try:
        path.hardlink_to(kept)
    except FileNotFoundError:
        return False
    os.utime(path)
    return True


def _stamped(paths: Iterator[Path]) -> Iterator[tuple[float, int, Path]]:
    """With the time of last use and the size. Another process may remove any of them."""
    for path in paths:
        with suppress(FileNotFoundError):
            stat = path.stat()
            yield stat.st_mtime, stat.st_size, path
