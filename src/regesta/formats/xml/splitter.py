"""The XML splitter: finds the records in a file without parsing it.

It goes from tag to tag between the records, and hands each record's start tag to `extraction`. All
XML formats are split and parsed alike, and differ only in their preset.
"""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from msgspec.structs import replace

from regesta.errors import InputError
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.xml import causes, detection
from regesta.formats.xml.encoding import declared_name, utf8_reader
from regesta.formats.xml.extraction import extract_record, extract_uniform_records
from regesta.formats.xml.oai import text_of
from regesta.formats.xml.state import ElementStack, FileState, OpenElement, Payload, RecordLayout
from regesta.formats.xml.tags import (
    NAME,
    PREFIX,
    Tag,
    XmlScope,
    as_text,
    attributes,
    local_name,
    plain_text,
    scope_of_doctype,
)
from regesta.formats.xml.window import KEPT_BYTES, TokenKind, XmlWindow
from regesta.model.record import Parsed, Piece, Place, Record, Reject

_MAX_LAYOUTS = 256
_NEVER_NESTED = frozenset({"marcxml", "lido"})

_OTHER_VERBS = frozenset({b"Identify", b"ListMetadataFormats", b"ListSets"})

_ONLY_END_TAGS = re.compile(rb"(?:</[^<>]*+>\s*+)*+")

_MAX_NAMES = 10
_NAME = re.compile(NAME)
_BLANK = b" \t\r\n\xef\xbb\xbf\x00\x1a"  # with byte order marks and padding
_ENVELOPE_PARTS = frozenset({b"resumptionToken", b"responseDate", b"request"})
_VOID_HTML = frozenset({b"br", b"hr"})
_HTML = frozenset(b"html head body meta link h1 p pre div span font b i table tr td".split())


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    """Yield the records, rejects and notices of a file. Raises InputError if it has no records."""
    file = FileState(origin, options)
    read = utf8_reader(stream, origin, options.encoding, file.note)
    yield from _walk(ElementStack(file, XmlWindow(read)))
    yield from file.final_pieces()


def _parse(record: Record) -> Parsed:
    import regesta.formats.xml.parser as parser  # splitting needs no lxml

    return parser.parse_xml(record)


DC = Format("xml", split, _parse, "dc-finc")
ESE = Format("xml", split, _parse, "dc-finc")
EDM = Format("xml", split, _parse, "dc-finc")
LIDO = Format("xml", split, _parse, "lido-finc")
OTHER = Format("xml", split, _parse)


# The main loop


def _walk(stack: ElementStack) -> Iterator[Piece]:
    """Read to the end of a file or payload. Give up if no known record shows up early enough."""
    window, file = stack.window, stack.file
    has_no_search_limit = file.pattern or stack.is_payload
    while has_no_search_limit or file.count or window.offset < limits.XML_SEARCH_BYTES:
        tag = window.next_tag()
        if tag is None:
            kind, data = window.next_token()
            if kind is TokenKind.END:
                _end_root(stack)
                return
            yield from _on_token(stack, kind, data)
        elif tag["is_end"]:
            yield from _on_end_tag(stack, tag)
        elif layout := _layout_of(stack, tag):
            start = window.position
            yield from extract_uniform_records(stack, tag, layout)
            if window.position == start:
                yield from _extract_one(stack, tag, layout)
            window.keep_from = stack.offset
        else:
            yield from _on_start_tag(stack, tag)


def _extract_one(stack: ElementStack, tag: Tag, layout: RecordLayout) -> Iterator[Piece]:
    for piece in extract_record(stack, tag, layout):
        if isinstance(piece, Payload):
            yield from _walk_payload(stack, piece)
        else:
            yield piece


def _walk_payload(outer: ElementStack, payload: Payload) -> Iterator[Piece]:
    """Split the content of an OAI or SRU record that holds records of its own."""
    file, window = outer.file, XmlWindow(None, payload.data)
    window.offset = window.keep_from = payload.offset
    count = file.count
    for piece in _walk(ElementStack(file, window, payload.scope)):
        if (header := payload.header) and isinstance(piece, Record):
            parent = piece.context.parent or header.id
            piece.context = replace(piece.context, parent=parent, shared_header=header)
        yield piece
    if file.count == count:
        file.note(causes.NOTHING_SELECTED)


