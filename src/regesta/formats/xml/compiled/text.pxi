# UTF-8 text: validation, and finding out whether it needs more than trimming.

# Names are compared with literals, which takes no call only if `inline` is more than a hint.
cdef extern from *:
    """
    #ifdef __GNUC__
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    #if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    #define bytes_before_first(marks) (__builtin_ctzll(marks) >> 3)
    #else
    #define bytes_before_first(marks) 0
    #endif
    """
    # At most the number of bytes, in the order of memory, before the first that has a bit set.
    int bytes_before_first(uint64_t marks)

ctypedef unsigned char Byte
ctypedef const Byte* Bytes


cdef struct Text:
    Bytes start
    Py_ssize_t size


cdef enum:  # what a text holds
    WIDE = 1  # characters beyond ASCII
    MARKUP = 2  # & < >
    UNTIDY = 4  # something that `tidy` may change, other than outer spaces
    NOT_XML = 8  # control characters that XML forbids or rewrites

cdef Byte[256] IS_PLAIN = [0x20 <= byte < 0x7F and byte not in b"&<>" for byte in range(256)]


cdef inline bint is_digit(Byte byte) noexcept:
    return c'0' <= byte <= c'9'


cdef inline bint is_alphanumeric(Byte byte) noexcept:
    return is_digit(byte) or c'a' <= (byte | 0x20) <= c'z'


cdef inline bint is_nfc_stable(unsigned int point) noexcept:
    """Common characters that are no white space, and that NFC never changes in any context."""
    return (
        0xA1 <= point <= 0x2FF  # Latin
        or 0x388 <= point <= 0x482  # Greek and Cyrillic
        or 0x5D0 <= point <= 0x5EA  # Hebrew
        or 0x620 <= point <= 0x64A  # Arabic
        or 0x1E00 <= point <= 0x1EFF  # more Latin
        or 0x2010 <= point <= 0x2027  # dashes and quotation marks
        or 0x3041 <= point <= 0x3096  # Hiragana
        or 0x30A1 <= point <= 0x30FF  # Katakana
        or 0x4E00 <= point <= 0x9FFF  # Han
        or 0xAC00 <= point <= 0xD7A3  # Hangul
    )


cdef inline bint is_xml_character(unsigned int point) noexcept:
    if point < 0x20:
        return point == c'\t' or point == c'\n' or point == c'\r'
    return point < 0xD800 or 0xE000 <= point < 0xFFFE or 0x10000 <= point <= 0x10FFFF


cdef inline Bytes skip_wide(Bytes at, Bytes end, Byte* holds) noexcept:
    """Past one character of several bytes, in its shortest form and legal in XML."""
    cdef int size = 2 if at[0] < 0xE0 else 3 if at[0] < 0xF0 else 4
    cdef unsigned int point = at[0] & (0x7F >> size)
    cdef int index
    if not 0xC2 <= at[0] <= 0xF4 or end - at < size:
        return NULL
    for index in range(1, size):
        if at[index] & 0xC0 != 0x80:
            return NULL
        point = point << 6 | at[index] & 0x3F
    if size != utf8_size(point) or not is_xml_character(point):
        return NULL
    holds[0] |= WIDE if is_nfc_stable(point) else WIDE | UNTIDY
    return at + size


cdef inline int utf8_size(unsigned int point) noexcept:
    return 1 if point < 0x80 else 2 if point < 0x800 else 3 if point < 0x10000 else 4


cdef inline Byte* write_utf8(Byte* out, unsigned int point) noexcept:
    cdef int size = utf8_size(point)
    cdef int index
    for index in range(size - 1, 0, -1):
        out[index] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = point if size == 1 else (0xF00 >> size) & 0xFF | point
    return out + size


cdef inline uint64_t unplain(uint64_t eight) noexcept:
    """IS_PLAIN for eight bytes at once: the lowest that is not plain has its top bit set."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t outside = eight | (eight - 0x20 * ones) | (eight + ones)
    cdef uint64_t ampersand = (eight ^ (c'&' * ones)) - ones
    cdef uint64_t bracket = ((eight | 2 * ones) ^ (c'>' * ones)) - ones  # < and > differ in one bit
    return (outside | ampersand | bracket) & (0x80 * ones)


cdef inline Bytes skip_plain(Bytes at, Bytes end) noexcept:
    cdef uint64_t eight, marks
    while end - at >= 8:
        memcpy(&eight, at, 8)
        marks = unplain(eight)
        if marks:
            at += bytes_before_first(marks)
            break
        at += 8
    while at < end and IS_PLAIN[at[0]]:
        at += 1
    return at


cdef inline bint is_same(Text text, Text other) noexcept:
    return text.size == other.size and memcmp(text.start, other.start, text.size) == 0


cdef inline bint equals(Text text, bytes other) except -1:
    return is_same(text, text_of(other))


cdef inline Text text_of(bytes data) except *:
    return Text(<Bytes><const char*>data, len(data))


cdef inline bytes to_bytes(Text text):
    return (<const char*>text.start)[:text.size]


cdef inline str to_str(Text text):
    return PyUnicode_DecodeUTF8(<const char*>text.start, text.size, NULL)


cdef inline Text utf8_of(str string) except *:
    """The bytes last as long as the string."""
    cdef Text text
    text.start = <Bytes>PyUnicode_AsUTF8AndSize(string, &text.size)
    return text
