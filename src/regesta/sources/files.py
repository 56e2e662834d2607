"""The source `files = PATTERN`: files on a disk, each read again only when it has changed.

In `snapshot` mode the files hold all records, so a record that leaves them is deleted. That must
not happen for a file that is only out of reach or truncated, and this module checks for both. In
`updates` mode the files hold changes, which are applied in the order of their dates.
"""

import os
import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh3_128

from regesta.errors import BadRecord, ConfigError, InputError
from regesta.formats.format import FORMATS, ReadOptions, parse
from regesta.formats.inputs import DAMAGED, EMPTY, NO_RECORDS, read_found_file
from regesta.formats.paths import find_files, folder_of, is_ignored
from regesta.formats.text import as_bytes, to_text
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
from regesta.version import code_digest

_UPDATES = ""  # the one part that all files add to in `updates` mode

_TAIL_BYTES = 256  # enough to tell a compressed file from text
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_LINE_ENDS = (b"\n", b"\r")
_ENDINGS = (*_LINE_ENDS, b">", b"]", b"}")  # XML and JSON show by themselves if they are whole
_MID_LINE = "it has shrunk, and ends in mid-line. If it is whole, end it with a line break"

_STARTED: State = {"begun": True}  # from then on, an empty folder means that its files have gone
_PAGE_PIECES = 250
_PAGE_BYTES = 2**20
_FILE_TIME_RESOLUTION = 2 * 10**9  # the coarsest file times in use, in nanoseconds
_DATE = re.compile(r"(?<![0-9])((?:19|20)[0-9]{2})[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3][0-9])")


class _FileSourceSettings(ReadOptions, frozen=True, kw_only=True):
    files: str | list[str]
    mode: Literal["snapshot", "updates"] = "snapshot"


class _FileSignature(Struct, frozen=True, array_like=True):
    """A file's size, times and digest when it was read.

    The empty stamp stands for a file that is being read.
    """

    reader_digest: str = ""  # a digest of the options and code that it was read with
    digest: str = ""
    size: int = -1
    modified: int = 0
    changed: int = 0  # 0 if the file was so new that another write might not change its times
    damage: str = ""
    whole_size: int = 0  # of its last whole version, if that ended with a line break


class _Postponed(Incomplete):
    """The file has to be tried again."""