def _on_start_tag(stack: ElementStack, tag: Tag) -> Iterable[Piece]:
    """Handle a start tag that begins no record."""
    file, local = stack.file, local_name(tag["name"])
    if _is_part_of_record(stack, tag):
        return _reject_to_next_record(stack, is_oai=local == b"header")
    if not file.count:
        file.element_counts.add((*stack.parents, local), bool(tag["attributes"].strip()))
    if not stack.is_payload and _read_server_message(stack, tag):
        return ()
    stack.window.position += len(tag["whole"])
    if not stack.parents and (local in _VOID_HTML or (file.count and local in _HTML)):
        file.note(causes.TEXT_OUTSIDE)  # a server's warnings
        return ()
    if (
        stack.parents
        and stack.elements[-1].layouts
        and local in file.record_names
        and not tag["is_empty"]
    ):
        return _reject_to_next_record(stack, is_oai=False)
    _note_other_child(stack, local)
    if not tag["is_empty"] and local not in _VOID_HTML:
        _enter(stack, tag)
    return ()


def _note_other_child(stack: ElementStack, local: bytes) -> None:
    element = stack.elements[-1]
    if local in _ENVELOPE_PARTS or stack.parent in (b"", b"record"):
        return
    if element.layouts:
        stack.file.note(causes.element_outside(as_text(local)))
    elif len(element.other_children) < _MAX_NAMES:
        element.other_children.add(local)


def _enter(stack: ElementStack, tag: Tag) -> None:
    if len(stack.parents) < limits.XML_NESTING:
        stack.enter(tag)
    elif stack.parents[0].lower() != b"html":  # which is refused with a better reason
        raise InputError(
            f"{stack.file.origin}: its elements are nested more than {limits.XML_NESTING} "
            "levels deep. Check the export for missing end tags."
        )


def _on_end_tag(stack: ElementStack, tag: Tag) -> Iterable[Piece]:
    stack.window.position = tag.end()
    for depth in range(len(stack.parents), 0, -1):
        if stack.elements[depth].name == tag["name"]:
            if depth < len(stack.parents):
                stack.file.note(causes.MARKUP_OUTSIDE)
            stack.pop_to(depth - 1)
            return ()
    if _is_name_of_record(stack, tag["name"]):
        return _reject_to_here(stack)
    is_html = not stack.parents and tag["name"] in _HTML
    stack.file.note(causes.TEXT_OUTSIDE if is_html else causes.MARKUP_OUTSIDE)
    return ()


def _on_token(stack: ElementStack, kind: TokenKind, data: bytes) -> Iterable[Piece]:
    """Handle anything but a tag: text, a comment, a declaration or a broken tag."""
    is_among_records = bool(stack.elements[-1].layouts)
    if kind in (TokenKind.TEXT, TokenKind.BROKEN) and stack.parents and data.strip():
        stack.file.has_text = True
    if kind is TokenKind.DECLARATION and not stack.is_payload:
        stack.file.declare(declared_name(data))
    if kind is TokenKind.DECLARATION and _continues_list(stack):
        stack.file.note(causes.INNER_DECLARATION)
    elif kind is TokenKind.DECLARATION and not stack.is_payload:
        _end_root(stack)
        stack.elements[0] = OpenElement(b"", XmlScope())
    elif kind is TokenKind.DOCTYPE and not stack.parents:
        stack.elements[0] = OpenElement(b"", scope_of_doctype(data))
    elif kind is TokenKind.BROKEN:
        return _on_broken_tag(stack)
    elif kind is TokenKind.TEXT and is_among_records and data.rstrip().endswith(b"/>"):
        return _reject_to_here(stack)  # an empty element that lost its "<"
    elif kind is TokenKind.TEXT and (is_among_records or not stack.parents) and data.strip(_BLANK):
        stack.file.note(causes.TEXT_OUTSIDE)
    return ()


def _continues_list(stack: ElementStack) -> bool:
    """Whether the list of records goes on after an XML declaration.

    Files of one record each are often joined inside a wrapper, with their declarations.
    """
    if not (stack.elements[-1].layouts or stack.parent in detection.LISTS) or not stack.parents:
        return False
    tag = stack.window.next_tag()
    return bool(tag and _is_name_of_record(stack, tag["name"]))


def _on_broken_tag(stack: ElementStack) -> Iterable[Piece]:
    window = stack.window
    name = _NAME.match(window.data, window.position)
    if name and _is_name_of_record(stack, name[0]):
        return _reject_to_next_record(stack, is_oai=False)
    if not stack.parents and window.data.find(b">", window.position) < 0:
        window.position = len(window.data)
        _ends_early(stack, "it breaks off inside a tag")
    else:
        stack.file.note(causes.MARKUP_OUTSIDE)
    return ()


def _end_root(stack: ElementStack) -> None:
    """Close all open elements, and report a file that was cut off."""
    if stack.parents:
        root, has_records = stack.elements[1], stack.file.count > stack.elements[1].records_before
        # Anything else that is left open before a declaration is a server's warning.
        if has_records or stack.is_at_end or stack.parents[0] in detection.LISTS:
            _ends_early(stack, f"<{as_text(root.name)}> is never closed")
    stack.pop_to(0)


