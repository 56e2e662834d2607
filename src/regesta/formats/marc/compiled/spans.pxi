# A record as positions in its own bytes. The leader is its first field and its first value.


cdef struct Value:  # a subfield, or the text of a control field
    Text raw
    Text tidy  # its start is NULL until it is asked for
    Byte code
    Byte holds


cdef struct Field:
    Byte[3] tag
    Byte[2] indicators
    bint is_control
    bint is_hidden
    int number  # the tag's, or -1 if it has letters
    Py_ssize_t first, last  # its values are those from `first` up to `last`


cdef struct Item:  # a text that waits to be written as JSON
    Py_ssize_t start, size  # in `Spans.queued`
    Py_ssize_t next  # in its queue, or -1


cdef struct Queue:  # the items that one selector took
    Py_ssize_t first, last  # `first` is -1 while it is empty


cdef inline Text tag_of(Field* field) noexcept:
    return Text(&field.tag[0], 3)


@cython.final
cdef class Spans:
    cdef Field* fields
    cdef Value* values
    cdef Py_ssize_t field_count, field_room, value_count, value_room
    cdef Buffer unescaped  # values point into it, so it must not move while a record is read
    cdef Buffer out  # the answer that is being put together
    cdef list tidied  # keeps alive the strings that values point into
    cdef tuple repairs
    cdef object header  # of its envelope
    cdef Queue* queues
    cdef Item* items
    cdef Py_ssize_t queue_room, item_count, item_room
    cdef Buffer queued, composing

    def __cinit__(self):
        self.unescaped, self.out, self.queued = Buffer(), Buffer(), Buffer()
        self.composing, self.tidied = Buffer(), []

    def __dealloc__(self):
        PyMem_Free(self.fields)
        PyMem_Free(self.values)
        PyMem_Free(self.queues)
        PyMem_Free(self.items)

    cdef int clear(self, Py_ssize_t record_size) except -1:
        self.field_count = self.value_count = self.unescaped.size = self.out.size = 0
        self.unescaped.reserve(record_size)  # unescaping never makes text longer
        self.repairs, self.header = (), None
        if self.tidied:
            self.tidied = []
        return 0

    cdef inline Field* add_field(self, Bytes tag, bint is_control) except NULL:
        if self.field_count == self.field_room:
            self.fields = <Field*>grown(self.fields, &self.field_room, 0, sizeof(Field))
        cdef Field* field = &self.fields[self.field_count]
        self.field_count += 1
        memcpy(field.tag, tag, 3)
        field.number = number_of(tag, 3)
        field.is_control, field.is_hidden = is_control, False
        field.first = field.last = self.value_count
        return field

    cdef inline Value* add_value(self, Field* field, Byte code) except NULL:
        if self.value_count == self.value_room:
            self.values = <Value*>grown(self.values, &self.value_room, 0, sizeof(Value))
        cdef Value* value = &self.values[self.value_count]
        self.value_count += 1
        field.last = self.value_count
        value.code, value.holds, value.tidy.start = code, 0, NULL
        return value

    cdef int clear_queues(self, Py_ssize_t count) except -1:
        cdef Py_ssize_t index
        if count > self.queue_room:
            self.queues = <Queue*>grown(self.queues, &self.queue_room, count, sizeof(Queue))
        for index in range(count):
            self.queues[index].first = -1
        self.item_count = self.queued.size = 0
        return 0

    cdef inline int enqueue(self, Py_ssize_t number, Text text) except -1:
        cdef Queue* queue = &self.queues[number]
        if self.item_count == self.item_room:
            self.items = <Item*>grown(self.items, &self.item_room, 0, sizeof(Item))
        self.items[self.item_count] = Item(self.queued.size, text.size, -1)
        if queue.first < 0:
            queue.first = self.item_count
        else:
            self.items[queue.last].next = self.item_count
        queue.last = self.item_count
        self.item_count += 1
        return self.queued.add(text)

    cdef inline Text item_text(self, Py_ssize_t item) noexcept:
        return Text(self.queued.start + self.items[item].start, self.items[item].size)

    cdef inline Text tidy(self, Value* value) except *:
        if not value.holds & UNTIDY:
            return trimmed(value.raw)
        if value.tidy.start == NULL:
            value.tidy = self.tidied_text(value.raw)
        return value.tidy

    cdef Text tidied_text(self, Text raw) except *:
        composed = with_accents_composed(raw, self.composing)
        if composed is None:
            return self.keep(tidy(to_str(raw)))
        self.tidied.append(composed)
        return trimmed(text_of(composed))

    cdef Text keep(self, str string) except *:
        self.tidied.append(string)
        return utf8_of(string)

    cdef inline bint is_deleted(self) noexcept:
        return self.values[0].raw.start[5] in b"dD"

    cdef bint needs_repair(self) noexcept:
        """Whether `build_record` might repair or reject the record."""
        cdef Py_ssize_t index, position, filled = 0, barred = 0
        cdef bint has_capitals = False, has_small_letters = False
        cdef Field* field
        cdef Value* value = &self.values[0]
        if self.field_count < 2 or value.holds or value.raw.size != 24:
            return True
        if not trimmed(value.raw).size:
            return True
        for position in range(1, self.value_count):
            if self.values[position].holds & UNTIDY and has_control(self.values[position].raw):
                return True
        for index in range(1, self.field_count):
            field = &self.fields[index]
            if not has_fitting_tag(field):
                return True
            if field.is_control:
                continue
            for position in range(field.first, field.last):
                value = &self.values[position]
                if value.raw.size:
                    filled += 1
                    barred += value.raw.start[0] == c'|'
                if not has_small_letters and 0 <= field.number < 900:
                    has_capitals |= c'A' <= value.code <= c'Z'
                    has_small_letters = c'a' <= value.code <= c'z'
        return 2 * barred > filled or (has_capitals and not has_small_letters)


cdef bint has_control(Text text) noexcept:
    cdef Byte byte
    for byte in text.start[:text.size]:
        if byte == 0x7F or (byte < 0x20 and not is_xml_character(byte)):
            return True
    return False


cdef inline bint has_fitting_tag(Field* field) noexcept:
    cdef Bytes tag = field.tag
    if field.number >= 0:
        return field.number > 0 and field.is_control == (field.number < 10)
    if memcmp(tag, b"LDR", 3) == 0 or memcmp(tag, b"00", 2) == 0:
        return False
    return is_alphanumeric(tag[0]) and is_alphanumeric(tag[1]) and is_alphanumeric(tag[2])


cdef inline int number_of(Bytes digits, int count) noexcept:
    cdef int index, number = 0
    for index in range(count):
        if not is_digit(digits[index]):
            return -1
        number = 10 * number + digits[index] - c'0'
    return number
