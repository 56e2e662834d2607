"""A record whose start tag is damaged goes unnoticed at first. Its remains give it away."""

import re
from collections.abc import Iterator

from regesta.formats.xml import causes, recognise
from regesta.formats.xml.tags import PREFIX, Tag, as_text, local_name
from regesta.formats.xml.trail import Trail
from regesta.model.record import Reject

_ONLY_END_TAGS = re.compile(rb"(?:</[^<>]*+>\s*+)*+")


def is_part_of_record(trail: Trail, tag: Tag) -> bool:
    local = local_name(tag[3])
    selection = trail.document.selection
    if trail.document.is_exact and selection and not selection.has_name(b"record"):
        return False  # an OAI record is then no record, only what lies around one
    if local == b"header":
        in_list = not recognise.OAI_LISTS.isdisjoint(trail.parents)
        return in_list or trail.frames[-1].scope.vocabulary(tag[3]) == "oai"
    return local in recognise.RECORD_PARTS and not selection


def is_name_of_record(trail: Trail, name: bytes) -> bool:
    document, local = trail.document, local_name(name)
    if document.selection and document.selection.has_name(local):
        return True
    return local in (document.record_names or recognise.RECORD_NAMES)


def set_aside_from_inside(trail: Trail, is_oai: bool) -> Iterator[Reject]:
    """The position is somewhere in the remains, which reach to the next record."""
    start = _back_to_list(trail)
    selection = trail.document.selection
    names = trail.document.record_names or recognise.RECORD_NAMES
    alternatives = rb"[^\s<>/]++" if selection else b"|".join(map(re.escape, sorted(names)))
    if selection and selection.is_one_name:
        alternatives = re.escape(min(selection.names))
    next_record = rb"<%b(?:%b)[\s/>]" % (PREFIX, alternatives)
    if is_oai or trail.parent in recognise.OAI_LISTS:
        next_record = recognise.OAI_RECORD.pattern
    end_of_list = rb"</%b\s*>|<%bresumptionToken" % (re.escape(trail.frames[-1].name), PREFIX)
    trail.window.skip_to(re.compile(b"%b|%b" % (next_record, end_of_list), re.S))
    return _report(trail, start, is_cut_off=trail.is_at_end and bool(trail.parents))


def set_aside_from_end(trail: Trail) -> Iterator[Reject]:
    """The position is just past the remains."""
    return _report(trail, _back_to_list(trail), is_cut_off=False)


def _back_to_list(trail: Trail) -> int:
    """Close what the remains have opened. Gives the offset at which they start."""
    depths = range(len(trail.parents), 0, -1)
    trail.leave_to(next((depth for depth in depths if _is_list(trail, depth)), len(depths)))
    trail.window.keep_from = max(trail.window.keep_from, trail.frames[-1].content)
    return trail.window.keep_from


def _is_list(trail: Trail, depth: int) -> bool:
    selection, parents = trail.document.selection, trail.parents[:depth]
    if selection and not selection.may_nest:  # the user has named the list
        return selection.matches(min(selection.names), parents)
    return bool(trail.frames[depth].shapes) or parents[-1] in recognise.LISTS


def _report(trail: Trail, start: int, is_cut_off: bool) -> Iterator[Reject]:
    data = trail.passed_since(start)
    trail.window.keep_from = trail.offset
    if _ONLY_END_TAGS.fullmatch(data):  # of a record that was set aside already
        trail.document.note(causes.MARKUP_OUTSIDE)
    elif is_cut_off:
        trail.leave_to(0)
        yield Reject(causes.ENDS_EARLY, causes.BREAKS_OFF, trail.document.next_place(start), data)
    else:
        detail = f"near {as_text(data[:60])!r}"
        yield Reject(causes.DAMAGED_TAGS, detail, trail.document.next_place(start), data)