def _ends_early(stack: ElementStack, symptom: str) -> None:
    detail, data = (
        f"{symptom}, so records may be missing",
        stack.bytes_since(stack.window.keep_from),
    )
    stack.file.page_rejects.append(Reject(causes.ENDS_EARLY, detail, stack.here(), data))


# Deciding whether a start tag begins a record


def _layout_of(stack: ElementStack, tag: Tag) -> RecordLayout | None:
    """Return the layout of the record that `tag` begins, or None if it begins none.

    The result is cached for the siblings that start alike.
    """
    key = tag["whole"] if b"xmlns" in tag["attributes"] else tag["name"]
    return stack.elements[-1].layouts.get(key) or _detect_layout(stack, tag, key)


def _detect_layout(stack: ElementStack, tag: Tag, key: bytes) -> RecordLayout | None:
    element = stack.elements[-1]
    scope = element.scope.inside(tag["attributes"])
    layout = None if stack.is_payload else _envelope_layout(stack, tag, scope)
    layout = layout or _record_layout(stack, tag, scope)
    if layout:
        if len(element.layouts) >= _MAX_LAYOUTS:
            element.layouts.clear()
        element.layouts[key] = layout
        stack.file.record_names.add(local_name(tag["name"]))
        _report_earlier_siblings(stack, local_name(tag["name"]))
    return layout


def _envelope_layout(stack: ElementStack, tag: Tag, scope: XmlScope) -> RecordLayout | None:
    local, outer = local_name(tag["name"]), stack.elements[-1].scope
    if stack.file.is_strict and not (local == b"record" and _is_named(stack, local)):
        return None
    if detection.is_oai_record(tag, scope, stack.parent):
        return RecordLayout("oai", outer.context("xml", "oai"), scope, KEPT_BYTES)
    if local == b"header" and stack.parent == b"ListIdentifiers":
        return RecordLayout("header", outer.context("xml", "oai"), scope, 0)
    if local == b"recordData" and stack.parent == b"record":
        return RecordLayout("sru", outer.context("xml"), scope, 0)
    return None


def _is_named(stack: ElementStack, local: bytes) -> bool:
    return stack.file.pattern is None or stack.file.pattern.has_name(local)


def _record_layout(stack: ElementStack, tag: Tag, scope: XmlScope) -> RecordLayout | None:
    local, pattern = local_name(tag["name"]), stack.file.pattern
    is_strict = stack.file.is_strict
    in_sru_list = stack.parents[-2:] == [b"searchRetrieveResponse", b"records"]
    if local == b"record" and in_sru_list and not is_strict:
        return None
    if pattern and not pattern.matches(local, stack.parents):
        return None
    format = detection.format_of(tag["name"], scope, tag.string, tag.end())
    is_whole_payload = stack.is_payload and not stack.parents and local not in detection.COLLECTIONS
    if not (
        format or pattern or is_whole_payload or detection.is_generic_record(local, stack.parents)
    ):
        return None
    context = stack.elements[-1].scope.context(stack.file.format or format or "xml")
    if format == "edm" and not is_strict:
        return RecordLayout("edm", context, scope, 0)
    if format in _NEVER_NESTED:
        return RecordLayout("plain", context, scope, 0)
    if pattern and pattern.may_nest and not is_strict:
        return RecordLayout("nesting", context, scope, 0)
    return RecordLayout("plain", context, scope, KEPT_BYTES)


def _report_earlier_siblings(stack: ElementStack, record_name: bytes) -> None:
    """Report the elements that were skipped before their parent was known to hold records."""
    element, file = stack.elements[-1], stack.file
    for name in sorted(element.other_children - {record_name}):
        file.note(causes.element_outside(as_text(name)))
    start = max(element.content_offset, stack.window.keep_from)
    if record_name in element.other_children and (data := stack.bytes_since(start)):
        place = Place(file.origin, 0, start)
        file.page_rejects.append(Reject(causes.UNLIKE_SIBLINGS, "", place, data))
    element.other_children.clear()


# Errors and diagnostics in OAI-PMH and SRU replies


def _read_server_message(stack: ElementStack, tag: Tag) -> bool:
    """Consume the element at the position if it is a server's message. Return whether it was."""
    file, local = stack.file, local_name(tag["name"])
    if local == b"diagnostics" and stack.parent in (b"searchRetrieveResponse", b""):
        _sru_diagnostics(stack, tag)
        return True
    if stack.parent != b"OAI-PMH":
        return False
    if local == b"request":
        file.metadata_prefix = attributes(tag["attributes"]).get("metadataPrefix", "")
    elif local == b"error":
        _oai_error(stack, tag)
        return True
    elif local in _OTHER_VERBS and not file.pattern:
        text_of(stack.window, tag)
        file.note(causes.element_outside(as_text(local)))
        file.no_records_reason = (
            f"is an OAI-PMH {as_text(local)} reply, which has no records. "
            "Ask the server for verb=ListRecords."
        )
        return True
    return False


