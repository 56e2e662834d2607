"""Atomic writing: a file appears whole or not at all."""

import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EDQUOT, ENOSPC
from pathlib import Path
from typing import BinaryIO

from regesta.errors import ConfigError, OutputError
from regesta.permissions import open_privately

_GZIP_LEVEL = 4  # nearly as small as the default, and much quicker
_GZIP_FRAME = 16 + zlib.MAX_WBITS
_SQLITE = b"SQLite format 3\0"
_DESCRIPTOR = re.compile(r"/dev/stdout|/(?:dev|proc/self)/fd/(\d+)")


class AtomicFile:
    """Writes bytes to `path`, gzipped if it ends in .gz, or to standard output if there is none.

    They go to a hidden temporary file beside it, which `commit` renames. Devices and pipes cannot
    be replaced, and are written directly.
    """

    def __init__(self, path: Path | None, private: bool = False) -> None:
        self._opener = open_privately if private else None
        self.name = str(path) if path else "standard output"
        self._temporary: Path | None = None
        is_gzipped = path and path.suffix.lower() == ".gz"
        self._gzip = zlib.compressobj(_GZIP_LEVEL, wbits=_GZIP_FRAME) if is_gzipped else None
        with self._translating_errors():
            self._file = self._open(path)

    def write(self, data: bytes) -> None:
        with self._translating_errors():
            self._file.write(self._gzip.compress(data) if self._gzip else data)

    def commit(self) -> None:
        with self._translating_errors():
            if self._gzip:
                self._file.write(self._gzip.flush())
            self._file.flush()
            if self._temporary:
                os.fsync(self._file.fileno())
                if sys.platform == "win32":  # which renames no open file
                    self._file.close()
                self._temporary.replace(self._target)
                self._temporary = None
                sync_folder(self._target.parent)

    def close(self) -> None:
        """Close the file. Without a commit, the earlier one stays as it was."""
        if self._temporary:
            self._temporary.unlink(missing_ok=True)
        with suppress(OSError):
            self._file.close()

    def _open(self, path: Path | None) -> BinaryIO:
        if path is None:
            sys.stdout.flush()
            return _open_descriptor(1)
        if named := _DESCRIPTOR.fullmatch(str(path)):
            return _open_descriptor(int(named[1] or 1))
        if path.is_dir():
            raise OutputError(f"cannot write {path}: it is a folder. Name a file in it.")
        if path.exists() and not path.is_file():
            return path.open("wb")
        refuse_database(path)
        return self._open_temporary(path.resolve())

    def _open_temporary(self, target: Path) -> BinaryIO:
        target.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{target.name[:60]}."
        _remove_abandoned_temporary_files(target.parent, prefix)
        temporary = target.with_name(f"{prefix}{os.urandom(4).hex()}.draft")
        file = open(temporary, "xb", opener=self._opener)  # noqa: SIM115
        self._target, self._temporary = target, temporary
        _try_lock(file)
        if target.exists():
            with suppress(PermissionError):  # not every file system has modes
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        return file

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # the reader has had enough, as `head` does: the command ends quietly
        except OSError as error:
            cause = error.strerror or str(error)
            if error.errno in (ENOSPC, EDQUOT):
                cause = "the disk is full. Make room, or write to another one"
            raise OutputError(f"cannot write {self.name}: {cause}.") from error


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def refuse_database(path: Path) -> None:
    """Refuse to overwrite a SQLite file, which may be any project's store."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_SQLITE)) == _SQLITE:
            raise ConfigError(f"{path} is a SQLite database, such as a store. Name another file.")


def _open_descriptor(descriptor: int) -> BinaryIO:
    """Open a descriptor from the shell, so that `>>` appends and the descriptor stays open."""
    return open(descriptor, "wb", closefd=False)


def _remove_abandoned_temporary_files(folder: Path, prefix: str) -> None:
    """Remove what killed processes left behind. A living process holds a lock on its file."""
    for temporary in folder.glob(".*.????????.draft"):
        if temporary.name[: -len("12345678.draft")] == prefix:
            with suppress(OSError), temporary.open("ab") as file:
                if _try_lock(file):
                    temporary.unlink()


def _try_lock(file: BinaryIO) -> bool:
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
