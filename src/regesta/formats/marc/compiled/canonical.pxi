# Writes a record as MARCXML. It must agree with `to_marcxml` in marcxml.py.


cdef Text to_marcxml(Spans spans) except *:
    cdef Buffer out = spans.out
    cdef Py_ssize_t index
    out.add(spans.keep(record_start(to_str(spans.values[0].raw))))
    for index in range(1, spans.field_count):
        if not spans.fields[index].is_hidden:
            write_field(spans, &spans.fields[index])
    out.write(b"</record>")
    return out.drain()


cdef inline int write_field(Spans spans, Field* field) except -1:
    cdef Buffer out = spans.out
    cdef Py_ssize_t position
    if field.is_control:
        write_after(out, b'<controlfield tag="', tag_of(field))
        write_after(out, b'">', control_text(spans, field))
        return out.write(b"</controlfield>")
    write_after(out, b'<datafield tag="', tag_of(field))
    write_after(out, b'" ind1="', Text(&field.indicators[0], 1))
    write_after(out, b'" ind2="', Text(&field.indicators[1], 1))
    out.write(b'">')
    for position in range(field.first, field.last):
        write_after(out, b'<subfield code="', Text(&spans.values[position].code, 1))
        write_after(out, b'">', escaped(spans, &spans.values[position]))
        out.write(b"</subfield>")
    return out.write(b"</datafield>")


cdef inline int write_after(Buffer out, const char* markup, Text text) except -1:
    out.write(markup)
    return out.add(text)


cdef inline Text control_text(Spans spans, Field* field) except *:
    cdef Value* value = &spans.values[field.first]
    cdef int full_size = 18 if field.number == 6 else 40 if field.number == 8 else 0
    if value.raw.size >= full_size and not value.holds:
        return value.raw
    return spans.keep(escaped_text(padded(to_str(tag_of(field)), to_str(value.raw))))


cdef inline Text escaped(Spans spans, Value* value) except *:
    if value.holds & (MARKUP | UNTIDY):
        return spans.keep(escaped_text(to_str(value.raw)))
    return value.raw