def _oai_error(stack: ElementStack, tag: Tag) -> None:
    file, place = stack.file, stack.here()
    code = attributes(tag["attributes"]).get("code", "no code")
    message = f"{code}: {plain_text(text_of(stack.window, tag))}".rstrip(": .")
    file.no_records_reason = f"is an OAI-PMH error reply ({message}). Correct the request."
    if code == "noRecordsMatch":  # how some servers end a list
        file.matches_nothing = True
        file.note(causes.SERVER_WARNING)
    else:
        file.page_rejects.append(Reject(causes.SERVER_ERROR, message, place, b""))


def _sru_diagnostics(stack: ElementStack, tag: Tag) -> None:
    file, place = stack.file, stack.here()
    if not (message := plain_text(text_of(stack.window, tag))):
        return
    file.no_records_reason = f"is an SRU error reply ({message}). Correct the request."
    if stack.parents and file.count > stack.elements[-1].records_before:
        file.note(causes.SERVER_WARNING)
    else:
        file.page_rejects.append(Reject(causes.SERVER_ERROR, message, place, b""))


# Records whose start tag is damaged. They are noticed only by their content or their end tag.


def _is_part_of_record(stack: ElementStack, tag: Tag) -> bool:
    """Whether `tag` belongs inside a record, which means that the record's start was missed."""
    local = local_name(tag["name"])
    pattern = stack.file.pattern
    if stack.file.is_strict and pattern and not pattern.has_name(b"record"):
        return False  # an OAI record is then only a wrapper around the named records
    if local == b"header":
        in_list = not detection.OAI_LISTS.isdisjoint(stack.parents)
        return in_list or stack.elements[-1].scope.vocabulary(tag["name"]) == "oai"
    return local in detection.RECORD_PARTS and not pattern


def _is_name_of_record(stack: ElementStack, name: bytes) -> bool:
    file, local = stack.file, local_name(name)
    if file.pattern and file.pattern.has_name(local):
        return True
    return local in (file.record_names or detection.RECORD_NAMES)


def _reject_to_next_record(stack: ElementStack, is_oai: bool) -> Iterator[Reject]:
    """Reject the damaged record that the position is in, up to the next record."""
    start = _back_to_list(stack)
    pattern = stack.file.pattern
    names = stack.file.record_names or detection.RECORD_NAMES
    alternatives = rb"[^\s<>/]++" if pattern else b"|".join(map(re.escape, sorted(names)))
    if pattern and pattern.is_one_name:
        alternatives = re.escape(min(pattern.names))
    next_record = rb"<%b(?:%b)[\s/>]" % (PREFIX, alternatives)
    if is_oai or stack.parent in detection.OAI_LISTS:
        next_record = detection.OAI_RECORD.pattern
    end_of_list = rb"</%b\s*>|<%bresumptionToken" % (re.escape(stack.elements[-1].name), PREFIX)
    stack.window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))
    return _reject_damaged(stack, start, is_cut_off=stack.is_at_end and bool(stack.parents))


def _reject_to_here(stack: ElementStack) -> Iterator[Reject]:
    """Reject the damaged record that ends at the position."""
    return _reject_damaged(stack, _back_to_list(stack), is_cut_off=False)


def _back_to_list(stack: ElementStack) -> int:
    """Close the elements that a damaged record has opened, and return its start offset."""
    depths = range(len(stack.parents), 0, -1)
    stack.pop_to(next((depth for depth in depths if _is_list(stack, depth)), len(depths)))
    stack.window.keep_from = max(stack.window.keep_from, stack.elements[-1].content_offset)
    return stack.window.keep_from


def _is_list(stack: ElementStack, depth: int) -> bool:
    pattern, parents = stack.file.pattern, stack.parents[:depth]
    if pattern and not pattern.may_nest:  # the user has named the list
        return pattern.matches(min(pattern.names), parents)
    return bool(stack.elements[depth].layouts) or parents[-1] in detection.LISTS


def _reject_damaged(stack: ElementStack, start: int, is_cut_off: bool) -> Iterator[Reject]:
    data = stack.bytes_since(start)
    stack.window.keep_from = stack.offset
    if _ONLY_END_TAGS.fullmatch(data):  # of a record that was rejected already
        stack.file.note(causes.MARKUP_OUTSIDE)
    elif is_cut_off:
        stack.pop_to(0)
        yield Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, stack.file.next_place(start), data)
    else:
        detail = f"near {as_text(data[:60])!r}"
        yield Reject(causes.DAMAGED_TAGS, detail, stack.file.next_place(start), data)
