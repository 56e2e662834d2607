"""Hands documents to a writer, and counts each record once the writer has answered."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from regesta.model.document import Document, Outcome, Result
from regesta.model.record import Notice, Piece, Record, Reject
from regesta.model.sink import Refusal, Writer
from regesta.pipeline.clashes import Clashes
from regesta.pipeline.reject_file import RejectFile
from regesta.pipeline.report import Report
from regesta.sinks.atomic_file import has_content

_Sent = list[tuple[Record, Outcome]]
_DOCUMENTS, _PLACE = attrgetter("documents"), attrgetter("place")
_FATE = attrgetter("deleted", "skipped")


def in_order(batch: list[Piece], results: list[Result]) -> Iterable[tuple[Piece, Result | Notice]]:
    """Pair each piece with what became of it. What was no record stands for itself."""
    if len(batch) == len(results):
        return zip(batch, results, strict=True)
    remaining = iter(results)
    return [(piece, next(remaining) if isinstance(piece, Record) else piece) for piece in batch]


def commit_unless_empty(writer: Writer, file: Path | None, report: Report) -> None:
    """A file with content is not replaced if every record was rejected."""
    if file and report.rejected and not (report.written or report.deleted) and has_content(file):
        report.warnings.add(f"nothing could be written, so {file} stays as it was")
    else:
        writer.commit()


class Delivery:
    def __init__(
        self, writer: Writer, rejects: RejectFile, clashes: Clashes | None, file: Path | None = None
    ) -> None:
        """`file` is the one that the writer's commit replaces."""
        self._file = file
        self.report = Report()
        self._writer = writer
        self._rejects = rejects
        self._clashes = clashes

    def deliver(self, batch: list[Piece], results: list[Result]) -> None:
        if not self._deliver_if_plain(batch, results):
            self._deliver_each(batch, results)

    def _deliver_if_plain(self, batch: list[Piece], results: list[Any]) -> bool:
        """Most batches are one document for each record, which takes no loop of ours."""
        if len(batch) != len(results) or {*map(type, results)} != {Outcome}:
            return False
        lists = [*map(_DOCUMENTS, results)]
        if {*map(len, lists)} != {1} or {*map(_FATE, results)} != {(False, None)}:
            return False
        documents = [*chain.from_iterable(lists)]
        if refusals := self._writer.write(documents):
            sent: list[Any] = [*zip(batch, results, strict=True)]
            self._count(self._without_refused(sent, documents, refusals))
        else:
            self.report.written += len(documents)
            if self._clashes:
                self._clashes.add(documents, [*map(_PLACE, batch)])
        return True

    def _deliver_each(self, batch: list[Piece], results: list[Result]) -> None:
        sent: _Sent = []
        documents: list[Document] = []
        for piece, result in in_order(batch, results):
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
        commit_unless_empty(self._writer, self._file, self.report)
        self._rejects.remove_stale()
        for clash in self._clashes.find() if self._clashes else ():
            self.report.clashes.add(1, clash)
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
                self.report.written += 1
        if self._clashes:
            places = [record.place for record, outcome in sent for _ in outcome.documents]
            self._clashes.add([it for _, outcome in sent for it in outcome.documents], places)

    def _reject(self, reject: Reject) -> None:
        self._rejects.write(reject)
        self.report.add_reject(reject)
        self.report.rejects_file = str(self._rejects.path)
