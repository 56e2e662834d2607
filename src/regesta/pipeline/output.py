"""The output of `convert` and `load`: documents go to a writer, and rejects to a file.

This module also checks that no output replaces an input, and finds id conflicts without a store.
"""

import os
import time
from array import array
from base64 import b64encode
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from io import SEEK_END
from itertools import chain, pairwise
from math import inf
from operator import attrgetter
from os import PathLike
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

from msgspec import msgpack
from xxhash import xxh3_64_intdigest

from regesta.errors import ConfigError, OutputError
from regesta.formats.paths import find_files
from regesta.mapping.loader import is_file_of
from regesta.mapping.protocol import MappingSpec
from regesta.model.document import Document, Outcome, OutcomeOrReject, to_json
from regesta.model.record import Notice, Piece, Place, Record, Reject
from regesta.model.sink import Refusal, Writer
from regesta.permissions import open_privately
from regesta.pipeline.report import Report
from regesta.project import PROJECT_FILE
from regesta.sinks.atomic_file import has_content, refuse_database

REJECTS_SUFFIX = ".rejects.jsonl"

_BUCKETS = 256
_EDGES = [*range(-(2**63), 2**63, 2**64 // _BUCKETS), inf]
_BUFFERED_HASHES = 2**15
_BUFFERED_BYTES = 2**18
_ID, _BODY, _DELETED, _ORIGIN = map(attrgetter, ("id", "body", "deleted", "origin"))
_DOCUMENTS, _PLACE = attrgetter("documents"), attrgetter("place")
_DELETED_AND_SKIPPED = attrgetter("deleted", "skipped")

_Sent = list[tuple[Record, Outcome]]

_Entries = tuple[list[str], list[int], list[Place]]  # ids, digests of the documents, their records
_Span = tuple[int, int]


class Output:
    """Hands documents to a writer, and counts each record once the writer has answered.

    `file` is the one that the writer's commit replaces. `count_unchanged` is for a writer that
    can tell, at the end, how many of the documents it had already.
    """

    def __init__(
        self,
        writer: Writer,
        rejects: str | PathLike[str] | None,
        *,
        file: Path | None = None,
        unique_ids: bool = True,
        count_unchanged: Callable[[], int] = lambda: 0,
    ) -> None:
        self.report = Report()
        self._writer, self._file, self._count_unchanged = writer, file, count_unchanged
        self._rejects = _RejectFile(Path(rejects or _default_rejects_path(file)))
        self._id_conflicts = _IdConflictFinder() if unique_ids else None
        self._taken = 0  # records whose documents the writer took: written or unchanged

    def close(self) -> None:
        self._rejects.close()
        if self._id_conflicts:
            self._id_conflicts.close()

    def write(self, batch: list[Piece], results: list[OutcomeOrReject]) -> None:
        """Write a batch, given one result for each record in it."""
        if not self._write_if_plain(batch, results):
            self._write_each(batch, results)

    def _write_if_plain(self, batch: list[Piece], results: list[Any]) -> bool:
        """The fast path, for a batch with one document for each record. False for any other."""
        if len(batch) != len(results) or {*map(type, results)} != {Outcome}:
            return False
        lists = [*map(_DOCUMENTS, results)]
        if {*map(len, lists)} != {1} or {*map(_DELETED_AND_SKIPPED, results)} != {(False, None)}:
            return False
        documents = [*chain.from_iterable(lists)]
        if refusals := self._writer.write(documents):
            sent: list[Any] = [*zip(batch, results, strict=True)]
            self._count(self._without_refused(sent, documents, refusals))
        else:
            self._taken += len(documents)
            if self._id_conflicts:
                self._id_conflicts.add(documents, [*map(_PLACE, batch)])
        return True

    def _write_each(self, batch: list[Piece], results: list[OutcomeOrReject]) -> None:
        sent: _Sent = []
        documents: list[Document] = []
        for piece, result in with_results(batch, results):
            if type(result) is Outcome and type(piece) is Record:
                if result.skipped is not None and not self._writer.needs_ids:
                    result.documents = ()  # only an index holds an earlier version to remove
                sent.append((piece, result))
                documents += result.documents
            elif isinstance(result, Notice):
                self.report.add_notice(result)
            elif isinstance(result, Reject):
                self._reject(result)
        if refusals := self._writer.write(documents):
            sent = self._without_refused(sent, documents, refusals)
        self._count(sent)

    def finish(self) -> Report:
        """Commit the writer, and complete the report."""
        self.report.unchanged = min(self._count_unchanged(), self._taken)
        self.report.written = self._taken - self.report.unchanged
        commit_unless_empty(self._writer, self._file, self.report)
        self._rejects.remove_stale()
        for conflict in self._id_conflicts.find() if self._id_conflicts else ():
            self.report.clashes.add(1, conflict)
        return self.report

    def _without_refused(
        self, sent: _Sent, documents: list[Document], refusals: Sequence[Refusal]
    ) -> _Sent:
        refused = {id(documents[refusal.index]): refusal for refusal in refusals}
        taken = []
        for record, outcome in sent:
            if own := [refused[id(each)] for each in outcome.documents if id(each) in refused]:
                cause, detail = own[0].cause, own[0].detail
                self._reject(Reject(cause, detail, record.place, record.data, outcome.key))
            else:
                taken.append((record, outcome))
        return taken

    def _count(self, sent: _Sent) -> None:
        for _, outcome in sent:
            if outcome.skipped is not None:
                self.report.add_skip(outcome.skipped)
            elif outcome.deleted:
                self.report.deleted += 1
            else:
                self._taken += 1
        if self._id_conflicts:
            places = [record.place for record, outcome in sent for _ in outcome.documents]
            self._id_conflicts.add([it for _, outcome in sent for it in outcome.documents], places)

    def _reject(self, reject: Reject) -> None:
        self._rejects.write(reject)
        self.report.add_reject(reject)
        self.report.rejects_file = str(self._rejects.path)


def with_results(
    batch: list[Piece], results: list[OutcomeOrReject]
) -> Iterable[tuple[Piece, OutcomeOrReject | Notice]]:
    """Pair each piece with its result. A reject or a notice is its own result."""
    if len(batch) == len(results):
        return zip(batch, results, strict=True)
    remaining = iter(results)
    return [(piece, next(remaining) if isinstance(piece, Record) else piece) for piece in batch]


def commit_unless_empty(writer: Writer, file: Path | None, report: Report) -> None:
    """Commit the writer, unless that would empty a file because every record was rejected."""
    if file and report.rejected and not (report.written or report.deleted) and has_content(file):
        report.warnings.add(f"nothing could be written, so {file} stays as it was")
    else:
        writer.commit()


def check_destinations(
    inputs: Iterable[str],
    by_purpose: Mapping[str, str | PathLike[str] | None],
    mapping: MappingSpec | None = None,
) -> None:
    """Refuse to write a file that the command also reads, or writes for another purpose."""
    taken: dict[Path, str] = {}
    names = {purpose: Path(name) for purpose, name in by_purpose.items() if name}
    if any(name.is_file() for name in names.values()):
        found = find_files((path for path in inputs if path != "-"), missing_ok=True)
        taken = dict.fromkeys((file.resolve() for file in found), "input")
    for purpose, name in names.items():
        is_stream = name == Path("-") or (name.exists() and not name.is_file())
        other = purpose if is_stream else taken.setdefault(name.resolve(), purpose)
        if other == purpose and not is_stream and mapping and is_file_of(mapping, name):
            other = "input"
        if other != purpose:
            raise ConfigError(
                f"{name} is both {other} and {purpose}. Write to a file outside the input."
            )
        if name.is_file():
            refuse_database(name)
        if name.name == PROJECT_FILE:
            raise ConfigError(f"{name} is a project file. Name another file as the {purpose}.")


def reject_as_dict(reject: Reject) -> dict[str, Any]:
    """A reject as a line of the rejects file: its cause, its place and its exact bytes."""
    place = reject.place
    line = {
        "cause": reject.cause,
        "detail": reject.detail,
        "file": place.origin,
        "record": place.number,
        "line": place.line,
        "offset": place.offset,
        "key": reject.key,
    }
    try:
        line["data"] = reject.data.decode()
    except UnicodeDecodeError:
        line["data_base64"] = b64encode(reject.data).decode()
    return {name: value for name, value in line.items() if value not in (None, "")}


def _default_rejects_path(output: Path | None) -> Path:
    """A path beside the output file or, without one, a name that no other run will take."""
    if output and (output.is_file() or not output.exists()) and output.parent != Path("/dev"):
        return output.with_name(output.name + REJECTS_SUFFIX)
    return Path(f"regesta-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}{REJECTS_SUFFIX}")


class _RejectFile:
    """Rejects as JSON lines. The file exists only if there is a reject."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO | None = None

    def write(self, reject: Reject) -> None:
        try:
            self._file = self._file or open(self.path, "wb", opener=open_privately)  # noqa: SIM115
            self._file.write(to_json(reject_as_dict(reject)) + b"\n")
            self._file.flush()
        except OSError as error:
            raise OutputError(
                f"cannot keep a rejected record in {self.path}: {error.strerror}. "
                "Name another file with --rejects."
            ) from None

    def remove_stale(self) -> None:
        """Remove an earlier run's file if this run has no rejects."""
        if self._file is None and self.path.is_file():
            self.path.unlink()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # `write` has told of it
                self._file.close()


class _IdConflictFinder:
    """Finds different documents that share an id within one file, without keeping ids in memory.

    Every id is logged to a temporary file, which is read again only if the hash of some id has come
    twice. The hashes are spread over buckets, so that one bucket at a time can be searched for
    repeats. They are kept as floats, which are quicker to sort.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BUFFERED_BYTES)  # noqa: SIM115
        self._log: list[_Span] = []
        self._buffered: list[float] = []
        self._spilled = [array("q") for _ in range(_BUCKETS)]  # offsets and sizes, in turn

    def add(self, documents: Sequence[Document], places: Sequence[Place]) -> None:
        """Log documents, each with the place of its record."""
        ids = [*map(_ID, documents)]
        if not all(ids) or any(map(_DELETED, documents)):
            live = [n for n, each in enumerate(documents) if each.id and not each.deleted]
            return self.add([documents[n] for n in live], [places[n] for n in live])
        digests = [*map(xxh3_64_intdigest, map(_BODY, documents))]
        self._log.append(self._write(msgpack.encode((ids, digests, places))))
        self._buffered += map(float, map(hash, zip(ids, map(_ORIGIN, places), strict=True)))
        if len(self._buffered) >= _BUFFERED_HASHES:
            self._spill()
        return None

    def find(self) -> Iterator[str]:
        """Describe each document that differs from an earlier one with its id."""
        repeated = set(self._repeated_hashes())
        firsts: dict[tuple[str, str], tuple[int, int]] = {}
        for span in self._log if repeated else ():
            entries = msgpack.decode(self._read(*span), type=_Entries)
            for name, digest, place in zip(*entries, strict=True):
                if float(hash((name, place.origin))) in repeated:
                    known, number = firsts.setdefault((name, place.origin), (digest, place.number))
                    if known != digest:
                        yield f'"{name}" in {place.origin}, records {number} and {place.number}'

    def close(self) -> None:
        self._file.close()

    def _repeated_hashes(self) -> Iterator[float]:
        self._spill()
        for spans in self._spilled:
            hashes = array("d", b"".join(map(self._read, spans[::2], spans[1::2])))
            if len(set(hashes)) < len(hashes):
                yield from (key for key, count in Counter(hashes).items() if count > 1)

    def _spill(self) -> None:
        hashes = array("d", sorted(self._buffered))
        edges = pairwise(bisect_left(hashes, edge) for edge in _EDGES)
        offset, _ = self._write(hashes.tobytes())
        for spans, (start, end) in zip(self._spilled, edges, strict=True):
            spans.extend((offset + start * hashes.itemsize, (end - start) * hashes.itemsize))
        self._buffered.clear()

    def _write(self, data: bytes) -> _Span:
        return self._file.seek(0, SEEK_END), self._file.write(data)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)
