# Parses well-formed XML with names in ASCII, and without a DTD or processing instructions.

cdef Byte[256] IS_IN_NAME = [is_alphanumeric(byte) or byte in b"_.-" for byte in range(256)]


cdef bint parse(Tree tree) except -1:
    cdef Text source = text_of(tree.source)
    cdef Cursor own = Cursor(source.start, source.start + source.size, Text(NULL, 0))
    cdef Cursor* xml = &own
    cdef int inside = 0, element, levels = 0
    tree.add(DOCUMENT, NONE)
    while True:
        if accept(xml, b"</"):
            if not (inside and read_end_tag(xml, tree.nodes[inside].name.whole)):
                return False
            inside, levels = close(tree, inside), levels - 1
        else:
            element = tree.count
            if levels == MAX_LEVELS or not read_start_tag(tree, xml, inside):
                return False
            if accept(xml, b">"):
                inside, levels = element, levels + 1
            elif accept(xml, b"/>"):
                close(tree, element)
            else:
                return False
        if not inside:
            close(tree, 0)
            return xml.at == xml.end
        if not read_characters(tree, xml, inside):
            return False


cdef inline int close(Tree tree, int index) noexcept:
    """Gives the parent."""
    cdef Node* node = &tree.nodes[index]
    node.end = tree.count
    node.value.size = tree.characters.start + tree.characters.size - node.value.start
    return node.parent


# Tags


cdef inline bint read_end_tag(Cursor* xml, Text name) noexcept:
    if xml.end - xml.at < name.size or memcmp(xml.at, name.start, name.size) != 0:
        return False
    xml.at += name.size
    skip_space(xml)
    return accept(xml, b">")


cdef inline bint read_start_tag(Tree tree, Cursor* xml, int parent) except -1:
    """Up to its closing bracket or slash."""
    cdef int index = tree.count, named, attribute
    cdef Node* node = tree.add(ELEMENT, parent)
    node.scope = tree.nodes[parent].scope
    if not (accept(xml, b"<") and read_name(xml, &node.name)):
        return False
    while skip_space(xml) and xml.at < xml.end and xml.at[0] not in b"/>":
        if tree.count - index > MAX_ATTRIBUTES or not read_attribute(tree, xml, index):
            return False
    node = &tree.nodes[index]
    node.content = tree.count
    for named in range(index, node.content):
        tree.has_hash[hash_of(tree.nodes[named].name.local)] = True
    for attribute in range(index + 1, node.content):
        if not resolve_attribute(tree, attribute):
            return False
    return resolve(tree, node, node.scope)


cdef inline bint read_name(Cursor* xml, Name* name) noexcept:
    cdef Bytes start = xml.at
    name.prefix, name.local = Text(start, 0), read_word(xml)
    if name.local.size and accept(xml, b":"):
        name.prefix, name.local = name.local, read_word(xml)
    name.whole = Text(start, xml.at - start)
    return name.local.size and name.whole.size <= LONGEST_NAME


cdef inline Text read_word(Cursor* xml) noexcept:
    cdef Bytes start = xml.at, at = xml.at
    if at < xml.end and at[0] >= c'A':
        while at < xml.end and IS_IN_NAME[at[0]]:
            at += 1
    xml.at = at
    return Text(start, at - start)


cdef inline bint read_attribute(Tree tree, Cursor* xml, int element) except -1:
    cdef Name name
    cdef Text value
    if not (read_name(xml, &name) and read_value(tree.attribute_values, xml, &value)):
        return False
    if is_literal(name.prefix, b"xmlns"):
        is_reserved = is_literal(name.local, b"xml") or is_literal(name.local, b"xmlns")
        return value.size and not is_reserved and declare(tree, element, name.local, value)
    if is_literal(name.whole, b"xmlns"):
        return declare(tree, element, name.prefix, value)
    cdef Node* node = tree.add(ATTRIBUTE, element)
    node.name, node.value = name, value
    return True


