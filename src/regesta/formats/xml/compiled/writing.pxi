# Serialises an element exactly as lxml does.


cdef str to_xml(Tree tree, int root):
    cdef Buffer out = Buffer()
    out.reserve(len(tree.source))
    write_element(tree, out, root, True)
    return to_str(out.drain())


cdef int write_element(Tree tree, Buffer out, int index, bint is_root) except -1:
    cdef Node* node = &tree.nodes[index]
    cdef int at
    out.write(b"<")
    out.add(node.name.whole)
    write_declarations(tree, out, index, is_root)
    for at in range(index + 1, node.content):
        out.write(b" ")
        out.add(tree.nodes[at].name.whole)
        out.write(b'="')
        write_escaped(out, tree.nodes[at].value, True)
        out.write(b'"')
    if node.content == node.end:
        return out.write(b"/>")
    out.write(b">")
    at = node.content
    while at < node.end:
        if tree.nodes[at].kind == ELEMENT:
            write_element(tree, out, at, False)
        else:
            write_escaped(out, tree.nodes[at].value, False)
        at = tree.nodes[at].end
    out.write(b"</")
    out.add(node.name.whole)
    return out.write(b">")


cdef inline int write_declarations(Tree tree, Buffer out, int index, bint is_root) except -1:
    """A root adds those that it inherits: first for its own names, then from the inside out."""
    cdef Node* node = &tree.nodes[index]
    cdef int at
    tree.height = 0
    push_declared_on(tree, index, node.scope)
    if is_root:
        for at in range(index, node.content):
            if tree.nodes[at].namespace != NO_NAMESPACE:
                push_once(tree, tree.declaration_of(tree.nodes[at].name.prefix, node.scope))
        at = node.parent
        while at:
            push_declared_on(tree, at, node.scope)
            at = tree.nodes[at].parent
    cdef Declaration* declaration
    for at in range(tree.height):
        declaration = &tree.declarations[tree.stack[at]]
        out.write(b" xmlns")
        if declaration.prefix.size:
            out.write(b":")
            out.add(declaration.prefix)
        out.write(b'="')
        out.add(declaration.uri)
        out.write(b'"')
    return 0


cdef int push_declared_on(Tree tree, int element, int scope) except -1:
    """Those of an element's declarations that are still in force within `scope`."""
    cdef int last = tree.nodes[element].scope, first = last + 1, at
    while first and tree.declarations[first - 1].element == element:
        first -= 1
    for at in range(first, last + 1):
        if tree.declaration_of(tree.declarations[at].prefix, scope) == at:
            push_once(tree, at)
    return 0


cdef int push_once(Tree tree, int declaration) except -1:
    cdef Py_ssize_t at
    for at in range(tree.height):
        if tree.stack[at] == declaration:
            return 0
    return 0 if declaration == NONE else tree.push(declaration)


cdef int write_escaped(Buffer out, Text text, bint is_attribute) except -1:
    cdef Bytes at = text.start, end = text.start + text.size, written = text.start
    cdef const char* reference
    while at < end:
        if is_attribute or not IS_PLAIN[at[0]]:
            reference = reference_for(at[0], is_attribute)
            if reference != NULL:
                out.add(Text(written, at - written))
                out.write(reference)
                written = at + 1
            at += 1
        else:
            at = skip_plain(at, end)
    return out.add(Text(written, end - written))


cdef inline const char* reference_for(Byte byte, bint is_attribute) noexcept:
    if byte == c'&':
        return b"&amp;"
    if byte == c'<':
        return b"&lt;"
    if byte == c'>':
        return b"&gt;"
    if byte == c'\r':
        return b"&#13;"
    if not is_attribute:
        return NULL
    if byte == c'"':
        return b"&quot;"
    if byte == c'\n':
        return b"&#10;"
    if byte == c'\t':
        return b"&#9;"
    return NULL
