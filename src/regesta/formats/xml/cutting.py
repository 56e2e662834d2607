"""Cut out the record at the window's position, whatever its shape and state."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing

from regesta.formats import limits
from regesta.formats.xml import causes, edm, wrapped
from regesta.formats.xml.envelope import identifier_of
from regesta.formats.xml.nesting import NestedRecords
from regesta.formats.xml.recognise import OAI_RECORD
from regesta.formats.xml.tags import Tag, as_text
from regesta.formats.xml.trail import Payload, Shape, Trail
from regesta.formats.xml.window import Ending, Window
from regesta.model.record import Piece, Record, Reject


def cut(trail: Trail, tag: Tag, shape: Shape) -> Iterable[Piece | Payload]:
    window, selection = trail.window, trail.document.selection
    if shape.kind == "edm" and edm.has_many_objects(_in_view(window, tag)):
        return _edm_objects(trail, tag, shape)
    end, ending = tag.end(), Ending.CLOSED
    if not tag[5]:
        neighbour = OAI_RECORD if shape.kind == "oai" else None
        end, ending = window.find_end(tag[3], len(tag[1]), neighbour, shape.patience)
    start, is_closed = window.position, ending is Ending.CLOSED
    if shape.kind == "nesting":
        assert selection
        if not is_closed or selection.has_other_name_in(window.data, start + 1, end):
            return NestedRecords(trail, selection, shape.context.format)
    if shape.kind == "edm" and (
        ending is Ending.TOO_FAR or edm.has_many_objects(window.data[start:end])
    ):
        return _edm_objects(trail, tag, shape)
    if ending is Ending.TOO_FAR:
        return [_too_large(trail, tag, shape)]
    # In SRU, the end tag of the parent may just as well be the payload's.
    if not is_closed and not (shape.kind == "sru" and ending is Ending.MISSING):
        end = _end_of_list(trail, start, end)
    data, offset = window.data[start:end], window.offset + start
    window.position = end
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
    reject = limits.too_large(
        trail.document.next_place(trail.offset), window.data[window.position :]
    )
    next_record = OAI_RECORD.pattern if shape.kind == "oai" else rb"<%b[\s>]" % re.escape(tag[3])
    end_of_list = b"</%b>" % re.escape(trail.frames[-1].name)
    window.position += 1
    window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))
    return reject


def _in_view(window: Window, tag: Tag) -> bytes:
    """As much of the element at the position as has been read."""
    end = window.data.find(tag[3], tag.end())
    return window.data[window.position : end if end >= 0 else None]


def _edm_objects(trail: Trail, root: Tag, shape: Shape) -> Iterator[Piece]:
    document = trail.document
    trail.window.position += len(root[1])
    with closing(edm.Graph()) as graph:
        is_closed = graph.read(trail.window, root[3], trail.frames[-1].name)
        for group in graph.by_object(only_complete=not is_closed):
            parts = [root[1], *(resource.data for resource in group), b"</%b>" % root[3]]
            yield Record(b"\n".join(parts), shape.context, document.next_place(group[0].offset))
        rest = graph.left_over()
    remains, start = (rest.data, rest.offset) if rest else (b"", trail.offset)
    if not is_closed:
        yield _unclosed(trail, root, shape, remains, start)
    elif rest and not rest.is_whole:
        yield Reject(causes.DAMAGED_TAGS, "", document.next_place(start), remains)
    elif rest:
        document.note(causes.UNUSED_RESOURCES)
