# A read position in XML, with functions that match markup and decode text.

cdef enum:  # where a text stands
    IN_CONTENT, IN_ATTRIBUTE, IN_SECTION


cdef struct Cursor:
    Bytes at
    Bytes end
    Text prefix  # with its colon


cdef inline bint accept(Cursor* xml, const char* literal) noexcept:
    cdef Py_ssize_t size = len(literal)
    if xml.end - xml.at < size or memcmp(xml.at, literal, size) != 0:
        return False
    xml.at += size
    return True


cdef inline bint skip_space(Cursor* xml) noexcept:
    cdef Bytes start = xml.at, at = xml.at
    while at < xml.end and at[0] <= c' ' and at[0] in b" \n\t\r":
        at += 1
    xml.at = at
    return at != start


cdef inline bint accept_name(Cursor* xml, const char* name) noexcept:
    cdef Py_ssize_t index
    if xml.prefix.size:
        if xml.end - xml.at < xml.prefix.size:
            return False
        for index in range(xml.prefix.size):
            if xml.at[index] != xml.prefix.start[index]:
                return False
        xml.at += xml.prefix.size
    return accept(xml, name)


cdef inline bint accept_start(Cursor* xml, const char* name) noexcept:
    cdef Bytes start = xml.at
    if accept(xml, b"<") and accept_name(xml, name):
        return True
    xml.at = start
    return False


cdef inline bint accept_end(Cursor* xml, const char* name) noexcept:
    if not (accept(xml, b"</") and accept_name(xml, name)):
        return False
    return accept(xml, b">") or (skip_space(xml) and accept(xml, b">"))


cdef inline bint skip_past(Cursor* xml, const char* literal) noexcept:
    while not accept(xml, literal):
        if xml.at == xml.end:
            return False
        xml.at += 1
    return True


cdef bint decode(Buffer buffer, Bytes start, Bytes end, int place) noexcept:
    """Check a text, and add it with its references and line ends resolved."""
    cdef Cursor source = Cursor(start, end, Text(NULL, 0))
    cdef Byte* out = buffer.start + buffer.size
    cdef Byte holds = 0
    cdef unsigned int point
    if end - start > buffer.room - buffer.size:  # decoding makes no text longer
        return False
    while source.at < end:
        start = source.at
        source.at = skip_plain(start, end) if start[0] < 0x80 else skip_wide(start, end, &holds)
        if source.at == NULL:
            return False
        if source.at > start:
            memcpy(out, start, source.at - start)
            out += source.at - start
            continue
        point = read_special(&source, place, out - buffer.start - buffer.size)
        if not is_xml_character(point):
            return False
        out = write_utf8(out, point)
    buffer.size = out - buffer.start
    return True


cdef inline unsigned int read_special(Cursor* xml, int place, Py_ssize_t passed) noexcept:
    """The character for markup or a control, or 0. The text has at least `passed` bytes before."""
    cdef Byte byte = xml.at[0]
    xml.at += 1
    if byte == c'\r':
        accept(xml, b"\n")
        byte = c'\n'
    if place == IN_SECTION:
        return byte
    if byte == c'&':
        return read_reference(xml)
    if byte == c'<':
        return 0
    if place == IN_ATTRIBUTE:
        return c' ' if byte in b"\t\n" else byte
    return 0 if passed >= 2 and memcmp(xml.at - 3, b"]]>", 3) == 0 else byte


cdef unsigned int read_reference(Cursor* xml) noexcept:
    """The character that is named after an ampersand, or 0."""
    if accept(xml, b"#x"):
        return read_code_point(xml, 16)
    if accept(xml, b"#"):
        return read_code_point(xml, 10)
    return (
        c'&' if accept(xml, b"amp;")
        else c'<' if accept(xml, b"lt;")
        else c'>' if accept(xml, b"gt;")
        else c'"' if accept(xml, b"quot;")
        else c'\'' if accept(xml, b"apos;")
        else 0
    )


cdef unsigned int read_code_point(Cursor* xml, unsigned int base) noexcept:
    cdef unsigned int point = 0, digit
    cdef Bytes limit = xml.at + min(xml.end - xml.at, 7)
    while xml.at < limit and is_alphanumeric(xml.at[0]):
        digit = xml.at[0] - c'0' if is_digit(xml.at[0]) else (xml.at[0] | 0x20) - c'a' + 10
        if digit >= base:
            return 0
        point = base * point + digit
        xml.at += 1
    return point if accept(xml, b";") else 0
