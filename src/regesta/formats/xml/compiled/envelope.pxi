# Reads the usual envelope of an OAI record that is not deleted, as `open_envelope` in oai.py does.

cdef const char* OAI_DECLARATION = b' xmlns="http://www.openarchives.org/OAI/2.0/"'


cdef object open_envelope(Text* record, context, Buffer scratch):
    """The header, or None when unsure. `record` shrinks to all that its metadata element holds."""
    cdef Cursor own = Cursor(record.start, record.start + record.size, Text(NULL, 0))
    cdef Cursor* xml = &own
    if accept(xml, b"<oai:"):
        if "oai" not in dict(context.namespaces):
            return None
        xml.at, xml.prefix = record.start, Text(record.start + 1, 4)
    if not (accept_opening(xml, b"record") and accept_opening(xml, b"header")):
        return None
    identifier = read_leaf(xml, b"identifier", scratch)
    datestamp = read_leaf(xml, b"datestamp", scratch)
    sets = []
    while (name := read_leaf(xml, b"setSpec", scratch)) is not None:
        if name:
            sets.append(name)
    if not (identifier and accept_closing(xml, b"header") and accept_opening(xml, b"metadata")):
        return None
    if not (drop_end_tag(xml, b"record") and drop_end_tag(xml, b"metadata")):
        return None
    record[0] = Text(xml.at, xml.end - xml.at)
    return Header(identifier, datestamp or "", tuple(sets))


cdef bint accept_opening(Cursor* xml, const char* name) noexcept:
    if not accept_start(xml, name):
        return False
    cdef bint is_declared = accept(xml, OAI_DECLARATION)
    accept(xml, b' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"')
    if not is_declared:
        accept(xml, OAI_DECLARATION)
    cdef bint is_open = accept(xml, b">")
    skip_space(xml)
    return is_open


cdef bint accept_closing(Cursor* xml, const char* name) noexcept:
    cdef bint is_closed = accept_end(xml, name)
    skip_space(xml)
    return is_closed


cdef str read_leaf(Cursor* xml, const char* name, Buffer scratch):
    """The trimmed text of that element. None if it does not come next, or is not valid."""
    cdef Cursor ahead = xml[0]
    cdef Py_ssize_t before = scratch.size
    if not (accept_start(&ahead, name) and accept(&ahead, b">")):
        return None
    cdef Bytes start = ahead.at
    ahead.at = <Bytes>memchr(start, c'<', ahead.end - start)
    if ahead.at == NULL or not decode(scratch, start, ahead.at, IN_CONTENT):
        return None
    if not accept_closing(&ahead, name):
        return None
    xml.at = ahead.at
    return to_str(Text(scratch.start + before, scratch.size - before)).strip()


cdef bint drop_end_tag(Cursor* xml, const char* name) noexcept:
    """From the far end, along with the space before it."""
    cdef Py_ssize_t size = len(b"</>") + xml.prefix.size + len(name)
    if xml.end - xml.at < size:
        return False
    cdef Cursor tag = Cursor(xml.end - size, xml.end, xml.prefix)
    xml.end -= size
    while xml.end > xml.at and xml.end[-1] in b" \t\r\n":
        xml.end -= 1
    return accept_end(&tag, name)
