# Composition of combining accents, which are common in text converted from MARC-8. Most texts that
# need `tidy` need it only for them, and normalising a whole text takes long.

cdef enum:
    MAX_CACHED = 4096
    LONGEST_CLUSTER = 16  # bytes

cdef dict COMPOSED = {}  # a character with its accents, and the same in NFC


cdef bytes with_accents_composed(Text text, Buffer out):
    """Checked UTF-8 as `tidy` gives it, but untrimmed. None if it takes more than composing."""
    cdef Bytes at = text.start, end = text.start + text.size, copied = at, letter
    cdef Byte holds = 0
    out.size = 0
    while (at := skip_plain(at, end)) < end:
        if is_accent(at, end):
            letter = at - (at > copied)
            while letter > copied and letter[0] & 0xC0 == 0x80:
                letter -= 1
            while at < end and is_accent(at, end):
                at += 2 if at[0] < 0xE0 else 3
            if at - letter > LONGEST_CLUSTER:
                return None
            out.add(Text(copied, letter - copied))
            cluster = composed(to_bytes(Text(letter, at - letter)))
            out.add(text_of(cluster))
            copied = at
        elif at[0] in b"&>":
            at += 1
        elif at[0] < 0x80 or (at := skip_wide(at, end, &holds)) == NULL or holds & UNTIDY:
            return None
    out.add(Text(copied, end - copied))
    return to_bytes(out.drain())


cdef inline bint is_accent(Bytes at, Bytes end) noexcept:
    """From U+0300 to U+036F, or the halves of a ligature, U+FE20 to U+FE2F."""
    if end - at < 2:
        return False
    if at[0] == 0xEF:
        return end - at > 2 and at[1] == 0xB8 and at[2] & 0xF0 == 0xA0
    return at[0] == 0xCC or (at[0] == 0xCD and at[1] < 0xB0)


cdef bytes composed(bytes cluster):
    known = COMPOSED.get(cluster)
    if known is None:
        known = normalize("NFC", cluster.decode()).encode()
        if len(COMPOSED) < MAX_CACHED:
            COMPOSED[cluster] = known
    return known
