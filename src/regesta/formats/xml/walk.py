"""The walk from tag to tag between records. A record itself is leapt over."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.xml import causes, recognise, remains
from regesta.formats.xml.cutting import cut
from regesta.formats.xml.encoding import declared_name
from regesta.formats.xml.messages import take_message
from regesta.formats.xml.runs import run
from regesta.formats.xml.shapes import shape_of
from regesta.formats.xml.tags import NAME, Scope, Tag, as_text, local_name, scope_of_doctype
from regesta.formats.xml.trail import Frame, Payload, Shape, Trail
from regesta.formats.xml.window import Other, Window
from regesta.model.record import Piece, Record, Reject

_MOST_NAMES = 10
_NAME = re.compile(NAME)
_BLANK = b" \t\r\n\xef\xbb\xbf\x00\x1a"  # with byte order marks and padding
_ENVELOPE_PARTS = frozenset({b"resumptionToken", b"responseDate", b"request"})
_VOID_HTML = frozenset({b"br", b"hr"})
_HTML = frozenset(b"html head body meta link h1 p pre div span font b i table tr td".split())


def walk(trail: Trail) -> Iterator[Piece]:
    window, document = trail.window, trail.document
    is_sure = document.selection or trail.is_payload
    while is_sure or document.count or window.offset < limits.XML_SEARCH_BYTES:
        tag = window.tag()
        if tag is None:
            kind, data = window.other()
            if kind is Other.END:
                _end_document(trail)
                return
            yield from _between(trail, kind, data)
        elif tag[2]:
            yield from _close(trail, tag)
        elif shape := shape_of(trail, tag):
            start = window.position
            yield from run(trail, tag, shape)
            if window.position == start:
                yield from _cut_one(trail, tag, shape)
            window.keep_from = trail.offset
        else:
            yield from _open(trail, tag)


def _cut_one(trail: Trail, tag: Tag, shape: Shape) -> Iterator[Piece]:
    for piece in cut(trail, tag, shape):
        if isinstance(piece, Payload):
            yield from _walk_payload(trail, piece)
        else:
            yield piece


def _walk_payload(outer: Trail, payload: Payload) -> Iterator[Piece]:
    document, window = outer.document, Window(None, payload.data)
    window.offset = window.keep_from = payload.offset
    count = document.count
    for piece in walk(Trail(document, window, payload.scope)):
        if (header := payload.header) and isinstance(piece, Record):
            parent = piece.context.parent or header.id
            piece.context = replace(piece.context, parent=parent, shared_header=header)
        yield piece
    if document.count == count:
        document.note(causes.NOTHING_SELECTED)


def _open(trail: Trail, tag: Tag) -> Iterable[Piece]:
    document, local = trail.document, local_name(tag[3])
    if remains.is_part_of_record(trail, tag):
        return remains.set_aside_from_inside(trail, is_oai=local == b"header")
    if not document.count:
        document.census.add((*trail.parents, local), bool(tag[4].strip()))
    if not trail.is_payload and take_message(trail, tag):
        return ()
    trail.window.position += len(tag[1])
    if not trail.parents and (local in _VOID_HTML or (document.count and local in _HTML)):
        document.note(causes.TEXT_OUTSIDE)  # a server's warnings
        return ()
    if trail.parents and trail.frames[-1].shapes and local in document.record_names and not tag[5]:
        return remains.set_aside_from_inside(trail, is_oai=False)
    _note_other_child(trail, local)
    if not tag[5] and local not in _VOID_HTML:
        _enter(trail, tag)
    return ()


def _note_other_child(trail: Trail, local: bytes) -> None:
    frame = trail.frames[-1]
    if local in _ENVELOPE_PARTS or trail.parent in (b"", b"record"):
        return
    if frame.shapes:
        trail.document.note(causes.element_outside(as_text(local)))
    elif len(frame.other_children) < _MOST_NAMES:
        frame.other_children.add(local)


def _enter(trail: Trail, tag: Tag) -> None:
    if len(trail.parents) < limits.XML_NESTING:
        trail.enter(tag)
    elif trail.parents[0].lower() != b"html":  # which is refused with a better reason
        raise InputError(
            f"{trail.document.origin}: its elements are nested more than {limits.XML_NESTING} "
            "levels deep. Check the export for missing end tags."
        )


def _close(trail: Trail, tag: Tag) -> Iterable[Piece]:
    trail.window.position = tag.end()
    for depth in range(len(trail.parents), 0, -1):
        if trail.frames[depth].name == tag[3]:
            if depth < len(trail.parents):
                trail.document.note(causes.MARKUP_OUTSIDE)
            trail.leave_to(depth - 1)
            return ()
    if remains.is_name_of_record(trail, tag[3]):
        return remains.set_aside_from_end(trail)
    is_html = not trail.parents and tag[3] in _HTML
    trail.document.note(causes.TEXT_OUTSIDE if is_html else causes.MARKUP_OUTSIDE)
    return ()


def _between(trail: Trail, kind: Other, data: bytes) -> Iterable[Piece]:
    is_among_records = bool(trail.frames[-1].shapes)
    if kind in (Other.TEXT, Other.BROKEN) and trail.parents and data.strip():
        trail.document.has_text = True
    if kind is Other.DECLARATION and not trail.is_payload:
        trail.document.declare(declared_name(data))
    if kind is Other.DECLARATION and _goes_on_with_list(trail):
        trail.document.note(causes.INNER_DECLARATION)
    elif kind is Other.DECLARATION and not trail.is_payload:
        _end_document(trail)
        trail.frames[0] = Frame(b"", Scope())
    elif kind is Other.DOCTYPE and not trail.parents:
        trail.frames[0] = Frame(b"", scope_of_doctype(data))
    elif kind is Other.BROKEN:
        return _broken_tag(trail)
    elif kind is Other.TEXT and is_among_records and data.rstrip().endswith(b"/>"):
        return remains.set_aside_from_end(trail)  # an empty element that lost its "<"
    elif kind is Other.TEXT and (is_among_records or not trail.parents) and data.strip(_BLANK):
        trail.document.note(causes.TEXT_OUTSIDE)
    return ()


def _goes_on_with_list(trail: Trail) -> bool:
    """Files of one record each are often joined inside a wrapper, declarations and all."""
    if not (trail.frames[-1].shapes or trail.parent in recognise.LISTS) or not trail.parents:
        return False
    tag = trail.window.tag()
    return bool(tag and remains.is_name_of_record(trail, tag[3]))


def _broken_tag(trail: Trail) -> Iterable[Piece]:
    window = trail.window
    name = _NAME.match(window.data, window.position)
    if name and remains.is_name_of_record(trail, name[0]):
        return remains.set_aside_from_inside(trail, is_oai=False)
    if not trail.parents and window.data.find(b">", window.position) < 0:
        window.position = len(window.data)
        _ends_early(trail, "it breaks off inside a tag")
    else:
        trail.document.note(causes.MARKUP_OUTSIDE)
    return ()


def _end_document(trail: Trail) -> None:
    if trail.parents:
        root, has_records = trail.frames[1], trail.document.count > trail.frames[1].records_before
        # Anything else that is left open before a declaration is a server's warning.
        if has_records or trail.is_at_end or trail.parents[0] in recognise.LISTS:
            _ends_early(trail, f"<{as_text(root.name)}> is never closed")
    trail.leave_to(0)


def _ends_early(trail: Trail, sign: str) -> None:
    detail, data = f"{sign}, so records may be missing", trail.passed_since(trail.window.keep_from)
    trail.document.faults.append(Reject(causes.ENDS_EARLY, detail, trail.here(), data))