cdef inline bint read_value(Buffer values, Cursor* xml, Text* value) noexcept:
    skip_space(xml)
    if not accept(xml, b"="):
        return False
    skip_space(xml)
    if xml.at == xml.end or xml.at[0] not in b"\"'":
        return False
    cdef Bytes start = xml.at + 1
    cdef Bytes end = <Bytes>memchr(start, xml.at[0], xml.end - start)
    if end == NULL:
        return False
    xml.at, value[0] = end + 1, Text(start, end - start)
    if skip_plain(start, end) == end:
        return True
    value.start = values.start + values.size
    if not decode(values, start, end, IN_ATTRIBUTE):
        return False
    value.size = values.start + values.size - value.start
    return True


# Namespaces


cdef bint declare(Tree tree, int element, Text prefix, Text uri) except -1:
    cdef int scope = tree.nodes[element].scope
    cdef int in_scope = 1 if scope == NONE else tree.declarations[scope].in_scope + 1
    cdef int same_prefix = tree.declaration_of(prefix, scope)
    if in_scope > MAX_IN_SCOPE or (
        same_prefix != NONE and tree.declarations[same_prefix].element == element
    ):
        return False
    cdef int namespace = tree.namespaces.number_if_valid(to_bytes(uri))
    cdef Py_ssize_t at = tree.declaration_count
    if at == tree.declaration_room:
        tree.declarations = <Declaration*>grown(
            tree.declarations, &tree.declaration_room, at + 16, sizeof(Declaration)
        )
    tree.declarations[at] = Declaration(prefix, uri, namespace, element, scope, in_scope)
    tree.declaration_count += 1
    tree.nodes[element].scope = at
    return namespace != NONE


cdef inline bint resolve(Tree tree, Node* node, int scope) noexcept:
    cdef int found = tree.declaration_of(node.name.prefix, scope)
    if found != NONE:
        node.namespace = tree.declarations[found].namespace
    return found != NONE or not node.name.prefix.size


cdef inline bint resolve_attribute(Tree tree, int index) noexcept:
    """False also if an earlier one has the same name."""
    cdef Node* node = &tree.nodes[index]
    cdef int other
    if is_literal(node.name.whole, b"xml:lang"):
        node.namespace = XML_NAMESPACE
    elif node.name.prefix.size and not resolve(tree, node, tree.nodes[node.parent].scope):
        return False
    for other in range(node.parent + 1, index):
        if tree.nodes[other].namespace == node.namespace:
            if is_same(tree.nodes[other].name.local, node.name.local):
                return False
    return True


# Text


cdef inline bint read_characters(Tree tree, Cursor* xml, int parent) except -1:
    """All up to the next tag as one node, CDATA included and comments left out."""
    cdef Py_ssize_t before = tree.characters.size
    cdef Bytes end
    while True:
        if xml.at < xml.end and xml.at[0] != c'<':
            end = <Bytes>memchr(xml.at, c'<', xml.end - xml.at)
            if end == NULL or not decode(tree.characters, xml.at, end, IN_CONTENT):
                return False
            xml.at = end
        if not accept(xml, b"<!"):
            break
        if not read_section(tree.characters, xml):
            return False
    cdef Node* node
    if tree.characters.size > before:
        node = tree.add(CHARACTERS, parent)
        node.value = Text(tree.characters.start + before, tree.characters.size - before)
    return True


cdef bint read_section(Buffer characters, Cursor* xml) noexcept:
    cdef Py_ssize_t before = characters.size
    cdef Bytes start
    if accept(xml, b"[CDATA["):
        start = xml.at
        # An empty one would be a node without text.
        is_filled = skip_past(xml, b"]]>") and xml.at - 3 > start
        return is_filled and decode(characters, start, xml.at - 3, IN_SECTION)
    if not accept(xml, b"--"):
        return False
    start = xml.at
    if not (skip_past(xml, b"--") and decode(characters, start, xml.at, IN_SECTION)):
        return False
    characters.size = before
    return accept(xml, b">")
