"""Files on a disk: each is read again only when it has changed."""

import re
import time
from collections.abc import Generator, Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh3_128

from regesta.errors import ConfigError, InputError
from regesta.formats.format import FORMATS, ReadOptions
from regesta.formats.inputs import EMPTY, HOLLOW, read_found_file
from regesta.formats.paths import find_files, folder_of, is_clutter
from regesta.model.harvest import (
    STAMPS,
    Closed,
    Damaged,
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
from regesta.sources.absences import barren, doubt_about, missing_folders
from regesta.sources.endings import ends_a_line, ends_in_mid_line, is_cut_marc, without_open_end
from regesta.version import code_digest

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
    damage: str = ""
    lined: int = 0  # the size of its last whole version, if that ended with a line break


class _Postponed(Incomplete):
    """The file has to be tried again."""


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
        self.adds_up = mode == "updates"
        # A new release may read more of a file, but to replay updates would undo later ones.
        reading = (self._options, mode if self.adds_up else code_digest("formats"))
        self._reading = xxh3_64_hexdigest(msgspec.json.encode(reading))

    @property
    def folders(self) -> list[Path]:
        """Those that its files lie in or below."""
        return [folder_of(pattern, self._folder) for pattern in self._patterns]

    def has_file(self, origin: str) -> bool:
        """Whether the file or archive that a record came from is still there."""
        names = accumulate(origin.split("!"), lambda outer, inner: f"{outer}!{inner}")
        return any((self._folder / name).exists() for name in names)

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
        yield from self._add_up(files, stamps) if self.adds_up else self._compare(files, stamps)

    def _compare(self, files: dict[str, Path], stamps: dict[str, _Stamp]) -> Iterator[Event]:
        gone = sorted(stamps.keys() - files.keys(), key=path_order)
        yield from self._remove(
            gone, barren(self._patterns, self._folder) if gone and files else []
        )
        unknown = _Stamp(lined=stamps[gone[-1]].lined if gone else 0)  # it may be the successor
        for name in sorted(files, key=path_order):
            yield from self._visit(name, files[name], stamps.get(name, unknown), set())

    def _remove(self, names: list[str], barren_patterns: list[str]) -> Iterator[Event]:
        doubts = {}
        for name in names:
            if name and (doubt := doubt_about(self._folder / name, barren_patterns, self._folder)):
                doubts[doubt] = Incomplete(name, doubt, _BEGUN)
            else:
                yield from (Removed(name, _BEGUN), Stamped(name, None, _BEGUN))
        yield from doubts.values()

    def _add_up(self, files: dict[str, Path], stamps: dict[str, _Stamp]) -> Iterator[Event]:
        if UPDATES not in stamps:
            yield _stamped(UPDATES, _Stamp())
        for pattern in missing_folders(self._patterns, self._folder, stamps):
            yield Incomplete(UPDATES, f"the folder of {pattern} is not there", _BEGUN)
        applied = set(map(_identity, stamps.values()))  # under whatever name they lie now
        names = sorted(files, key=_date_order)
        for name in names:
            known = stamps.get(name)
            moved = set() if known and not known.digest else applied
            for event in self._visit(name, files[name], known or _Stamp(), moved):
                if isinstance(event, Opened):
                    yield from _replay_after(name, names, stamps)
                if isinstance(event, _Postponed):
                    yield event
                    return  # later changes must not come before this file's
                yield event

    def _visit(
        self, name: str, path: Path, known: _Stamp, applied: set[tuple[Any, ...]]
    ) -> Iterator[Event]:
        """Read a file unless its content is known."""
        part = UPDATES if self.adds_up else name
        try:
            if self._look(path, known) == known:
                yield from [Damaged(known.damage, _BEGUN)] if known.damage else ()
                return
            stamp = self._look(path, replace(known, digest=_digest(path)))
            is_same = (stamp.reading, stamp.digest) == (known.reading, known.digest)
            if is_read := not is_same and _identity(stamp) not in applied:
                yield from (_stamped(name, _Stamp(lined=known.lined)), Opened(part, _BEGUN))
                stamp = yield from self._read(part, name, path, stamp)
            is_steady = self._look(path, stamp) == stamp
        except OSError as error:
            yield _Postponed(part, f"{name} cannot be read: {error.strerror}", _BEGUN)
            return
        if not is_steady:
            yield _Postponed(part, f"{name} was still being written", _BEGUN)
            return
        if stamp.damage and (is_read or stamp.modified != known.modified):
            yield Incomplete(part, stamp.damage, _BEGUN)  # also if the export failed alike again
        elif stamp.damage:
            yield Damaged(stamp.damage, _BEGUN)
        elif is_read and not self.adds_up:
            yield Closed(part, _BEGUN)
        is_too_new = time.time_ns() - stamp.touched < _CLOCK_TICK
        yield _stamped(name, replace(stamp, touched=0) if is_too_new else stamp)

    def _read(
        self, part: str, name: str, path: Path, stamp: _Stamp
    ) -> Generator[Event, None, _Stamp]:
        """Give the stamp with what the reading showed: any number of records may be missing."""
        pieces = read_found_file(path, self._options, name)
        if not self.adds_up and stamp.size < stamp.lined and ends_in_mid_line(path):
            pieces = without_open_end(pieces)
        page: list[Piece] = []
        size, has_gap, last = 0, False, None
        for piece in pieces:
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
        if has_gap or _is_nameless(last) or is_cut_marc(last):
            return replace(stamp, damage=f"{name} breaks off or cannot be read to its end")
        return replace(stamp, damage="", lined=stamp.size if ends_a_line(path) else 0)

    def _is_just_empty(self, reject: Reject) -> bool:
        """In a snapshot a file of no bytes is a failed export, but a day may have no updates."""
        return reject.cause == HOLLOW or (reject.cause == EMPTY and self.adds_up)

    def _look(self, path: Path, stamp: _Stamp) -> _Stamp:
        stat = path.stat()
        times = {"modified": stat.st_mtime_ns, "touched": stat.st_ctime_ns}
        return replace(stamp, reading=self._reading, size=stat.st_size, **times)

    def _name(self, path: Path) -> str:
        """Relative where possible, so that the project's folder may move."""
        inside = path.is_relative_to(self._folder)
        name = (path.relative_to(self._folder) if inside else path).as_posix()
        return name.encode(errors="backslashreplace").decode()


def _is_nameless(piece: Record | Reject | None) -> bool:
    return isinstance(piece, Reject) and piece.key is None


def _replay_after(name: str, names: list[str], stamps: dict[str, _Stamp]) -> Iterator[Event]:
    """A file that comes late, or again, must not undo those of later dates."""
    for later in names if (date := _date_order(name)[0]) else ():
        if stamps.get(later, _Stamp()).digest and _date_order(later)[0] > date:
            stamps[later] = _Stamp()
            yield _stamped(later, _Stamp())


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
