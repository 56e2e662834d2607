# The tree: an array of nodes in document order. An element's attributes and content follow it.

cdef enum:  # kinds of node
    DOCUMENT = 1
    ELEMENT = 2
    ATTRIBUTE = 4
    CHARACTERS = 8

cdef enum:
    WRAPPER = 1  # the index of the element that stands in for all that surrounded the record
    NO_NAMESPACE = 0
    XML_NAMESPACE = 1
    NO_HASH = 0
    NONE = -1

cdef enum:  # beyond these, the Python parser takes over with its own limits
    LARGEST_RECORD = 2_000_000
    LONGEST_NAME = 500
    MAX_LEVELS = 100
    MAX_ATTRIBUTES = 100
    MAX_IN_SCOPE = 200
    MAX_NAMESPACES = 1000


cdef struct Name:
    Text whole, prefix, local


cdef struct Node:
    int kind, parent
    int content, end  # the index after its attributes, and after its last descendant
    int namespace
    int scope  # the latest declaration that is in force
    Name name
    Text value  # of an element, all the text within it


cdef struct Declaration:
    Text prefix, uri
    int namespace, element
    int earlier  # the one before it that is in force
    int in_scope


@cython.final
cdef class Namespaces:
    """Gives each URI a number, which is quicker to compare."""

    cdef list uris
    cdef dict numbers, declared, aliases

    def __init__(self, dict aliases):
        self.uris, self.numbers, self.declared, self.aliases = [], {}, {}, {}
        self.number("")
        self.number("http://www.w3.org/XML/1998/namespace")
        for alias in aliases:
            self.aliases[self.number(alias)] = self.number(aliases[alias])

    cdef int number(self, str uri) except -1:
        if uri not in self.numbers:
            self.numbers[uri] = len(self.uris)
            self.uris.append(uri)
        return self.numbers[uri]

    cdef int number_if_valid(self, bytes uri) except -2:
        found = self.declared.get(uri)
        if found is None:
            if len(self.declared) >= MAX_NAMESPACES:
                return NONE
            found = self.number(uri.decode()) if not uri or is_valid_namespace(uri) else NONE
            self.declared[uri] = found
        return found


@cython.final
cdef class Tree:
    cdef bytes source  # names point into it
    cdef Namespaces namespaces
    # Values point into these, so they must not move. Decoding makes no text longer.
    cdef Buffer characters, attribute_values
    cdef Node* nodes
    cdef Declaration* declarations
    cdef int* stack  # the node sets of the query that is being answered
    cdef Py_ssize_t count, room, declaration_count, declaration_room, height, stack_room
    cdef Byte[256] has_hash  # by `hash_of` each name in the record, so that most paths end early

    def __init__(self, bytes source, Namespaces namespaces):
        self.source, self.namespaces = source, namespaces
        self.characters, self.attribute_values = Buffer(), Buffer()
        self.characters.reserve(len(source))
        self.attribute_values.reserve(len(source))
        self.has_hash[NO_HASH] = True

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.declarations)
        PyMem_Free(self.stack)

    cdef inline Node* add(self, int kind, int parent) except NULL:
        """The pointer lasts until another node is added."""
        if self.count == self.room:
            self.nodes = <Node*>grown(self.nodes, &self.room, self.count + 128, sizeof(Node))
        cdef Node* node = &self.nodes[self.count]
        self.count += 1
        node.kind, node.parent, node.content, node.end = kind, parent, self.count, self.count
        node.namespace, node.scope = NO_NAMESPACE, NONE
        node.value = Text(self.characters.start + self.characters.size, 0)
        node.name.whole = node.name.prefix = node.name.local = node.value
        return node

    cdef inline int push(self, int index) except -1:
        if self.height == self.stack_room:
            self.stack = <int*>grown(self.stack, &self.stack_room, self.height + 64, sizeof(int))
        self.stack[self.height] = index
        self.height += 1
        return 0

    cdef inline int declaration_of(self, Text prefix, int scope) noexcept:
        while scope != NONE and not is_same(self.declarations[scope].prefix, prefix):
            scope = self.declarations[scope].earlier
        return scope

    cdef int resolve_aliases(self, int root) except -1:
        cdef int alias, usual, index
        cdef Py_ssize_t at
        for at in range(self.declaration_count):
            if self.declarations[at].namespace in self.namespaces.aliases:
                break
        else:
            return 0
        for alias, usual in self.namespaces.aliases.items():
            for index in range(root, self.nodes[root].end):
                if self.nodes[index].namespace == alias and self.nodes[index].kind == ELEMENT:
                    self.nodes[index].namespace = usual
        return 0


cdef inline Byte hash_of(Text local) noexcept:
    if not local.size:
        return NO_HASH
    return 31 * local.size + 7 * local.start[0] + local.start[local.size - 1]


cdef inline bint is_literal(Text text, const char* literal) noexcept:
    return is_same(text, Text(<Bytes>literal, len(literal)))


cdef str language_of(Tree tree, int index):
    """The xml:lang that is in force. No other attribute of that namespace is read."""
    cdef int at
    while index != NONE:
        for at in range(index + 1, tree.nodes[index].content):
            if tree.nodes[at].namespace == XML_NAMESPACE:
                return to_str(tree.nodes[at].value)
        index = tree.nodes[index].parent
    return ""
