# Reads ISO 2709 in UTF-8, with correct lengths, and fields stored in the order of the directory.

cdef enum:
    LEADER_SIZE = 24
    ENTRY_SIZE = 12


cdef bint scan_iso2709(Spans spans, Text record) except -1:
    if record.size <= LEADER_SIZE or number_of(record.start, 5) != record.size:
        return False
    cdef Bytes end = record.start + record.size - 1
    cdef Bytes entry = record.start + LEADER_SIZE
    cdef Bytes directory_end = <Bytes>memchr(entry, END_OF_FIELD, end - entry)
    if end[0] != END_OF_RECORD or directory_end == NULL or (directory_end - entry) % ENTRY_SIZE:
        return False
    if not scan_control_field(spans, <Bytes>b"LDR", record.start, entry):
        return False
    cdef Bytes area = directory_end + 1
    cdef Bytes at = area
    cdef int size
    while entry < directory_end:
        size = number_of(entry + 3, 4)
        if not 0 < size <= end - at or number_of(entry + 7, 5) != at - area:
            return False
        if at[size - 1] != END_OF_FIELD or not scan_field(spans, entry, at, at + size - 1, end):
            return False
        at += size
        entry += ENTRY_SIZE
    return at == end and (record.start[9] == c'a' or is_undeclared_utf8(spans, record))


cdef inline bint scan_field(Spans spans, Bytes tag, Bytes at, Bytes end, Bytes record_end) except -1:
    """The field's terminator at `end` stops `skip_plain`, which is quicker if it may look on."""
    if end - at < 3 or at[2] != DELIMITER:
        return scan_control_field(spans, tag, at, end)
    if not (is_mark(at[0]) and is_mark(at[1])):
        return False
    cdef Field* field = spans.add_field(tag, False)
    cdef Value* value
    cdef Bytes start
    memcpy(field.indicators, at, 2)
    at += 2
    while at < end:
        if end - at < 2 or not is_mark(at[1]):
            return False
        value = spans.add_value(field, at[1])
        start = at + 2
        at = skip_plain(start, record_end)
        if at < end and at[0] != DELIMITER:
            at = skip_text(at, end, &value.holds)
            if at == NULL:
                return False
        value.raw = Text(start, at - start)
    return True


cdef bint scan_control_field(Spans spans, Bytes tag, Bytes at, Bytes end) except -1:
    cdef Value* value = spans.add_value(spans.add_field(tag, True), 0)
    value.raw = Text(at, end - at)
    return skip_text(at, end, &value.holds) == end


cdef bint is_undeclared_utf8(Spans spans, Text record) except -1:
    """The leader says MARC-8. Without escapes, only character references could make it so."""
    cdef Byte holds = 0
    cdef Py_ssize_t index
    for index in range(spans.value_count):
        holds |= spans.values[index].holds
    if holds & WIDE:
        spans.repairs = (UNDECLARED_UTF8,)
        return True
    return not (holds & MARKUP and b"&#x" in to_bytes(record))
