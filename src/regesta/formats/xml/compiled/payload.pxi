# Finds the record within its OAI envelope. Index 0, the document's, stands for "not found".


cdef int only_element(Tree tree, int parent) noexcept:
    cdef int child = tree.nodes[parent].content, found = 0
    while child < tree.nodes[parent].end:
        if tree.nodes[child].kind == ELEMENT:
            if found:
                return 0
            found = child
        child = tree.nodes[child].end
    return found


cdef int only_named(Tree tree, int parent, const char* local) noexcept:
    cdef int child = tree.nodes[parent].content, found = 0
    while child < tree.nodes[parent].end:
        if is_literal(tree.nodes[child].name.local, local):
            if found:
                return 0
            found = child
        child = tree.nodes[child].end
    return found


cdef int payload(Tree tree, int record) except -1:
    cdef int metadata = only_named(tree, record, b"metadata")
    cdef int root = metadata and only_element(tree, metadata)
    if root and to_bytes(tree.nodes[root].name.local) in COLLECTIONS:
        return only_element(tree, root)
    return root


cdef object live_header(Tree tree, int record):
    cdef int header = only_named(tree, record, b"header"), index
    cdef Node* node
    identifier = datestamp = ""
    sets = []
    for index in range(header + 1, tree.nodes[header].end if header else 0):
        node = &tree.nodes[index]
        if node.kind == ATTRIBUTE and is_literal(node.name.whole, b"status"):
            return None
        if node.kind != ELEMENT:
            continue
        if node.parent != header:
            return None
        text = to_str(node.value).strip()
        if is_literal(node.name.local, b"identifier"):
            identifier = identifier or text
        elif is_literal(node.name.local, b"datestamp"):
            datestamp = text
        elif is_literal(node.name.local, b"setSpec") and text:
            sets.append(text)
    return Header(identifier, datestamp, tuple(sets)) if identifier else None
