"""Cut out the record at the window's position, whatever its shape and state."""

import re
from collections.abc import Iterable, Iterator

from regesta.formats.xml import causes, edm, wrapped
from regesta.formats.xml.envelope import identifier_of
from regesta.formats.xml.nesting import NestedRecords
from regesta.formats.xml.recognise import OAI_RECORD
from regesta.formats.xml.tags import Tag, as_text
from regesta.formats.xml.trail import Payload, Shape, Trail
from regesta.formats.xml.window import KEPT_BYTES, Ending
from regesta.model.record import Piece, Record, Reject


def cut(trail: Trail, tag: Tag, shape: Shape) -> Iterable[Piece | Payload]:
    window, selection = trail.window, trail.document.selection
    end, ending = tag.end(), Ending.CLOSED
    if not tag[5]:
        neighbour = OAI_RECORD if shape.kind == "oai" else None
        end, ending = window.find_end(tag[3], len(tag[1]), neighbour, shape.patience)
    start, is_closed = window.position, ending is Ending.CLOSED
    if shape.kind == "nesting":
        assert selection
        if not is_closed or selection.has_other_name_in(window.data, start + 1, end):
            return NestedRecords(trail, selection, shape.context.format)
    if ending is Ending.TOO_FAR:
        return [_too_large(trail, tag, shape)]
    # In SRU, the end tag of the parent may just as well be the payload's.
    if not is_closed and not (shape.kind == "sru" and ending is Ending.MISSING):
        end = _end_of_list(trail, start, end)
    data, offset = window.data[start:end], window.offset + start
    window.position = end
    if shape.kind == "edm" and edm.has_many_objects(data):
        return _edm_objects(trail, tag, shape, data, is_closed)
    if not is_closed:
        return [_unclosed(trail, tag, shape, data, offset)]
    if shape.kind == "oai":
        return [wrapped.oai_record(trail, shape, data, offset)]
    if shape.kind == "header":
        return [wrapped.oai_record(trail, shape, b"<record>%b</record>" % data, offset)]
    if shape.kind == "sru":
        content = b"" if tag[5] else data[len(tag[1]) : data.rindex(b"<")]
        return [wrapped.sru_record(trail, shape, content, offset + len(tag[1]))]
    return [Record(data, shape.context, trail.document.next_place(offset))]


def _end_of_list(trail: Trail, start: int, end: int) -> int:
    """A record that lacks its end tag stops, at the latest, where its list does."""
    if trail.parent in (b"", b"metadata"):  # an OAI record has a metadata element of its own
        return end
    found = trail.window.data.rfind(b"</%b>" % trail.frames[-1].name, start, end)
    return end if found < 0 else found


def _unclosed(trail: Trail, tag: Tag, shape: Shape, data: bytes, offset: int) -> Reject:
    place = trail.document.next_place(offset)
    if trail.is_at_end and not trail.is_payload:
        trail.leave_to(0)  # its open ancestors need no second report
        return Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, place, data)
    # A gap may have taken other records with it, unless the content came to its end.
    is_alone = shape.kind == "oai" and data.rstrip().endswith(b"metadata>")
    key = identifier_of(data) if is_alone else None
    return Reject(causes.NO_END_TAG, f"</{as_text(tag[3])}> is missing", place, data, key)


def _too_large(trail: Trail, tag: Tag, shape: Shape) -> Reject:
    window = trail.window
    start = window.data[window.position : window.position + KEPT_BYTES]
    reject = causes.too_large(trail.document.next_place(trail.offset), start)
    if shape.kind == "edm":
        reject.detail = "have the EDM export written as several files, or as one for each object"
    next_record = OAI_RECORD.pattern if shape.kind == "oai" else rb"<%b[\s>]" % re.escape(tag[3])
    end_of_list = b"</%b>" % re.escape(trail.frames[-1].name)
    window.position += 1
    window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))
    return reject


def _edm_objects(
    trail: Trail, root: Tag, shape: Shape, data: bytes, is_closed: bool
) -> Iterator[Piece]:
    document, offset = trail.document, trail.offset - len(data)
    groups, left_over = edm.by_object(list(edm.resources(data, len(root[1]))))
    for group in groups:
        if is_closed or edm.is_complete(group):
            parts = [root[1], *(resource.data for resource in group), b"</%b>" % root[3]]
            place = document.next_place(offset + group[0].offset)
            yield Record(b"\n".join(parts), shape.context, place)
        else:
            left_over += group
    remains = b"\n".join(resource.data for resource in left_over)
    start = offset + min((resource.offset for resource in left_over), default=len(data))
    if not is_closed:
        yield _unclosed(trail, root, shape, remains, start)
    elif not all(resource.is_whole for resource in left_over):
        yield Reject(causes.DAMAGED_TAGS, "", document.next_place(start), remains)
    elif left_over:
        document.note(causes.UNUSED_RESOURCES)
