# cython: language_level=3, auto_pickle=False
"""The compiled MARC scanner: evaluates selectors on the bytes of MARCXML and UTF-8 ISO 2709.

A record is first cut into spans, and strings are made only of the spans that a selector takes.
No byte is read without a check against the end of its buffer. A function that returns False or
NULL has met something unusual: the record then goes to the Python reader, which alone rejects
records and makes all but two kinds of repair.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcmp, memcpy

from unicodedata import normalize

from msgspec import Raw

from regesta.formats.marc.charset import UNDECLARED_UTF8
from regesta.formats.marc.marcxml import escaped as escaped_text
from regesta.formats.marc.marcxml import is_valid_root, padded, record_start
from regesta.formats.marc.record import MISSING_INDICATOR
from regesta.formats.marc.selector import Selected
from regesta.formats.marc.text import NONFILING_INDICATOR, filing_form, tidy
from regesta.model.document import Document, Outcome, to_json
from regesta.model.record import Header

include "../../xml/compiled/text.pxi"
include "../../xml/compiled/buffer.pxi"
include "../../xml/compiled/cursor.pxi"
include "../../xml/compiled/envelope.pxi"
include "values.pxi"
include "accents.pxi"
include "spans.pxi"
include "iso2709.pxi"
include "marcxml.pxi"
include "rules.pxi"
include "canonical.pxi"
include "answering.pxi"
include "members.pxi"


@cython.final
cdef class Scanner:
    cdef RulesByTag rules, hidden
    cdef list whole_record  # the rules that take the record as MARCXML
    cdef list texts  # each rule that takes "text", and the same by its tags
    cdef list objects  # the position of each selector that takes "members", and those
    cdef Py_ssize_t width, queue_count
    cdef bint hides
    cdef Spans scratch
    cdef object known_context
    cdef bytes known_root

    def __init__(self, selectors, hidden):
        cdef Rule rule
        self.width = len(selectors)
        self.whole_record, self.texts, self.objects, by_field = [], [], [], []
        for rule in self.rules_of(selectors):
            if rule.take == MARCXML:
                self.whole_record.append(rule)
            elif rule.take == TEXT:
                self.texts.append((rule, RulesByTag([rule])))
            else:
                by_field.append(rule)
        self.rules = RulesByTag(by_field)
        self.hidden, self.hides = RulesByTag([Rule(0, each) for each in hidden]), bool(hidden)

    cdef list rules_of(self, selectors):
        rules = []
        for position, selector in enumerate(selectors):
            if selector.take != "members":
                rules.append(Rule(position, selector))
                continue
            members = []
            for member in selector.members:
                members.append(Member(member, self.queue_count))
                for each in member.selectors:
                    rules.append(Rule(self.queue_count, each, is_queued=True))
                    self.queue_count += 1
            self.objects.append((position, tuple(members)))
        return rules

    def read(self, record):
        """Return the selectors' values, or None if the Python reader must take the record."""
        cdef Spans spans = self.take_spans()
        selected = None
        if self.scan(spans, record.data, record.context):
            values = self.answer(spans)
            for index, members in self.objects:
                values[index] = write_members(spans, <tuple>members)
            selected = Selected(values, spans.header, spans.is_deleted(), spans.repairs)
        self.scratch = spans
        return selected

    def write(self, records, repairs):
        """Write the one selector's members, "id" among them, as a document for each record.

        None stands for a record that `read` must take.
        """
        cdef Spans spans = self.take_spans()
        ((_, members),) = self.objects
        outcomes = []
        for record in records:
            outcome = None
            try:
                if self.scan(spans, record.data, record.context) and not spans.is_deleted():
                    self.answer(spans)
                    outcome = write_document(spans, <tuple>members)
            except Exception:  # perhaps in a step, which only the Python path can name
                pass
            if outcome is not None and spans.repairs:
                repairs.update(spans.repairs)
            outcomes.append(outcome)
        self.scratch = spans
        return outcomes

    cdef Spans take_spans(self):
        """Take the scratch buffers. `tidy` runs Python code, so another thread may come in."""
        spans, self.scratch = self.scratch, None
        return Spans() if spans is None else spans

    cdef bint scan(self, Spans spans, bytes data, context) except -1:
        cdef Text payload = text_of(data)
        spans.clear(payload.size)
        format = context.format
        if format == "marc":
            if context.encoding and context.encoding != "utf-8":
                return False
            return scan_iso2709(spans, payload) and not spans.needs_repair()
        if format != "marcxml":
            return False
        if context.envelope:
            spans.header = open_envelope(&payload, context, spans.unescaped)
            if spans.header is None:
                return False
        return self.scan_xml(spans, payload, context) and not spans.needs_repair()

    cdef bint scan_xml(self, Spans spans, Text payload, context) except -1:
        cdef Cursor xml = Cursor(payload.start, payload.start + payload.size, Text(NULL, 0))
        cdef Text root = read_root(&xml)
        if not root.size:
            return False
        if context is not self.known_context or not equals(root, self.known_root):
            start_tag = to_bytes(root)
            if not is_valid_root(start_tag, context):
                return False
            self.known_context, self.known_root = context, start_tag
        return scan_marcxml(spans, xml)

    cdef list answer(self, Spans spans):
        cdef list values = [()] * self.width
        cdef Field* field
        cdef Rule rule
        cdef Py_ssize_t index
        spans.clear_queues(self.queue_count)
        for index in range(1, spans.field_count if self.hides else 0):
            field = &spans.fields[index]
            for rule in self.hidden.of(field):
                field.is_hidden |= passes(spans, field, rule)
        for index in range(spans.field_count):
            field = &spans.fields[index]
            if field.is_hidden:
                continue
            for rule in self.rules.of(field):
                if rule.is_queued:
                    take(spans, field, rule, ())
                else:
                    values[rule.position] = take(spans, field, rule, values[rule.position])
        for rule, rules in self.texts:
            put(spans, rule, values, all_text(spans, <RulesByTag>rules))
        for rule in self.whole_record:
            put(spans, rule, values, to_marcxml(spans))
        return values


cdef inline int put(Spans spans, Rule rule, list values, Text text) except -1:
    found = with_text(spans, rule, (), text)
    if not rule.is_queued:
        values[rule.position] = found
    return 0
