"""The walk from tag to tag between records. A record itself is leapt over."""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from regesta.formats import limits
from regesta.formats.xml import causes, edm, recognise
from regesta.formats.xml.document import Document
from regesta.formats.xml.envelope import identifier_of
from regesta.formats.xml.nesting import NestedRecords
from regesta.formats.xml.oai import VERBS, text_of
from regesta.formats.xml.recognise import OAI_PAYLOAD, OAI_RECORD
from regesta.formats.xml.tags import (
    CHILD,
    NAME,
    PREFIX,
    TAG,
    Scope,
    Tag,
    as_text,
    attributes,
    local_name,
    scope_of_doctype,
    unescape,
)
from regesta.formats.xml.window import KEPT_BYTES, Ending, Other, Window
from regesta.model.record import Context, Piece, Place, Record, Reject

_SEARCH_BYTES = 16 * 2**20  # a file with no known record so far has none
_MOST_SHAPES = 256
_ANY_TAG = re.compile(rb"</?(%b)" % NAME)
_MARKUP = re.compile(r"<[^<>]*>")
_BLANK = b" \t\r\n\xef\xbb\xbf\x00\x1a"  # with byte order marks and padding
_VOID_HTML = frozenset({b"br", b"hr"})
_ENVELOPE_PARTS = frozenset({b"resumptionToken", b"responseDate", b"request"})
_NEVER_NESTED = frozenset({"marcxml", "lido", "edm"})


class Shape(Struct, frozen=True):
    """How the records with one kind of start tag are cut."""

    kind: str  # "plain", "selected", "oai", "header", "sru" or "edm"
    context: Context
    scope: Scope  # inside the start tag
    patience: int = KEPT_BYTES  # see Window.find_end


@dataclass
class Frame:
    """An open element that is no record."""

    name: bytes
    scope: Scope
    start: int = 0  # offsets in the document
    content: int = 0
    has_records: bool = False
    shapes: dict[bytes, Shape] = field(default_factory=dict)
    children: set[bytes] = field(default_factory=set)