class FileSource:
    """A source that reads files, and keeps a stamp of each in its state."""

    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        settings = msgspec.structs.asdict(read_settings(table, _FileSourceSettings))
        files, mode = settings.pop("files"), settings.pop("mode")
        self._patterns = [files] if isinstance(files, str) else files
        if not self._patterns or not all(self._patterns):
            raise ConfigError('"files" is empty. Name a file, a folder or a pattern.')
        self._folder = folder.absolute()
        self._options = ReadOptions(**settings)
        if self._options.format:
            FORMATS[self._options.format]
        self.is_updates_mode = mode == "updates"
        # A new release may read more of a file, but to replay updates would undo later ones.
        reader = (self._options, mode if self.is_updates_mode else code_digest("formats"))
        self._reader_digest = xxh3_64_hexdigest(msgspec.json.encode(reader))

    @property
    def folders(self) -> list[Path]:
        """The folders that its files lie in or below."""
        return [folder_of(pattern, self._folder) for pattern in self._patterns]

    def has_file(self, origin: str) -> bool:
        """Tell whether the file or archive that a record came from is still there."""
        names = accumulate(origin.split("!"), lambda outer, inner: f"{outer}!{inner}")
        return any((self._folder / name).exists() for name in names)

    def would_read(self, path: Path) -> bool:
        """Tell whether a file or folder at `path`, if there were one, would be read."""
        path = path.resolve()
        for pattern in self._patterns:
            named = (self._folder / pattern).resolve()
            for place in (path, *path.parents):
                if place.match(str(named)) and not is_ignored(path.relative_to(place).as_posix()):
                    return not is_ignored(place.name)
        return False

    def harvest(self, state: State) -> Iterator[Event]:
        stamps = {
            name: msgspec.json.decode(stamp, type=_FileSignature)
            for name, stamp in state.get(STAMPS, {}).items()
        }
        found = find_files(self._patterns, self._folder, missing_ok=True)
        files = {self._name(path): path for path in found}
        if not files and not state:
            raise InputError(f"no file matches {' or '.join(self._patterns)} in {self._folder}.")
        harvest = self._harvest_updates if self.is_updates_mode else self._harvest_snapshot
        yield from harvest(files, stamps)

    def _harvest_snapshot(
        self, files: dict[str, Path], stamps: dict[str, _FileSignature]
    ) -> Iterator[Event]:
        gone = sorted(stamps.keys() - files.keys(), key=path_order)
        yield from self._remove(
            gone, _unmatched_patterns(self._patterns, self._folder) if gone and files else []
        )
        # A new file may be the successor of one that has gone, and is checked against its size.
        unknown = _FileSignature(whole_size=stamps[gone[-1]].whole_size if gone else 0)
        for name in sorted(files, key=path_order):
            yield from self._read_if_changed(name, files[name], stamps.get(name, unknown), set())

    def _remove(self, names: list[str], unmatched: list[str]) -> Iterator[Event]:
        reasons = {}
        for name in names:
            reason = name and _why_file_may_exist(self._folder / name, unmatched, self._folder)
            if reason:
                reasons[reason] = Incomplete(name, reason, _STARTED)
            else:
                yield from (Removed(name, _STARTED), Stamped(name, None, _STARTED))
        yield from reasons.values()

    def _harvest_updates(
        self, files: dict[str, Path], stamps: dict[str, _FileSignature]
    ) -> Iterator[Event]:
        if _UPDATES not in stamps:
            yield _stamped(_UPDATES, _FileSignature())
        for pattern in _missing_folders(self._patterns, self._folder, stamps):
            yield Incomplete(_UPDATES, f"the folder of {pattern} is not there", _STARTED)
        applied = set(map(_identity, stamps.values()))  # also the files that were renamed since
        names = sorted(files, key=_date_order)
        for name in names:
            known = stamps.get(name)
            moved = set() if known and not known.digest else applied
            for event in self._read_if_changed(name, files[name], known or _FileSignature(), moved):
                if isinstance(event, Opened):
                    yield from _replay_after(name, names, stamps)
                if isinstance(event, _Postponed):
                    yield event
                    return  # later changes must not come before this file's
                yield event

    def _read_if_changed(
        self, name: str, path: Path, known: _FileSignature, applied: set[tuple[Any, ...]]
    ) -> Iterator[Event]:
        """Read a file unless its content is known."""
        part = _UPDATES if self.is_updates_mode else name
        try:
            if self._stat(path, known) == known:
                yield from [Damaged(known.damage, _STARTED)] if known.damage else ()
                return
            stamp = self._stat(path, replace(known, digest=_digest(path)))
            is_same = (stamp.reader_digest, stamp.digest) == (known.reader_digest, known.digest)
            if is_read := not is_same and _identity(stamp) not in applied:
                yield _stamped(name, _FileSignature(whole_size=known.whole_size))
                yield Opened(part, _STARTED)
                stamp = yield from self._read(part, name, path, stamp)
            is_stable = self._stat(path, stamp) == stamp
        except OSError as error:
            yield _Postponed(part, f"{name} cannot be read: {error.strerror}", _STARTED)
            return
        if not is_stable:
            yield _Postponed(part, f"{name} was still being written", _STARTED)
            return
        if stamp.damage and (is_read or stamp.modified != known.modified):
            # A new export is reported even if it has the same damage as the last.
            yield Incomplete(part, stamp.damage, _STARTED)
        elif stamp.damage:
            yield Damaged(stamp.damage, _STARTED)
        elif is_read and not self.is_updates_mode:
            yield Closed(part, _STARTED)
        is_too_new = time.time_ns() - stamp.changed < _FILE_TIME_RESOLUTION
        yield _stamped(name, replace(stamp, changed=0) if is_too_new else stamp)

    def _read(
        self, part: str, name: str, path: Path, stamp: _FileSignature
    ) -> Generator[Event, None, _FileSignature]:
        """Yield a file's records. Return its stamp, marked as damaged if records may be missing."""
        pieces = read_found_file(path, self._options, name)
        if not self.is_updates_mode and stamp.size < stamp.whole_size and ends_in_mid_line(path):
            pieces = _reject_last_record(pieces)
        page: list[Piece] = []
        size, has_gap, last = 0, False, None
        for piece in pieces:
            if isinstance(piece, Reject) and self._is_just_empty(piece):
                piece = Notice("a file has no records", piece.place.origin)
            page.append(piece)
            if not isinstance(piece, Notice):
                last, size = piece, size + len(piece.data)
                has_gap = has_gap or (_is_reject_without_key(piece) and not piece.data)
            if len(page) >= _PAGE_PIECES or size >= _PAGE_BYTES:
                yield Page(part, page, _STARTED)
                page, size = [], 0
        yield Page(part, page, _STARTED)
        if has_gap or _is_reject_without_key(last) or _is_truncated_marc(last):
            return replace(stamp, damage=f"{name} breaks off or cannot be read to its end")
        return replace(stamp, damage="", whole_size=stamp.size if ends_a_line(path) else 0)

    def _is_just_empty(self, reject: Reject) -> bool:
        """Tell whether a reject only says that a file has no records.

        In a snapshot, a file of no bytes is a failed export. But a day may have no updates.
        """
        return reject.cause == NO_RECORDS or (reject.cause == EMPTY and self.is_updates_mode)

    def _stat(self, path: Path, stamp: _FileSignature) -> _FileSignature:
        stat = path.stat()
        times = {"modified": stat.st_mtime_ns, "changed": stat.st_ctime_ns}
        return replace(stamp, reader_digest=self._reader_digest, size=stat.st_size, **times)

    def _name(self, path: Path) -> str:
        """Name a file relative to the project's folder if possible, so that the folder may move."""
        inside = path.is_relative_to(self._folder)
        name = (path.relative_to(self._folder) if inside else path).as_posix()
        return name.encode(errors="backslashreplace").decode()


