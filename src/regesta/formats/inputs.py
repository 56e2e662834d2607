"""Reads files, folders, archives and streams: unpacks each, detects its format and splits it.

Damage to a file always ends in a reject or an error, so that no record is lost unnoticed.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from regesta.errors import InputError
from regesta.formats import archives, limits
from regesta.formats.detection import detect
from regesta.formats.format import FORMATS, EmptyInputError, NoRecordsError, ReadOptions
from regesta.formats.paths import find_files, is_backup_name, is_companion, is_ignored
from regesta.formats.streams import (
    HEAD_BYTES,
    MIN_NUL_RUN,
    ByteCounter,
    ExpansionError,
    NulDetector,
    PeekableStream,
)
from regesta.model.record import Notice, Piece, Place, Record, Reject

OnRead = Callable[[int], None] | None  # called with each number of bytes read, before unpacking

# The causes of rejects that stand for a whole file.
UNREADABLE = "nothing could be read from the file"
EMPTY = "the file is empty"
NO_RECORDS = "the file lists no records"
DAMAGED = "the file is cut off or damaged"
_COMPANION = "a file that holds no records, such as a README or an image, was passed over"
_FILE_CAUSES = frozenset({UNREADABLE, EMPTY, NO_RECORDS})
_WITHOUT_END_MARK = frozenset({"csv", "tsv", "marctext"})  # a truncated record looks complete
_WITHOUT_NULS = _WITHOUT_END_MARK | {
    "marc",
    "marcxml",
    "marcjson",
    "json",
    "xml",
    "dc",
    "ese",
    "edm",
    "lido",
}
_NUL_RUNS = (bytes(MIN_NUL_RUN), rb"\u0000" * MIN_NUL_RUN)  # a row is kept as JSON


def read_inputs(
    paths: Iterable[str], options: ReadOptions, on_read: OnRead = None
) -> Iterator[Piece]:
    """Read files, folders and patterns in turn; "-" is standard input."""
    files_by_path = {path: [] if path == "-" else find_files([path]) for path in paths}
    done: set[str] = set()
    for path, files in files_by_path.items():
        files = [file for file in files if os.path.realpath(file) not in done]
        done.update(map(os.path.realpath, files))
        if path == "-":
            yield from read_stream(sys.stdin.buffer, "standard input", options, on_read)
        elif files == [Path(os.path.expanduser(path))]:  # noqa: PTH111
            yield from read_file(files[0], options, on_read=on_read)
        elif files:
            pieces = (p for file in files for p in read_found_file(file, options, None, on_read))
            yield from _require_readable_file(pieces, path)


def read_file(
    path: Path, options: ReadOptions, origin: str | None = None, on_read: OnRead = None
) -> Iterator[Piece]:
    """Read a file that the user named. If it has no records, that is an InputError."""
    origin = _printable(origin or str(path))
    try:
        with path.open("rb") as file:
            seekable = file if file.seekable() else None
            yield from _Input(origin, options, on_read).read(file, seekable)
    except OSError as error:
        raise InputError(f"{origin}: cannot be read: {error.strerror or error}.") from None


def read_found_file(
    path: Path, options: ReadOptions, origin: str | None = None, on_read: OnRead = None
) -> Iterator[Piece]:
    """Read a file from a folder or pattern. If it has no records, that is a Reject."""
    origin = _printable(origin or str(path))
    if is_companion(path.name):
        yield Notice(_COMPANION, origin)
        return
    try:
        yield from read_file(path, options, origin, on_read)
    except InputError as error:
        yield _file_reject(origin, error)


def read_stream(
    stream: BinaryIO, origin: str, options: ReadOptions, on_read: OnRead = None
) -> Iterator[Piece]:
    """Read a stream in any format and packing. `origin` names it in messages."""
    return _Input(origin, options, on_read).read(stream, None)


class _Input:
    """One file or stream, with all that is packed inside it."""

    def __init__(self, origin: str, options: ReadOptions, on_read: OnRead) -> None:
        if options.format:
            FORMATS[options.format]  # a misspelt name is the user's mistake, not the file's
        self._origin = origin
        self._options = options
        self._counter = ByteCounter(origin, on_read)

    def read(self, stream: BinaryIO, seekable: BinaryIO | None) -> Iterator[Piece]:
        source = PeekableStream(cast(BufferedIOBase, stream).readinto, self._counter.add_packed)
        if seekable and archives.is_zip(source.head):
            yield from self._zip(seekable, source.head, self._origin, 0)
        else:
            yield from self._unpack(source, self._origin, 0)

    def _unpack(self, source: PeekableStream, origin: str, depth: int) -> Iterator[Piece]:
        if depth > limits.PACKING_DEPTH:
            raise InputError(
                f"{origin}: is packed more than {limits.PACKING_DEPTH} levels deep. "
                "Unpack it yourself."
            )
        if inner := archives.decompressed(source, self._counter):
            return _report_damage(self._unpack(inner, origin, depth + 1), source, origin)
        if archives.is_tar(source.head):
            members = self._members(archives.tar_members(source), origin, depth)
            return _report_damage(members, source, origin)
        if archives.is_zip(source.head):
            return _report_damage(self._spooled_zip(source, origin, depth), source, origin)
        return self._split(source, origin)

    def _split(self, source: PeekableStream, origin: str) -> Iterator[Piece]:
        try:
            name = detect(source.head, origin, self._options)
        except InputError:
            if source.damage:
                raise _damage_error(source, origin) from None
            raise
        if self._options.group_by and FORMATS[name].family != "data":
            raise InputError(f"{origin}: is no table and no JSON. Leave out --group-by.")
        if name in _WITHOUT_NULS:
            detector = NulDetector(source, name)
            pieces = FORMATS[name].split(
                BufferedReader(detector, HEAD_BYTES), origin, self._options
            )
            pieces = _reject_nul_runs(pieces, detector, origin)
        else:
            pieces = FORMATS[name].split(source.buffered(), origin, self._options)
        pieces = _require_records(pieces, origin)
        return _report_damage(pieces, source, origin, last_is_suspect=name in _WITHOUT_END_MARK)

    def _spooled_zip(self, source: PeekableStream, origin: str, depth: int) -> Iterator[Piece]:
        """Read a zip stream through a temporary file, as its table of contents comes last."""
        from shutil import copyfileobj
        from tempfile import TemporaryFile

        with TemporaryFile() as file:
            copyfileobj(source.buffered(), file)
            yield from self._zip(file, source.head, origin, depth)

    def _zip(self, file: BinaryIO, head: bytes, origin: str, depth: int) -> Iterator[Piece]:
        size = 0 if depth else file.seek(0, os.SEEK_END)
        with archives.open_zip(file, origin) as archive:
            if not archives.is_workbook(archive, head):
                members = archives.zip_members(archive, size, self._counter)
                yield from self._members(members, origin, depth)
                return
            self._counter.add_packed(max(0, size - self._counter.packed))
            self._counter.add_unpacked(sum(entry.file_size for entry in archive.infolist()))
        file.seek(0)
        yield from _require_records(FORMATS["xlsx"].split(file, origin, self._options), origin)

    def _members(
        self, members: Iterator[archives.ArchiveMember], origin: str, depth: int
    ) -> Iterator[Piece]:
        pieces = (
            piece
            for name, content in members
            if not is_ignored(name)
            for piece in self._member(name, content, origin, depth + 1)
        )
        return _require_readable_file(pieces, origin)

    def _member(
        self, name: str, content: PeekableStream | str, outer: str, depth: int
    ) -> Iterator[Piece]:
        origin = f"{outer}!{_printable(name.removeprefix('./'))}"
        if is_companion(name):
            yield Notice(_COMPANION, origin)
        elif is_backup_name(name):
            yield Notice("a backup copy was passed over", origin)
        elif isinstance(content, str):
            yield _file_reject(origin, InputError(content))
        else:
            try:
                yield from self._unpack(content, origin, depth)
            except ExpansionError:
                raise
            except InputError as error:
                yield _file_reject(origin, error)


def _report_damage(
    pieces: Iterator[Piece], source: PeekableStream, origin: str, last_is_suspect: bool = False
) -> Iterator[Piece]:
    """Pass pieces on, and end in one Reject without a key if the stream was damaged."""
    last: Piece | None = None
    try:
        for piece in pieces:
            if last is not None and type(piece) is Notice:
                yield piece
                continue
            if last is not None:
                yield last
            last = piece
    except InputError as error:
        if last is not None:
            yield last
        if source.damage and not isinstance(error, ExpansionError):
            raise _damage_error(source, origin) from None
        raise
    if source.damage and (type(last) is Reject or (type(last) is Record and last_is_suspect)):
        yield Reject(DAMAGED, source.damage, last.place, last.data)
        return
    if last is not None:
        yield last
    if source.damage:
        yield Reject(DAMAGED, source.damage, Place(origin), b"")


def _reject_nul_runs(
    pieces: Iterator[Piece], detector: NulDetector, origin: str
) -> Iterator[Piece]:
    """Reject each record with a run of NUL bytes, and end in a Reject for the records lost."""
    for piece in pieces:
        if detector.damage and type(piece) is Record and any(n in piece.data for n in _NUL_RUNS):
            piece = Reject(DAMAGED, detector.damage, piece.place, piece.data)
        yield piece
    if detector.damage:
        yield Reject(DAMAGED, detector.damage, Place(origin), b"")


def _require_records(pieces: Iterator[Piece], origin: str) -> Iterator[Piece]:
    """Pass pieces on. Raises NoRecordsError if there are none but notices."""
    for piece in pieces:
        yield piece
        if type(piece) is not Notice:
            yield from pieces
            return
    raise NoRecordsError(f"{origin}: has no records. Check the export or query that made it.")


def _require_readable_file(pieces: Iterator[Piece], origin: str) -> Iterator[Piece]:
    """Pass on the pieces of many files. Raises InputError if not one of the files has records."""
    buffered: list[Piece] = []
    for piece in pieces:
        buffered.append(piece)
        if type(piece) is Record or (type(piece) is Reject and piece.cause not in _FILE_CAUSES):
            yield from buffered
            yield from pieces
            return
    first = next((piece for piece in buffered if type(piece) is Reject), None)
    reason = f"{first.place}: {first.detail}" if first else "Name the files that have the records."
    causes = {piece.cause for piece in buffered if type(piece) is Reject}
    error = NoRecordsError if causes == {NO_RECORDS} else InputError
    raise error(f"{origin}: none of its files has records. {reason}")


def _damage_error(source: PeekableStream, origin: str) -> InputError:
    return InputError(f"{origin}: is cut off or damaged ({source.damage}). Fetch it again.")


def _file_reject(origin: str, error: InputError) -> Reject:
    cause = {EmptyInputError: EMPTY, NoRecordsError: NO_RECORDS}.get(type(error), UNREADABLE)
    return Reject(cause, str(error).removeprefix(f"{origin}: "), Place(origin), b"")


def _printable(name: str) -> str:
    """Escape the bytes of a name that are not UTF-8, so that it can be reported and stored."""
    return name.encode("utf-8", "backslashreplace").decode()
