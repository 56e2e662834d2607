# Reads MARCXML whose elements all have the root's prefix, and only the schema's usual attributes.


cdef struct Attributes:  # an absent one starts at NULL
    Text tag, ind1, ind2, code
    bint is_empty_element


cdef Text read_root(Cursor* xml) noexcept:
    """The record's start tag, unchecked but for its name. It is empty if there is none."""
    skip_space(xml)
    cdef Bytes start = xml.at
    cdef Bytes close = <Bytes>memchr(start, c'>', xml.end - start)
    if close == NULL or not accept(xml, b"<"):
        return Text(NULL, 0)
    cdef Bytes at = xml.at
    while at < close and (is_alphanumeric(at[0]) or at[0] in b"_.-"):
        at += 1
    xml.prefix = Text(xml.at, at + 1 - xml.at if at[0] == c':' else 0)
    if not (accept_name(xml, b"record") and (xml.at == close or skip_space(xml))):
        return Text(NULL, 0)
    xml.at = close + 1
    return Text(start, xml.at - start)


cdef bint scan_marcxml(Spans spans, Cursor cursor) except -1:
    cdef Cursor own = cursor  # as nothing outside can point to it, it stays in registers
    cdef Cursor* xml = &own
    cdef Attributes found
    cdef Value* value
    skip_space(xml)
    if not (accept_start(xml, b"leader") and accept(xml, b">")):
        return False
    value = spans.add_value(spans.add_field(<Bytes>b"LDR", True), 0)
    if not (read_text(spans, xml, value) and accept_end(xml, b"leader")):
        return False
    while True:
        skip_space(xml)
        if accept_start(xml, b"datafield"):
            if not read_data_field(spans, xml):
                return False
        elif accept_start(xml, b"controlfield"):
            if not read_attributes(xml, &found) or found.tag.size != 3:
                return False
            value = spans.add_value(spans.add_field(found.tag.start, True), 0)
            if not read_content(spans, xml, value, &found, b"controlfield"):
                return False
        elif accept_end(xml, b"record"):
            skip_space(xml)
            return xml.at == xml.end
        else:
            return False


cdef inline bint read_data_field(Spans spans, Cursor* xml) except -1:
    cdef Attributes found
    if not (read_usual_field_attributes(xml, &found) or read_attributes(xml, &found)):
        return False
    if found.tag.size != 3 or found.ind1.size > 1 or found.ind2.size > 1:
        return False
    cdef Field* field = spans.add_field(found.tag.start, False)
    cdef Value* value
    field.indicators[0] = found.ind1.start[0] if found.ind1.size else c' '
    field.indicators[1] = found.ind2.start[0] if found.ind2.size else c' '
    if not (found.ind1.size and found.ind2.size):
        spans.repairs = (MISSING_INDICATOR,)
    if found.is_empty_element:
        return True
    while True:
        skip_space(xml)
        if not accept_start(xml, b"subfield"):
            return accept_end(xml, b"datafield")
        if not read_usual_subfield_attributes(xml, &found):
            if not read_attributes(xml, &found) or found.code.size != 1:
                return False
        value = spans.add_value(field, found.code.start[0])
        if not read_content(spans, xml, value, &found, b"subfield"):
            return False


# Tags


cdef inline bint read_usual_subfield_attributes(Cursor* xml, Attributes* found) noexcept:
    cdef Bytes at = xml.at
    if xml.end - at < 10 or memcmp(at, b' code="', 7) or memcmp(at + 8, b'">', 2):
        return False
    if not is_mark(at[7]):
        return False
    found.code, found.is_empty_element = Text(at + 7, 1), False
    xml.at += 10
    return True


cdef inline bint read_usual_field_attributes(Cursor* xml, Attributes* found) noexcept:
    """The tag's characters are checked later, with those of all tags."""
    cdef Bytes at = xml.at
    if xml.end - at < 29 or memcmp(at, b' tag="', 6) or memcmp(at + 9, b'" ind1="', 8):
        return False
    if memcmp(at + 18, b'" ind2="', 8) or memcmp(at + 27, b'">', 2):
        return False
    if not (is_mark(at[17]) and is_mark(at[26])):
        return False
    found.tag, found.ind1, found.ind2 = Text(at + 6, 3), Text(at + 17, 1), Text(at + 26, 1)
    found.is_empty_element = False
    xml.at += 29
    return True


cdef inline bint read_attributes(Cursor* xml, Attributes* found) noexcept:
    """From the end of an element's name to the end of its start tag."""
    cdef Text* value
    cdef bint is_spaced
    found.tag = found.ind1 = found.ind2 = found.code = Text(NULL, 0)
    found.is_empty_element = False
    while True:
        is_spaced = skip_space(xml)
        if accept(xml, b">"):
            return True
        if accept(xml, b"code="):
            value = &found.code
        elif accept(xml, b"tag="):
            value = &found.tag
        elif accept(xml, b"ind1="):
            value = &found.ind1
        elif accept(xml, b"ind2="):
            value = &found.ind2
        else:
            found.is_empty_element = True
            return accept(xml, b"/>")
        if not is_spaced or value.start != NULL or not read_quoted(xml, value):
            return False


cdef inline bint read_quoted(Cursor* xml, Text* value) noexcept:
    if xml.at == xml.end or xml.at[0] not in b"\"'":
        return False
    cdef Byte quote = xml.at[0]
    cdef Bytes at = xml.at + 1
    while at < xml.end and at[0] != quote and is_mark(at[0]):
        at += 1
    if at == xml.end or at[0] != quote:
        return False
    value[0] = Text(xml.at + 1, at - xml.at - 1)
    xml.at = at + 1
    return True


# Text


cdef inline bint read_content(
    Spans spans, Cursor* xml, Value* value, Attributes* found, const char* name
) noexcept:
    if found.is_empty_element:
        value.raw = Text(xml.at, 0)
        return True
    return read_text(spans, xml, value) and accept_end(xml, name)


cdef inline bint read_text(Spans spans, Cursor* xml, Value* value) noexcept:
    cdef Bytes start = xml.at
    if accept(xml, b"<![CDATA["):
        return read_cdata(xml, value)
    xml.at = skip_plain(start, xml.end)
    if xml.at < xml.end and xml.at[0] != c'<':
        xml.at = <Bytes>memchr(xml.at, c'<', xml.end - xml.at)
        return xml.at != NULL and read_special_text(spans, start, xml.at, value)
    value.raw = Text(start, xml.at - start)
    return True


cdef bint read_special_text(Spans spans, Bytes start, Bytes end, Value* value) noexcept:
    value.raw = Text(start, end - start)
    if skip_text(start, end, &value.holds) != end:
        return False
    if not value.holds & (MARKUP | NOT_XML):
        return True
    value.raw.start = spans.unescaped.start + spans.unescaped.size
    if not decode(spans.unescaped, start, end, IN_CONTENT):
        return False
    end = spans.unescaped.start + spans.unescaped.size
    value.raw.size, value.holds = end - value.raw.start, 0
    return skip_text(value.raw.start, end, &value.holds) == end


cdef inline bint read_cdata(Cursor* xml, Value* value) noexcept:
    cdef Bytes start = xml.at
    if not skip_past(xml, b"]]>"):
        return False
    cdef Bytes end = xml.at - 3
    value.raw = Text(start, end - start)
    return skip_text(start, end, &value.holds) == end and not value.holds & NOT_XML