def _is_reject_without_key(piece: Record | Reject | None) -> bool:
    return isinstance(piece, Reject) and piece.key is None


def _replay_after(
    name: str, names: list[str], stamps: dict[str, _FileSignature]
) -> Iterator[Event]:
    """Mark the files of later dates as unread, so that a late or repeated file cannot undo them."""
    for later in names if (date := _date_order(name)[0]) else ():
        if stamps.get(later, _FileSignature()).digest and _date_order(later)[0] > date:
            stamps[later] = _FileSignature()
            yield _stamped(later, _FileSignature())


def _identity(stamp: _FileSignature) -> tuple[Any, ...]:
    """Return the parts of a stamp that stay the same when its file is renamed."""
    return stamp.reader_digest, stamp.digest, stamp.modified


def _stamped(name: str, stamp: _FileSignature) -> Stamped:
    return Stamped(name, msgspec.json.encode(stamp).decode(), _STARTED)


def _date_order(name: str) -> tuple[Any, ...]:
    """Sort by the last date in the path, so that "full-20260108" follows "update-20260107"."""
    return _DATE.findall(name)[-1:], path_order(name)


def _digest(path: Path) -> str:
    digest = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _unmatched_patterns(patterns: list[str], folder: Path) -> list[str]:
    """Return the patterns that match no file, as for an unmounted disk or a late export."""
    return [each for each in patterns if not find_files([each], folder, missing_ok=True)]


def _missing_folders(patterns: list[str], folder: Path, known_files: Iterable[str]) -> list[str]:
    """Return the patterns whose folder is not there."""
    files = {folder / name for name in known_files}

    def is_there(pattern: str) -> bool:
        named, start = _pattern_path(pattern, folder), folder_of(pattern, folder)
        is_file = start == named and (bool(named.suffix) or named in files)
        return os.path.isdir(named.parent if is_file else start)  # noqa: PTH112 (never raises)

    return [each for each in patterns if not is_there(each)]


def _why_file_may_exist(path: Path, unmatched: list[str], folder: Path) -> str | None:
    """Say why a file that was not found may only be out of reach, or return None if it is gone.

    A pattern silently skips the folders that it cannot list.
    """
    for pattern in unmatched:
        named = _pattern_path(pattern, folder)
        if path.is_relative_to(named) or fnmatchcase(str(path), str(named).replace("**/", "*")):
            return f'nothing matches {pattern} any more. If that is meant, take it out of "files"'
    for parent in path.parents:
        try:
            os.scandir(parent).close()
        except (FileNotFoundError, NotADirectoryError):
            if parent.is_symlink():
                return f"{parent} is a link to a folder that is not there"
        except OSError as error:
            return f"{parent} cannot be listed: {error.strerror}"
        else:
            break
    return None


def _pattern_path(pattern: str, folder: Path) -> Path:
    return folder / os.path.expanduser(pattern)  # noqa: PTH111 (Path's fails on "~$book.xlsx")


def ends_a_line(path: Path) -> bool:
    """Tell whether a file is text that ends with a line break."""
    return _text_tail(path).endswith(_LINE_ENDS)


def ends_in_mid_line(path: Path) -> bool:
    """Tell whether a text file looks truncated. Formats made of lines have no mark at their end."""
    tail = _text_tail(path)
    return bool(tail) and not tail.endswith(_ENDINGS)


def _is_truncated_marc(piece: Record | Reject | None) -> bool:
    """Tell whether a piece is a truncated record of binary MARC, which is split without parsing.

    A record that only lacks its terminator is whole.
    """
    if isinstance(piece, Record) and piece.context.format == "marc" and b"\x1d" not in piece.data:
        try:
            parse(piece)
        except BadRecord:
            return True
    return False


def _text_tail(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(2)  # the byte order mark of UTF-16, whose characters start at even bytes
        file.seek(max(2, path.stat().st_size - _TAIL_BYTES) & ~1)
        tail = as_bytes(to_text(start + file.read(_TAIL_BYTES + 1)))
    return b"" if _BINARY.search(tail) else tail


def _reject_last_record(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Reject the last record of a truncated file.

    A truncated row looks whole, and a truncated header looks like a table with no rows.
    """
    last: Record | Reject | None = None
    for piece in pieces:
        if isinstance(piece, Notice):
            yield piece
        else:
            yield from [last] if last else ()
            last = piece
    if isinstance(last, Reject) and last.key is None and last.cause != NO_RECORDS:
        yield last
    elif last:
        yield Reject(DAMAGED, _MID_LINE, last.place, last.data)
