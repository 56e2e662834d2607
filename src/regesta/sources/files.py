"""Files on a disk: each is read again only when it has changed."""

import re
import time
from collections.abc import Generator, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest, xxh3_128

from regesta.errors import ConfigError, InputError
from regesta.formats.format import FORMATS, ReadOptions
from regesta.formats.inputs import EMPTY, HOLLOW, find_files, read_found_file
from regesta.formats.paths import folder_of, is_clutter
from regesta.model.harvest import (
    STAMPS,
    Closed,
    Event,
    Incomplete,
    Opened,
    Page,
    Removed,
    Stamped,
    State,
    path_order,
)
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.model.settings import read_settings
from regesta.version import VERSION

UPDATES = ""  # the one part that all files add to in `updates` mode

_BEGUN: State = {"begun": True}  # from then on, an empty folder means that its files have gone
_PAGE_PIECES = 250
_PAGE_BYTES = 2**20
_CLOCK_TICK = 2 * 10**9  # the coarsest file times in use, in nanoseconds
_DATE = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2})[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3][0-9])")


class _Settings(ReadOptions, frozen=True, kw_only=True):
    files: str | list[str]
    mode: Literal["snapshot", "updates"] = "snapshot"


class _Stamp(Struct, frozen=True, array_like=True):
    """What a file looked like when it was read. The empty stamp stands for a file being read."""

    reading: str = ""  # a digest of how it was read
    digest: str = ""
    size: int = -1
    modified: int = 0
    touched: int = 0  # 0 if the file was so new that a further write might not show in its times


class FileSource:
    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        settings = msgspec.structs.asdict(read_settings(table, _Settings))
        files, mode = settings.pop("files"), settings.pop("mode")
        self._patterns = [files] if isinstance(files, str) else files
        if not self._patterns or not all(self._patterns):
            raise ConfigError('"files" is empty. Name a file, a folder or a pattern.')
        self._folder = folder.absolute()
        self._options = ReadOptions(**settings)
        if self._options.format:
            FORMATS[self._options.format]
        self._adds_up = mode == "updates"
        # A new release may read more of a file, but to replay updates would undo later ones.
        reading = (self._options, mode if self._adds_up else VERSION)
        self._reading = xxh3_64_hexdigest(msgspec.json.encode(reading))

    @property
    def folders(self) -> list[Path]:
        """Those that its files lie in or below."""
        return [folder_of(pattern, self._folder) for pattern in self._patterns]

    def would_read(self, path: Path) -> bool:
        """Whether a file or folder at `path`, if there were one, would be among the sources."""
        path = path.resolve()
        for pattern in self._patterns:
            named = (self._folder / pattern).resolve()
            for place in (path, *path.parents):
                if place.match(str(named)) and not is_clutter(path.relative_to(place).as_posix()):
                    return not is_clutter(place.name)
        return False

    def harvest(self, state: State) -> Iterator[Event]:
        stamps = {
            name: msgspec.json.decode(stamp, type=_Stamp)
            for name, stamp in state.get(STAMPS, {}).items()
        }
        found = find_files(self._patterns, self._folder, missing_ok=True)
        files = {self._name(path): path for path in found}
        if not files and not state:
            raise InputError(f"no file matches {' or '.join(self._patterns)} in {self._folder}.")
        if self._adds_up:
            yield from self._add_up(files, stamps)
            return
        for name in stamps.keys() - files.keys():
            yield from (Removed(name, _BEGUN), Stamped(name, None, _BEGUN))
        for name in sorted(files, key=path_order):
            yield from self._visit(name, files[name], stamps.get(name, _Stamp()), set())

    def _add_up(self, files: dict[str, Path], stamps: dict[str, _Stamp]) -> Iterator[Event]:
        if UPDATES not in stamps:
            yield _stamped(UPDATES, _Stamp())
        taken_away = {_identity(stamps[name]) for name in stamps.keys() - files.keys()}
        for name in sorted(files, key=_date_order):
            known = stamps.get(name, _Stamp())
            if not (yield from self._visit(name, files[name], known, taken_away)):
                return  # later changes must not come before this file's

    def _visit(
        self, name: str, path: Path, known: _Stamp, taken_away: set[tuple[Any, ...]]
    ) -> Generator[Event, None, bool]:
        """Read a file unless its content is known. False if it has to be tried again."""
        part = UPDATES if self._adds_up else name
        try:
            if self._look(path, known.digest) == known:
                return True
            stamp = self._look(path, _digest(path))
            is_same = (stamp.reading, stamp.digest) == (known.reading, known.digest)
            is_damaged = False
            if is_read := not is_same and _identity(stamp) not in taken_away:
                yield from (_stamped(name, _Stamp()), Opened(part, _BEGUN))
                is_damaged = yield from self._pages(part, name, path)
            is_steady = self._look(path, stamp.digest) == stamp
        except OSError as error:
            yield Incomplete(part, f"{name} cannot be read: {error.strerror}", _BEGUN)
            return False
        if not is_steady:
            yield Incomplete(part, f"{name} was still being written", _BEGUN)
            return False
        if is_damaged:
            yield Incomplete(part, f"{name} breaks off or cannot be read to its end", _BEGUN)
        elif is_read and not self._adds_up:
            yield Closed(part, _BEGUN)
        is_too_new = time.time_ns() - stamp.touched < _CLOCK_TICK
        yield _stamped(name, msgspec.structs.replace(stamp, touched=0) if is_too_new else stamp)
        return True

    def _pages(self, part: str, name: str, path: Path) -> Generator[Event, None, bool]:
        """True if the file is damaged, so that any number of records may be missing."""
        page: list[Piece] = []
        size, has_gap, last = 0, False, None
        for piece in read_found_file(path, self._options, name):
            if isinstance(piece, Reject) and self._is_just_empty(piece):
                piece = Notice("a file has no records", piece.place.origin)
            page.append(piece)
            if not isinstance(piece, Notice):
                last, size = piece, size + len(piece.data)
                has_gap = has_gap or (_is_nameless(piece) and not piece.data)
            if len(page) >= _PAGE_PIECES or size >= _PAGE_BYTES:
                yield Page(part, page, _BEGUN)
                page, size = [], 0
        yield Page(part, page, _BEGUN)
        return has_gap or _is_nameless(last)

    def _is_just_empty(self, reject: Reject) -> bool:
        """In a snapshot a file of no bytes is a failed export, but a day may have no updates."""
        return reject.cause == HOLLOW or (reject.cause == EMPTY and self._adds_up)

    def _look(self, path: Path, digest: str) -> _Stamp:
        stat = path.stat()
        return _Stamp(self._reading, digest, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    def _name(self, path: Path) -> str:
        """Relative where possible, so that the project's folder may move."""
        inside = path.is_relative_to(self._folder)
        name = (path.relative_to(self._folder) if inside else path).as_posix()
        return name.encode(errors="backslashreplace").decode()


def _is_nameless(piece: Record | Reject | None) -> bool:
    return isinstance(piece, Reject) and piece.key is None


def _identity(stamp: _Stamp) -> tuple[Any, ...]:
    """What stays the same when a file is renamed."""
    return stamp.reading, stamp.digest, stamp.modified


def _stamped(name: str, stamp: _Stamp) -> Stamped:
    return Stamped(name, msgspec.json.encode(stamp).decode(), _BEGUN)


def _date_order(name: str) -> tuple[Any, ...]:
    """By the last date in the path, so that "full-20260108" follows "update-20260107"."""
    return _DATE.findall(name)[-1:], path_order(name)


def _digest(path: Path) -> str:
    digest = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
