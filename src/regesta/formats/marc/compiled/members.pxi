# Writes JSON members from the record's bytes. It must agree with `members_json` in selector.py.

cdef enum:
    FEW_ITEMS = 32  # which are compared with each other; more go through a set


@cython.final
cdef class Member:
    cdef str name
    cdef bytes opening  # a comma, the name and a colon
    cdef bytes default  # as JSON, or empty
    cdef Py_ssize_t first, last  # its selectors fill the queues from `first` up to `last`
    cdef bint single, repeats, required, is_id

    def __init__(self, member, first):
        self.name, self.opening = member.name, b",%b:" % to_json(member.name)
        default = member.default if member.single else [member.default]
        self.default = to_json(default) if member.default else b""
        self.first, self.last = first, first + len(member.selectors)
        self.single, self.repeats, self.required = member.single, member.repeats, member.required
        self.is_id = member.name == "id"


cdef object write_members(Spans spans, tuple members):
    cdef Member member
    cdef str first_name = None
    for member in members:
        if not (gather(spans, member) or member.default):
            continue
        if first_name is None:
            first_name = member.name
        else:
            spans.out.add(text_of(member.opening))
        write_value(spans, member)
    return () if first_name is None else (first_name, Raw(to_bytes(spans.out.drain())))


cdef object write_document(Spans spans, tuple members):
    """None if it would lack its id, or another member that is required."""
    cdef Member member
    cdef str id = None
    for member in members:
        if gather(spans, member):
            if member.is_id:
                id = to_str(spans.item_text(spans.queues[member.first].first))
        elif not member.default:
            if member.required:
                return None
            continue
        spans.out.add(text_of(member.opening))
        write_value(spans, member)
    if id is None:
        return None
    spans.out.start[0] = c'{'  # in place of the first comma
    spans.out.write(b"}")
    key = id if spans.header is None else spans.header.id
    return Outcome([Document(id, to_bytes(spans.out.drain()))], key)


cdef inline bint gather(Spans spans, Member member) noexcept:
    """Join the member's queues into its first, and tell whether there is anything in it."""
    cdef Queue* whole = &spans.queues[member.first]
    cdef Queue* more
    cdef Py_ssize_t index
    for index in range(member.first + 1, member.last):
        more = &spans.queues[index]
        if more.first < 0:
            continue
        if whole.first < 0:
            whole.first = more.first
        else:
            spans.items[whole.last].next = more.first
        whole.last = more.last
    return whole.first >= 0


cdef inline int write_value(Spans spans, Member member) except -1:
    cdef Py_ssize_t first = spans.queues[member.first].first, item = first, count = 0
    cdef set seen = None
    if first < 0:
        return spans.out.add(text_of(member.default))
    if member.single:
        return write_string(spans.out, spans.item_text(first))
    spans.out.write(b"[")
    while item >= 0:
        if count == FEW_ITEMS and not member.repeats:
            seen = texts_before(spans, first, item)
        if member.repeats or is_new(spans, first, item, seen):
            if count:
                spans.out.write(b",")
            write_string(spans.out, spans.item_text(item))
        item = spans.items[item].next
        count += 1
    return spans.out.write(b"]")


cdef set texts_before(Spans spans, Py_ssize_t earlier, Py_ssize_t item):
    cdef set texts = set()
    while earlier != item:
        texts.add(to_bytes(spans.item_text(earlier)))
        earlier = spans.items[earlier].next
    return texts


cdef inline bint is_new(Spans spans, Py_ssize_t earlier, Py_ssize_t item, set seen) except -1:
    cdef Text text = spans.item_text(item)
    cdef Py_ssize_t known
    if seen is not None:
        known = len(seen)
        seen.add(to_bytes(text))
        return len(seen) > known
    while earlier != item:
        if is_same(spans.item_text(earlier), text):
            return False
        earlier = spans.items[earlier].next
    return True


cdef int write_string(Buffer out, Text text) except -1:
    cdef Bytes at = text.start, end = text.start + text.size, stop
    out.write(b'"')
    while True:
        stop = skip_unescaped(at, end)
        out.add(Text(at, stop - at))
        if stop == end:
            return out.write(b'"')
        if stop[0] < 0x20:
            out.add(text_of(<bytes>CONTROL_ESCAPES[stop[0]]))
        else:
            out.write(b"\\")
            out.add(Text(stop, 1))
        at = stop + 1


cdef tuple CONTROL_ESCAPES = tuple([to_json(chr(code))[1:-1] for code in range(0x20)])


cdef inline Bytes skip_unescaped(Bytes at, Bytes end) noexcept:
    cdef uint64_t eight, quote, backslash, ones = 0x0101010101010101ULL
    while end - at >= 8:
        memcpy(&eight, at, 8)
        quote, backslash = eight ^ (c'"' * ones), eight ^ (c'\\' * ones)
        if ((eight - 0x20 * ones) | (quote - ones) | (backslash - ones)) & ~eight & (0x80 * ones):
            break
        at += 8
    while at < end and at[0] >= 0x20 and at[0] != c'"' and at[0] != c'\\':
        at += 1
    return at
