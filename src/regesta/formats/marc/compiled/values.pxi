# Checks and trims the bytes of subfields and control fields.

cdef enum:
    END_OF_RECORD = 0x1D
    END_OF_FIELD = 0x1E
    DELIMITER = 0x1F
    ESCAPE = 0x1B


cdef inline bint is_mark(Byte byte) noexcept:
    """Whether the byte can be an indicator or a subfield code, and needs no escaping as one."""
    return IS_PLAIN[byte] and byte != c'"'


cdef inline Bytes skip_text(Bytes at, Bytes end, Byte* holds) noexcept:
    """Check unescaped text up to `end` or a subfield delimiter, and note what it holds."""
    while at != NULL:
        at = skip_plain(at, end)
        if at == end or at[0] == DELIMITER:
            break
        if at[0] == ESCAPE:
            return NULL
        if at[0] >= 0x80:
            at = skip_wide(at, end, holds)
            continue
        if at[0] in b"&<>":
            holds[0] |= MARKUP
            if at[0] == c'<' and end - at > 1 and at[1] == c'<':
                holds[0] |= UNTIDY
        else:
            holds[0] |= UNTIDY if at[0] in b"\t\n\x7f" else UNTIDY | NOT_XML
        at += 1
    return at


cdef inline Text trimmed(Text text) noexcept:
    while text.size and text.start[text.size - 1] == c' ':
        text.size -= 1
    while text.size and text.start[0] == c' ':
        text = Text(text.start + 1, text.size - 1)
    return text
