# A growable byte buffer.


cdef void* grown(void* block, Py_ssize_t* room, Py_ssize_t needed, size_t item_size) except NULL:
    cdef Py_ssize_t wanted = max(needed, 2 * room[0], 256)
    block = PyMem_Realloc(block, wanted * item_size)
    if block == NULL:
        raise MemoryError
    room[0] = wanted
    return block


@cython.final
cdef class Buffer:
    cdef Byte* start
    cdef Py_ssize_t size, room

    def __dealloc__(self):
        PyMem_Free(self.start)

    cdef inline int reserve(self, Py_ssize_t more) except -1:
        if self.size + more >= self.room:
            self.start = <Byte*>grown(self.start, &self.room, self.size + more + 1, 1)
        return 0

    cdef inline int add(self, Text text) except -1:
        self.reserve(text.size)
        memcpy(self.start + self.size, text.start, text.size)
        self.size += text.size
        return 0

    cdef inline int write(self, const char* literal) except -1:
        return self.add(Text(<Bytes>literal, len(literal)))

    cdef inline Text drain(self) noexcept:
        """The text lasts until more is added."""
        cdef Text text = Text(self.start, self.size)
        self.size = 0
        return text
