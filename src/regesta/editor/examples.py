"""The edits that keep records as examples, which guard their documents against later edits."""

import re
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree

from regesta.editor.draft import compile_layers
from regesta.editor.layer import Edit, EditableLayer
from regesta.editor.records import nearest
from regesta.errors import BadRecord, ConfigError
from regesta.formats.format import FORMATS, parse
from regesta.formats.marc.record import ControlField, MarcRecord
from regesta.formats.marc.selection import MarcSelection
from regesta.formats.marc.selector import Selector
from regesta.formats.xml.parser import parse_xml
from regesta.mapping.native.examples import example_record
from regesta.mapping.native.layers import merge
from regesta.mapping.native.mapping import NativeMapping, compile_rules
from regesta.mapping.native.rules import Example
from regesta.mapping.native.selectors.marc import MarcReader
from regesta.mapping.origin import Origin
from regesta.model.document import DELETED, from_json, to_json
from regesta.model.record import Header, Record

_LONGEST_EXPECTATION = 400  # bytes; a field such as `fullrecord` would only repeat the record
_MNEMONICS = str.maketrans({"$": "{dollar}", "\\": "{bsol}", "{": "{lcub}", "}": "{rcub}"})
_OUTCOMES = ("expect", "skipped", "rejected")


class KeepExample(Edit):
    """Add a record as an example that expects what the rules give now."""

    record: int

    def apply(self, own_layer: EditableLayer) -> None:
        if not (found := nearest(own_layer.workspace.records, self.record)):
            raise ConfigError("there is no record to keep.")
        mapping = compile_layers(own_layer.workspace, own_layer.layers, interpreted=True)
        params = own_layer.workspace.public_params
        try:
            text = _as_text(found[1], mapping)
        except BadRecord as bad:
            raise ConfigError(f"this record cannot be an example: {bad}.") from None
        if any(each.record.strip() == text.strip() for each in own_layer.layers[-1].examples):
            raise ConfigError("this record is an example already.")
        real = _outcome(found[1], mapping)
        outcome = _outcome_of(Example(Origin("", 0), text, params=params), own_layer)
        if "expect" in outcome:  # what depends on the file's name or a secret would not be the same
            given = outcome["expect"].items()
            agreed = {name: it for name, it in given if real.get("expect", {}).get(name) == it}
            outcome = {"expect": {name: it for name, it in agreed.items() if _fits(it)}}
        if not any(outcome.values()) or outcome.keys() != real.keys():
            raise ConfigError("this record gives nothing that an example could expect.")
        example = {"record": text, **({"params": params} if params else {}), **outcome}
        own_layer.put(["example", len(own_layer.layers[-1].examples)], example)


class RenewExamples(Edit):
    """Change the own layer's examples to expect what the rules give now."""

    def apply(self, own_layer: EditableLayer) -> None:
        for number, example in enumerate(own_layer.layers[-1].examples):
            outcome = _outcome_of(example, own_layer)
            if (now := outcome.get("expect")) and example.expect:
                known = [
                    name for name in example.expect if own_layer.parts.get(name) or name in now
                ]
                outcome = {"expect": {name: now.get(name, []) for name in known}}
            written = own_layer.get("example")[number]
            kept = {key: value for key, value in written.items() if key not in _OUTCOMES}
            own_layer.put(["example", number], kept | outcome)


def _outcome_of(example: Example, own_layer: EditableLayer) -> dict[str, Any]:
    mapping = compile_rules(merge(own_layer.layers), example.params, interpreted=True)
    return _outcome(example_record(example, mapping), mapping)


def _outcome(record: Record, mapping: NativeMapping) -> dict[str, Any]:
    try:
        mapped = mapping.apply(record)
    except BadRecord:
        return {"rejected": True}
    if mapped.skipped:
        return {"skipped": mapped.skipped}
    document = from_json(to_json(mapped.documents[0])) if mapped.documents else {}
    known = (*mapping.rules.fields, DELETED)
    return {"expect": {name: value for name, value in document.items() if name in known}}


def _fits(value: Any) -> bool:
    """Whether an example can expect a value: it must be short, and TOML has no null."""
    encoded = to_json(value)
    return len(encoded) <= _LONGEST_EXPECTATION and not re.search(rb"[:,\[]null[,\]}]", encoded)


def _as_text(record: Record, mapping: NativeMapping) -> str:
    parsed, family = parse(record), FORMATS[record.context.format].family
    if family == "data":
        return to_json(mapping.reader.body(record)).decode()
    if family == "marc" and isinstance(mapping.reader, MarcReader):
        if not parsed.header:
            return _marc_text(mapping.reader.body(record))
        selection = MarcSelection([Selector("marcxml")], mapping.reader.hidden)
        return _enveloped(parsed.header, selection.read(record).values[0] or [])
    root = parse_xml(record).body
    xml = [] if root is None else [etree.tostring(root, encoding="unicode", with_tail=False)]
    return _enveloped(parsed.header, xml) if parsed.header else f"{xml[0]}\n"


def _enveloped(header: Header, xml: list[str]) -> str:
    facts = [("identifier", header.id), ("datestamp", header.datestamp)]
    facts += [("setSpec", name) for name in header.sets]
    head = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in facts if text)
    if not xml:
        return f'<record><header status="deleted">{head}</header></record>\n'
    return f"<record><header>{head}</header><metadata>\n{xml[0]}\n</metadata></record>\n"


def _marc_text(record: MarcRecord) -> str:
    lines = [f"=LDR  {record.leader[:9]}a{record.leader[10:]}"]
    for field in record.fields:
        if isinstance(field, ControlField):
            content = field.text.translate(_MNEMONICS).replace(" ", "\\")
        else:
            content = (field.ind1 + field.ind2).replace(" ", "\\")
            content += "".join(
                f"${it.code}{it.text.translate(_MNEMONICS)}" for it in field.subfields
            )
        lines.append(f"={field.tag}  {' '.join(content.splitlines())}")
    return "".join(f"{line}\n" for line in lines)
