# cython: language_level=3
"""Compiled conversion of regular CSV rows to JSON. Any other row gives None, and Python reads it.

A scan needs no bound where it stops at a zero byte, because one follows the content of `bytes`.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memcpy

ctypedef const unsigned char* Text

cdef enum:
    SPACE = 0x20
    QUOTE = 0x22
    BACKSLASH = 0x5C


cdef inline bint is_literal(unsigned char byte) noexcept:
    """Whether it stands in JSON text as it is."""
    return byte >= SPACE and byte != QUOTE and byte != BACKSLASH


cdef inline char* put(char* to, const void* start, Py_ssize_t size) noexcept:
    memcpy(to, start, size)
    return to + size


def line_as_cells(str line not None, unsigned char delimiter, Py_ssize_t width, bint quoting, suspect):
    """The JSON array of a full row with proper quoting, unless its first text is in `suspect`."""
    cdef bytes source
    try:
        source = line.encode("utf-8")
    except UnicodeEncodeError:
        return None
    cdef bytes target = PyBytes_FromStringAndSize(NULL, 2 * len(source) + 3 * width + 4)
    cdef Text at = source, end = at + len(source), start
    cdef char* to = target
    cdef Py_ssize_t column
    cdef bint is_quoted
    first_text = None
    while end > at and end[-1] in b"\r\n":
        end -= 1
    to = put(to, b'["', 2)
    for column in range(width):
        if column:
            if at == end or at[0] != delimiter:
                return None
            at += 1
            to = put(to, b'","', 3)
        is_quoted = quoting and at[0] == QUOTE
        start = at = at + is_quoted
        while True:
            while is_literal(at[0]) and (is_quoted or at[0] != delimiter):
                to[0] = at[0]
                to += 1
                at += 1
            if first_text and at[0] == BACKSLASH:
                to = put(to, b"\\\\", 2)
                at += 1
            elif first_text and is_quoted and at[0] == QUOTE and at[1] == QUOTE:
                to = put(to, b'\\"', 2)
                at += 2
            else:
                break
        if not first_text:
            first_text = start[: at - start].decode("utf-8").strip()
        if is_quoted and at[0] != QUOTE:
            return None
        at += is_quoted
    if at != end or first_text in suspect:
        return None
    to = put(to, b'"]', 2)
    return target[: to - <char*>target]


def cells_as_object(bytes cells not None, tuple keys not None, Py_ssize_t id_column, tidy):
    """A full row's JSON object, without its empty cells, and the text in `id_column`, as JSON.

    Each key is `,"name":`. A cell that may need it goes through `tidy`, from JSON to JSON.
    """
    cdef Text at = cells, end = at + len(cells), start
    cdef bytes key, tidied, identifier = b'""'
    cdef Py_ssize_t column, size, used = 0
    cdef bytearray target = bytearray(2 * len(cells) + 1)
    cdef unsigned char bits
    cdef char* to
    for column in range(len(keys)):
        if at[0] != (c"," if column else c"[") or at[1] != QUOTE:
            return None
        start, at, bits = at + 1, at + 2, 0
        while True:
            while is_literal(at[0]):
                bits |= at[0]
                at += 1
            if at[0] != BACKSLASH or not at[1]:
                break
            at, bits = at + 2, 0x80
        if at[0] != QUOTE:
            return None
        at += 1
        if (size := at - start) == 2:
            continue
        if bits >= 0x80 or start[1] == SPACE or at[-2] == SPACE:
            try:
                tidied = tidy(start[:size])
            except ValueError:
                return None
            start, size = tidied, len(tidied)
        if column == id_column:
            identifier = start[:size]
        key = keys[column]
        if len(target) <= used + len(key) + size:
            target += bytes(len(target) + len(key) + size)
        to = put(<char*>target + used, <char*>key, len(key))
        used = put(to, start, size) - <char*>target
    if not used or at[0] != c"]" or at + 1 != end:
        return None
    to = target
    to[0], to[used] = c"{", c"}"
    return to[: used + 1], identifier
