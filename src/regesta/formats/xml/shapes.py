"""Decide whether a start tag begins a record, and how that is to be cut."""

from regesta.formats.xml import causes, recognise
from regesta.formats.xml.tags import Scope, Tag, as_text, local_name
from regesta.formats.xml.trail import Shape, Trail
from regesta.formats.xml.window import KEPT_BYTES
from regesta.model.record import Place, Reject

_MOST_SHAPES = 256
_NEVER_NESTED = frozenset({"marcxml", "lido"})


def shape_of(trail: Trail, tag: Tag) -> Shape | None:
    """None for an element that is no record. Siblings that start alike share one answer."""
    key = tag[1] if b"xmlns" in tag[4] else tag[3]
    return trail.frames[-1].shapes.get(key) or _learn(trail, tag, key)


def _learn(trail: Trail, tag: Tag, key: bytes) -> Shape | None:
    frame = trail.frames[-1]
    scope = frame.scope.inside(tag[4])
    shape = None if trail.is_payload else _envelope_shape(trail, tag, scope)
    shape = shape or _record_shape(trail, tag, scope)
    if shape:
        if len(frame.shapes) >= _MOST_SHAPES:
            frame.shapes.clear()
        frame.shapes[key] = shape
        trail.document.record_names.add(local_name(tag[3]))
        _report_earlier_siblings(trail, local_name(tag[3]))
    return shape


def _report_earlier_siblings(trail: Trail, record_name: bytes) -> None:
    frame, document = trail.frames[-1], trail.document
    for name in sorted(frame.other_children - {record_name}):
        document.note(causes.element_outside(as_text(name)))
    start = max(frame.content, trail.window.keep_from)
    if record_name in frame.other_children and (data := trail.passed_since(start)):
        place = Place(document.origin, 0, start)
        document.faults.append(Reject(causes.UNLIKE_SIBLINGS, "", place, data))
    frame.other_children.clear()


def _envelope_shape(trail: Trail, tag: Tag, scope: Scope) -> Shape | None:
    local, outer = local_name(tag[3]), trail.frames[-1].scope
    if trail.document.is_exact and not (local == b"record" and _is_named(trail, local)):
        return None
    if recognise.is_oai_record(tag, scope, trail.parent):
        return Shape("oai", outer.context("xml", "oai"), scope, KEPT_BYTES)
    if local == b"header" and trail.parent == b"ListIdentifiers":
        return Shape("header", outer.context("xml", "oai"), scope, 0)
    if local == b"recordData" and trail.parent == b"record":
        return Shape("sru", outer.context("xml"), scope, 0)
    return None


def _is_named(trail: Trail, local: bytes) -> bool:
    return trail.document.selection is None or trail.document.selection.has_name(local)


def _record_shape(trail: Trail, tag: Tag, scope: Scope) -> Shape | None:
    local, selection = local_name(tag[3]), trail.document.selection
    is_exact = trail.document.is_exact
    in_sru_list = trail.parents[-2:] == [b"searchRetrieveResponse", b"records"]
    if local == b"record" and in_sru_list and not is_exact:
        return None
    if selection and not selection.matches(local, trail.parents):
        return None
    format = recognise.format_of(tag[3], scope, tag.string, tag.end())
    is_whole_payload = trail.is_payload and not trail.parents and local not in recognise.COLLECTIONS
    if not (format or selection or is_whole_payload or recognise.is_plain(local, trail.parents)):
        return None
    context = trail.frames[-1].scope.context(trail.document.format or format or "xml")
    if format == "edm" and not is_exact:
        return Shape("edm", context, scope, 0)
    if format in _NEVER_NESTED:
        return Shape("plain", context, scope, 0)
    if selection and selection.may_nest and not is_exact:
        return Shape("nesting", context, scope, 0)
    return Shape("plain", context, scope, KEPT_BYTES)
