# cython: language_level=3, auto_pickle=False, binding=False
"""The compiled XML tree: parses a record into one flat array and evaluates XPath on it.

No byte is read without a check against the end of its buffer. A function that returns False has
met something unusual: the record then goes to the Python parser, which alone rejects and
repairs records.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memchr, memcmp, memcpy, memmove

import re
from unicodedata import normalize

from regesta.formats.xml.detection import COLLECTIONS
from regesta.formats.xml.parser import context_start_tag, is_valid_namespace
from regesta.model.record import Header, Parsed

include "text.pxi"
include "buffer.pxi"
include "cursor.pxi"
include "nodes.pxi"
include "parsing.pxi"
include "payload.pxi"
include "writing.pxi"
include "terms.pxi"
include "paths.pxi"
include "values.pxi"


@cython.final
cdef class TreeReader:
    """Parses records. `aliases` maps a namespace to the one that its elements count as."""

    cdef Namespaces namespaces

    def __init__(self, dict aliases):
        self.namespaces = Namespaces(aliases)

    def read(self, record):
        """Return what `parse_xml` would, or None if that function must take the record."""
        cdef bytes data = record.data
        if len(data) > LARGEST_RECORD:
            return None
        context = record.context
        cdef Tree tree = Tree(b"".join((context_start_tag(context), data, b"</_>")), self.namespaces)
        if not parse(tree):
            return None
        cdef int root = only_element(tree, WRAPPER)
        header = None
        if root and context.envelope == "oai":
            header = live_header(tree, root)
            root = 0 if header is None else payload(tree, root)
        if not root:
            return None
        tree.resolve_aliases(root)
        return Parsed(element_at(tree, root), header)

    def query(self, term):
        return Query(term, self.namespaces)


@cython.final
cdef class Element:
    cdef Tree tree
    cdef int index

    @property
    def namespace(self):
        return self.tree.namespaces.uris[self.tree.nodes[self.index].namespace]

    @property
    def all_text(self):
        return to_str(self.tree.nodes[self.index].value)

    @property
    def language(self):
        return language_of(self.tree, self.index)

    def to_xml(self):
        return to_xml(self.tree, self.index)


cdef Element element_at(Tree tree, int index):
    cdef Element element = Element.__new__(Element)
    element.tree, element.index = tree, index
    return element


@cython.final
cdef class Query:
    cdef Term term

    def __init__(self, term, Namespaces namespaces not None):
        self.term = Term(term, namespaces)

    def items(self, Element element not None):
        """The elements that are found, and the text of everything else."""
        return answer(element, self.term, False)

    def texts(self, Element element not None):
        """The text of all that is found: trimmed, in NFC and without blanks."""
        return answer(element, self.term, True)


cdef list answer(Element element, Term term, bint as_tidy_text):
    cdef Tree tree = element.tree
    cdef Focus focus = Focus(element.index, 1, 1)
    cdef list found = []
    cdef Node* node
    cdef Py_ssize_t at
    tree.height = 0
    if term.result_type != NODES:
        is_false = term.result_type == TRUTH and not is_true(tree, term, focus)
        if not is_false and (text := string(tree, term, focus)):
            add_text(found, utf8_of(text), as_tidy_text)
        return found
    select(tree, term, element.index)
    for at in range(tree.height):
        node = &tree.nodes[tree.stack[at]]
        if node.kind == ELEMENT and not as_tidy_text:
            found.append(element_at(tree, tree.stack[at]))
        elif node.kind != DOCUMENT:
            add_text(found, node.value, as_tidy_text)
    return found


cdef int add_text(list found, Text value, bint tidily) except -1:
    cdef str text = to_str(value)
    if tidily and value.size:
        is_ascii = len(text) == value.size
        if not (is_ascii and value.start[0] > c' ' and value.start[value.size - 1] > c' '):
            text = normalize("NFC", text).strip()
    if text or not tidily:
        found.append(text)
    return 0