class Walk:
    """Walks a file or, given `within`, the payload of one of its OAI or SRU records."""

    def __init__(
        self, document: Document, window: Window, within: Scope | None = None, offset: int = 0
    ) -> None:
        self._document = document
        self._window = window
        self._is_payload = within is not None
        self._frames = [Frame(b"", within or Scope())]
        self._parents: list[bytes] = []  # local names of the frames
        self._roots: set[bytes] = set()
        self._payloads: dict[bytes, Context] = {}
        window.offset = window.keep_from = offset

    def __iter__(self) -> Iterator[Piece]:
        # One turn of this loop is all that a common record costs.
        window, document = self._window, self._document
        while True:
            tag = window.tag()
            if tag is None:
                kind, data = window.other()
                if kind is Other.END:
                    break
                yield from self._between(kind, data)
            elif tag[2]:
                yield from self._close(tag)
            else:
                frame = self._frames[-1]
                key = tag[1] if b"xml" in tag[4] else tag[3]
                shape = frame.shapes.get(key) or self._learn_shape(tag, key)
                if shape is None:
                    yield from self._open(tag)
                    if self._is_hopeless():
                        return
                    continue
                if shape.kind == "plain" and not tag[5]:
                    end, ending = window.find_end(tag[3], len(tag[1]), None, shape.patience)
                    if ending is Ending.CLOSED:
                        start, window.position = window.position, end
                        window.keep_from = window.offset + end
                        place = document.next_place(window.offset + start)
                        yield Record(window.data[start:end], shape.context, place)
                        continue
                yield from self._cut(tag, shape)
                window.keep_from = window.offset + window.position
        ending_early = list(self._end_document())
        if not self._is_payload:
            yield from document.take_notices()
        yield from ending_early

    # Telling records from the elements around them

    def _learn_shape(self, tag: Tag, key: bytes) -> Shape | None:
        frame = self._frames[-1]
        shape = self._shape(tag, frame.scope, frame.scope.inside(tag[4]))
        if shape:
            if len(frame.shapes) >= _MOST_SHAPES:
                frame.shapes.clear()
            frame.shapes[key] = shape
            frame.has_records = True
            self._document.record_names.add(local_name(tag[3]))
            for name in frame.children:
                self._document.note(causes.element_outside(as_text(name)))
        return shape

    def _shape(self, tag: Tag, outer: Scope, scope: Scope) -> Shape | None:
        document, parents, local = self._document, self._parents, local_name(tag[3])
        parent = parents[-1] if parents else b""
        if not self._is_payload:
            if recognise.is_oai_record(tag, scope, parent):
                return Shape("oai", outer.context("xml", "oai"), scope)
            if local == b"header" and parent == b"ListIdentifiers":
                return Shape("header", outer.context("xml", "oai"), scope, 0)
            if local == b"recordData" and parent == b"record":
                return Shape("sru", outer.context("xml"), scope, 0)
            if local == b"record" and b"searchRetrieveResponse" in parents:
                return None
        format = recognise.format_of(tag[3], scope, tag.string, tag.end())
        if document.selection and not document.selection.matches(local, parents):
            return None
        is_record = document.selection or recognise.is_plain_record(tag[3], scope, parents)
        is_whole_payload = self._is_payload and not parents and local not in recognise.COLLECTIONS
        if not (format or is_record or is_whole_payload):
            return None
        kind = (
            "edm"
            if format == "edm"
            else "plain"
            if format or not document.selection
            else "selected"
        )
        patience = 0 if format in _NEVER_NESTED or kind == "selected" else KEPT_BYTES
        return Shape(kind, outer.context(document.format or format or "xml"), scope, patience)

    def _is_hopeless(self) -> bool:
        document = self._document
        return not (document.count or document.selection) and self._window.offset > _SEARCH_BYTES

    # Records

    def _cut(self, tag: Tag, shape: Shape) -> Iterator[Piece]:
        window, selection = self._window, self._document.selection
        name, opening = tag[3], tag[1]
        end, ending = tag.end(), Ending.CLOSED
        if not tag[5]:
            neighbour = OAI_RECORD if shape.kind == "oai" else None
            end, ending = window.find_end(name, len(opening), neighbour, shape.patience)
        start = window.position
        if (
            selection
            and shape.kind == "selected"
            and (
                ending is not Ending.CLOSED
                or selection.has_other_name_in(window.data, start + 1, end)
            )
        ):
            scope, format = self._frames[-1].scope, shape.context.format
            place = self._document.next_place
            yield from NestedRecords(window, selection, self._parents, scope, format, place)
            self._give_up_at_end()
            return
        if ending is Ending.TOO_FAR:
            yield self._too_large(name, shape)
            return
        if ending is not Ending.CLOSED:
            end, ending = self._before_end_of_parent(start, end, ending)
        data, offset = window.data[start:end], window.offset + start
        window.position = end
        if shape.kind == "edm" and edm.has_many_objects(data):
            yield from self._edm_objects(data, offset, shape, ending)
        elif ending is not Ending.CLOSED:
            yield self._unclosed(data, offset, name, shape, ending)
        elif shape.kind == "oai":
            yield from self._oai_record(data, offset, shape)
        elif shape.kind == "header":
            context = self._oai_context(shape, self._format_of_deletions())
            yield Record(b"<record>%b</record>" % data, context, self._document.next_place(offset))
        elif shape.kind == "sru":
            content = b"" if tag[5] else data[len(opening) : data.rindex(b"<")]
            yield from self._sru_record(content, offset + len(opening), shape)
        else:
            yield Record(data, shape.context, self._document.next_place(offset))

    def _before_end_of_parent(self, start: int, end: int, ending: Ending) -> tuple[int, Ending]:
        """A record that lacks its end tag stops, at the latest, where its list does."""
        if self._parents:
            found = self._window.data.rfind(b"</%b>" % self._frames[-1].name, start, end)
            if found >= 0 and not (ending is Ending.MISSING and self._parents[-1] == b"metadata"):
                return found, Ending.INTERRUPTED
        return end, ending

    def _unclosed(
        self, data: bytes, offset: int, name: bytes, shape: Shape, ending: Ending
    ) -> Reject:
        place = self._document.next_place(offset)
        if ending is Ending.MISSING:
            self._give_up_at_end()
            return Reject(causes.ENDS_EARLY, "it breaks off inside this record", place, data)
        # The gap may have taken other records with it, unless the content came to its end.
        is_alone = shape.kind == "oai" and data.rstrip().endswith(b"metadata>")
        key = identifier_of(data) if is_alone else None
        return Reject(causes.NO_END_TAG, f"</{as_text(name)}> is missing", place, data, key)

    def _give_up_at_end(self) -> None:
        """Once a record is reported as cut off, its open ancestors need no second report."""
        if self._window.position >= len(self._window.data):
            del self._frames[1:], self._parents[:]

    def _too_large(self, name: bytes, shape: Shape) -> Reject:
        window = self._window
        start = window.data[window.position : window.position + KEPT_BYTES]
        reject = causes.too_large(self._document.next_place(window.offset + window.position), start)
        if shape.kind == "edm":
            reject.detail = "have the EDM export written as several files, or one for each object"
        window.position += 1
        outer_end = rb"|(?=</%b>)" % re.escape(self._frames[-1].name)
        own_start = OAI_RECORD.pattern if shape.kind == "oai" else rb"<%b[\s>]" % re.escape(name)
        window.skip_to(re.compile(own_start + outer_end, re.S))
        return reject

    def _oai_record(self, data: bytes, offset: int, shape: Shape) -> Iterable[Piece]:
        document = self._document
        payload = OAI_PAYLOAD.search(data)
        if payload is None:
            context = self._oai_context(shape, self._format_of_deletions())
            return [Record(data, context, document.next_place(offset))]
        if self._is_sought_inside(payload):
            scope = shape.scope.inside(payload[1] or b"")
            start = payload.start(2) - 1
            end = data.rfind(b"</", start, data.rfind(b"metadata>"))
            return self._payload(
                data[start:end] if end > 0 else data[start:], offset + start, scope
            )
        key = b"%b %d" % (payload[0], hash(shape.context))
        if key not in self._payloads:
            if len(self._payloads) >= _MOST_SHAPES:
                self._payloads.clear()
            self._payloads[key] = self._oai_context(shape, _format_of_payload(payload, shape.scope))
        context = self._payloads[key]
        document.oai_format = context.format
        return [Record(data, context, document.next_place(offset))]

    def _is_sought_inside(self, payload: Tag) -> bool:
        """Whether the records are parts of the payload, so that the header is none of theirs."""
        selection, local = self._document.selection, local_name(payload[2])
        if local in recognise.COLLECTIONS:
            child = CHILD.match(payload.string, payload.end())
            if not child or not selection or selection.has_name(local_name(child[1])):
                return _has_several_children(payload)
        return bool(
            selection and not selection.has_name(b"record") and not selection.has_name(local)
        )

    def _oai_context(self, shape: Shape, format: str) -> Context:
        inherited = shape.context
        format = self._document.format or format
        return Context(format, "oai", inherited.namespaces, inherited.language, inherited.entities)

    def _format_of_deletions(self) -> str:
        document, window = self._document, self._window
        while not document.oai_format:
            if payload := OAI_PAYLOAD.search(window.data, window.position):
                while len(window.data) - payload.end() < 2**14 and window.grow():
                    payload = OAI_PAYLOAD.search(window.data, window.position) or payload
                document.oai_format = _format_of_payload(payload, self._frames[-1].scope)
            elif not window.grow():
                document.oai_format = recognise.format_of_prefix(document.metadata_prefix)
        return document.oai_format

    def _sru_record(self, content: bytes, offset: int, shape: Shape) -> Iterator[Piece]:
        document, scope = self._document, shape.scope
        if not CHILD.match(content):  # packed as a string, which inherits nothing
            content, scope = unescape(content), Scope()
        root = CHILD.match(content)
        if root is None:
            yield Reject(causes.EMPTY_SRU_RECORD, "", document.next_place(offset), content)
        elif local_name(root[1]) in (b"diagnostic", b"diagnostics"):
            detail = _plain(as_text(content))
            yield Reject(causes.SERVER_ERROR, detail, document.next_place(offset), content)
        else:
            yield from self._payload(content, offset, scope)

    def _payload(self, data: bytes, offset: int, scope: Scope) -> Iterator[Piece]:
        count = self._document.count
        yield from Walk(self._document, Window(None, data), scope, offset)
        if self._document.count == count:
            self._document.note(causes.NOTHING_SELECTED)

    def _edm_objects(
        self, data: bytes, offset: int, shape: Shape, ending: Ending
    ) -> Iterator[Piece]:
        document, root = self._document, TAG.match(data)
        assert root
        groups, unused = edm.by_object(list(edm.resources(data, root.end())))
        doubtful = [resource for resource in unused if not resource.is_whole]
        for group in groups:
            if ending is not Ending.CLOSED and not (
                edm.has_aggregation(group) and all(resource.is_whole for resource in group)
            ):
                doubtful += group
                continue
            parts = b"\n".join([root[1], *(r.data for r in group), b"</%b>" % root[3]])
            yield Record(parts, shape.context, document.next_place(offset + group[0].offset))
        remains = b"\n".join(resource.data for resource in doubtful)
        start = offset + (doubtful[0].offset if doubtful else len(data))
        if ending is not Ending.CLOSED:
            yield self._unclosed(remains, start, root[3], shape, ending)
        elif doubtful:
            remains = b"\n".join(resource.data for resource in unused)
            yield Reject(causes.DAMAGED_TAGS, "", document.next_place(start), remains)
        elif unused:
            document.note(causes.UNUSED_RESOURCES)

    # What surrounds the records

    def _open(self, tag: Tag) -> Iterator[Piece]:
        window, document, frame = self._window, self._document, self._frames[-1]
        local, start = local_name(tag[3]), window.offset + window.position
        if self._is_remains_of_record(tag, local):
            yield from self._recover(start, True)
            return
        if not document.count:
            document.census.add((*self._parents, local), bool(tag[4].strip()))
        if not self._is_payload and (yield from self._server_message(tag, local)):
            return
        window.position += len(tag[1])
        if not self._parents and self._is_stray(local):
            document.note(causes.TEXT_OUTSIDE)
            return
        if local not in _ENVELOPE_PARTS and self._parents and not self._is_in_sru_envelope():
            if frame.has_records:
                document.note(causes.element_outside(as_text(local)))
            elif len(frame.children) < 10:
                frame.children.add(local)
        if not tag[5] and local not in _VOID_HTML and len(self._parents) < limits.XML_NESTING:
            if not self._parents:
                self._roots.add(local)
            content = window.offset + window.position
            self._frames.append(Frame(tag[3], frame.scope.inside(tag[4]), start, content))
            self._parents.append(local)

    def _is_in_sru_envelope(self) -> bool:
        return self._parents[-1] == b"record" and b"searchRetrieveResponse" in self._parents

    def _is_stray(self, local: bytes) -> bool:
        """Whether a top-level element is a server's chatter rather than a further document."""
        is_further = local in self._roots or local in recognise.COLLECTIONS or local == b"OAI-PMH"
        return local in _VOID_HTML or bool(self._document.count and self._roots and not is_further)

    def _is_remains_of_record(self, tag: Tag, local: bytes) -> bool:
        if local == b"header":
            in_list = not recognise.OAI_LISTS.isdisjoint(self._parents)
            return in_list or self._frames[-1].scope.vocabulary(tag[3]) == "oai"
        return local in recognise.RECORD_PARTS and not self._document.selection

    def _server_message(self, tag: Tag, local: bytes) -> Generator[Piece, None, bool]:
        """Take in what an OAI or SRU server says of the request. True if the element is done."""
        document, window = self._document, self._window
        parent = self._parents[-1] if self._parents else b""
        place = Place(document.origin, 0, window.offset + window.position)
        if parent == b"OAI-PMH" and local == b"request":
            document.metadata_prefix = attributes(tag[4]).get("metadataPrefix", "")
            return False
        if parent == b"OAI-PMH" and local == b"error":
            said = f"{attributes(tag[4]).get('code', 'no code')}: {_plain(text_of(window, tag))}"
            document.refusal = f"is an OAI-PMH error reply ({said}). Correct the request."
            if document.count:
                yield Reject(causes.SERVER_ERROR, said, place, b"")
            return True
        if parent == b"OAI-PMH" and local in VERBS - recognise.OAI_LISTS - {b"ListIdentifiers"}:
            if document.selection:
                return False
            text_of(window, tag)
            document.refusal = (
                f"is an OAI-PMH {as_text(local)} reply, which has no records. "
                "Ask the server for verb=ListRecords."
            )
            document.note(causes.element_outside(as_text(local)))
            return True
        if local == b"diagnostics" and parent in (b"searchRetrieveResponse", b""):
            if said := _plain(text_of(window, tag)):
                document.refusal = f"is an SRU error reply ({said}). Correct the request."
                document.note(causes.SERVER_WARNING)
            return True
        return False

    def _close(self, tag: Tag) -> Iterator[Piece]:
        window, document = self._window, self._document
        if tag[3] == self._frames[-1].name:
            window.position = tag.end()
            self._pop(len(self._frames) - 1)
            return
        depth = next((n for n, frame in enumerate(self._frames) if frame.name == tag[3]), 0)
        start = window.offset + window.position
        if depth:
            window.position = tag.end()
            self._pop(depth)
            document.note(causes.MARKUP_OUTSIDE)
        elif self._could_be_record(local_name(tag[3])):
            yield from self._recover(start, False)
        else:
            window.position = tag.end()
            document.note(causes.MARKUP_OUTSIDE)

    def _pop(self, depth: int) -> None:
        del self._frames[depth:], self._parents[depth - 1 :]

    def _between(self, kind: Other, data: bytes) -> Iterator[Piece]:
        document, frame = self._document, self._frames[-1]
        if kind is Other.DECLARATION and not self._is_payload:
            yield from self._end_document()
            self._frames[0] = Frame(b"", Scope())
            self._roots.clear()
        elif kind is Other.DOCTYPE and not self._parents:
            self._frames[0] = Frame(b"", scope_of_doctype(data))
        elif kind is Other.BROKEN:
            document.note(causes.MARKUP_OUTSIDE)
            if not self._parents and _ANY_TAG.match(self._window.data, self._window.position - 1):
                yield from self._broken_root()
        elif kind is Other.TEXT and (frame.has_records or not self._parents) and data.strip(_BLANK):
            document.note(causes.TEXT_OUTSIDE)

    def _broken_root(self) -> Iterator[Piece]:
        """A file of bare records, or of whole documents, may break off in a start tag."""
        window = self._window
        if window.data.find(b">", window.position) < 0:
            self._frames.append(Frame(b"...", Scope(), window.offset + window.position - 1))
            self._parents.append(b"")
        return iter(())

    def _end_document(self) -> Iterator[Piece]:
        document, window = self._document, self._window
        if self._parents and document.count:
            end = window.position
            start = max(window.keep_from - window.offset, 0)
            detail = f"<{as_text(self._frames[1].name)}> is never closed, so records may be missing"
            place = Place(document.origin, 0, window.offset + end)
            yield Reject(causes.ENDS_EARLY, detail, place, window.data[start:end].strip())
        elif self._parents and window.position >= len(window.data):
            document.is_cut_off = True
        self._pop(1)

    # Damage

    def _could_be_record(self, local: bytes) -> bool:
        document = self._document
        if document.selection and document.selection.has_name(local):
            return True
        return local in (document.record_names or recognise.RECORD_NAMES)

    def _recover(self, found_at: int, is_inside: bool) -> Iterator[Piece]:
        """Set aside a record that went unnoticed, because its start tag is damaged."""
        window, document, frames = self._window, self._document, self._frames
        depth = len(frames)
        while depth > 1 and not self._is_list(depth - 1):
            depth -= 1
        start = max(window.keep_from, frames[depth - 1].content)
        self._pop(depth)
        window.keep_from = start
        if is_inside:
            self._skip_remains()
        else:
            window.position = window.data.index(b">", window.position) + 1
        data = window.data[max(0, start - window.offset) : window.position].strip()
        window.keep_from = window.offset + window.position
        if re.search(rb"<[^/]", data) or not data.startswith(b"<"):
            detail = f"near {as_text(data[:60])!r}"
            place = document.next_place(min(start, found_at))
            yield Reject(causes.DAMAGED_TAGS, detail, place, data)
        else:
            document.note(causes.MARKUP_OUTSIDE)

    def _is_list(self, depth: int) -> bool:
        """Whether an open element is taken to hold records, rather than to be a damaged one."""
        local = self._parents[depth - 1]
        known = local in recognise.COLLECTIONS or local in recognise.OAI_LISTS
        return known or depth == 1 or self._frames[depth].has_records

    def _skip_remains(self) -> None:
        """Move on to the next record, or to the end of the list."""
        window, document = self._window, self._document
        is_oai = local_name(TAG.match(window.data, window.position)[3]) == b"header"  # type: ignore[index]
        names = b"|".join(map(re.escape, document.record_names or recognise.RECORD_NAMES))
        next_record = OAI_RECORD.pattern if is_oai else rb"<%b(?:%b)[\s>]" % (PREFIX, names)
        end_of_list = rb"</%b\s*>|<%bresumptionToken" % (re.escape(self._frames[-1].name), PREFIX)
        window.position += 1
        window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))


def _format_of_payload(payload: Tag, scope: Scope) -> str:
    scope = scope.inside(payload[1] or b"").inside(payload[3])
    name, data, content = payload[2], payload.string, payload.end()
    if local_name(name) in recognise.COLLECTIONS and (child := CHILD.match(data, content)):
        name, scope, content = child[1], scope.inside(child[2]), child.end()
    is_bare_field = scope.vocabulary(name) in ("dc", "dcterms")
    return recognise.format_of(name, scope, data, content) or ("dc" if is_bare_field else "xml")


def _has_several_children(payload: Tag) -> bool:
    window = Window(None, payload.string)
    first = CHILD.match(payload.string, payload.end())
    if not first:
        return False
    window.position = first.start(1) - 1
    end = (
        first.end()
        if first[3]
        else window.find_end(first[1], first.end() - window.position, None, 0)[0]
    )
    return bool(CHILD.match(payload.string, end))


def _plain(markup: str) -> str:
    return " ".join(_MARKUP.sub(" ", markup).split())[:300]
