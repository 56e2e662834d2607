# The terms of xpath.py, with numbers in place of words.

cdef enum:  # a term's result type
    NODES, STRING, NUMBER, TRUTH

cdef enum:  # its operation
    ANCESTOR, ANCESTOR_OR_SELF, ATTRIBUTES, CHILD, DESCENDANT, DESCENDANT_OR_SELF
    FOLLOWING_SIBLING, PARENT, PRECEDING_SIBLING, SELF
    PATH, FILTER, UNION, LITERAL
    OR, AND, EQUAL, UNEQUAL, LESS, AT_MOST, MORE, AT_LEAST
    BOOLEAN, NOT, CONTAINS, STARTS_WITH
    COUNT, LAST, POSITION, STRING_LENGTH
    CONCAT, LOCAL_NAME, NORMALIZE_SPACE, TO_STRING, SUBSTRING_AFTER, SUBSTRING_BEFORE, TRANSLATE

# Both in the order above.
cdef list RESULT_TYPES = "nodes text number truth".split()
cdef list OPERATIONS = """
    ancestor ancestor-or-self attribute child descendant descendant-or-self
    following-sibling parent preceding-sibling self
    path filter | literal
    or and = != < <= > >=
    boolean not contains starts-with
    count last position string-length
    concat local-name normalize-space string substring-after substring-before translate
""".split()


@cython.final
cdef class Term:
    cdef int operation, result_type
    cdef list parts
    cdef str literal
    cdef Py_ssize_t whole_number
    cdef dict translation
    # A step's test. NONE and NULL match any name.
    cdef int kinds, namespace
    cdef Text local
    cdef object written  # keeps `local` alive
    cdef Byte name_hash  # of a name that the record must have for the term to match
    cdef Py_ssize_t max_matches  # a step such as `a[2]` need look no further than the second

    def __init__(self, term, Namespaces namespaces):
        self.operation, self.result_type = OPERATIONS.index(term.operation), RESULT_TYPES.index(term.result_type)
        self.parts = [Term(part, namespaces) for part in term.parts]
        self.literal, self.written = term.literal, term
        self.whole_number = int(term.literal or 0) if self.result_type == NUMBER else 0
        self.namespace = NONE if term.namespace is None else namespaces.number(term.namespace)
        self.local = Text(NULL, 0) if term.local is None else utf8_of(term.local)
        if term.test == "name":
            self.kinds = ATTRIBUTE if self.operation == ATTRIBUTES else ELEMENT
        else:
            self.kinds = CHARACTERS if term.test == "text" else ~0
        self.name_hash = hash_of(self.local)
        if self.operation in (PATH, FILTER):
            self.name_hash = self.part(-1 if self.operation == PATH else 0).name_hash
        self.max_matches = LARGEST_RECORD
        if self.parts and self.part(0).operation == LITERAL and self.part(0).result_type == NUMBER:
            self.max_matches = self.part(0).whole_number
        if self.operation == TRANSLATE:
            self.translation, replacements = {}, self.part(2).literal
            for at, character in enumerate(self.part(1).literal):
                self.translation.setdefault(ord(character), replacements[at : at + 1])

    cdef inline Term part(self, Py_ssize_t at):
        return <Term>self.parts[at]

    cdef inline bint matches(self, Node* node) noexcept:
        return (
            node.kind & self.kinds
            and (self.namespace == NONE or node.namespace == self.namespace)
            and (self.local.start == NULL or is_same(node.name.local, self.local))
        )


cdef struct Focus:
    int node
    Py_ssize_t position, size
