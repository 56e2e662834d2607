# XPath node sets. Each is the top of the tree's stack, from the height that the stack had before.


cdef int select(Tree tree, Term term, int node) except -1:
    """In document order, but for a lone step: that goes in the order of its axis."""
    cdef Py_ssize_t base = tree.height, at
    if not tree.has_hash[term.name_hash]:
        return 0
    if term.operation == PATH:
        tree.push(node)
        for at in range(len(term.parts)):
            follow(tree, term.part(at), base)
            if tree.height == base:
                break
    elif term.operation == UNION:
        for at in range(len(term.parts)):
            select(tree, term.part(at), node)
        put_in_order(tree, base)
    else:
        if term.operation == FILTER:
            select(tree, term.part(0), node)
        else:
            walk(tree, term, node)
        for at in range(term.operation == FILTER, len(term.parts) if tree.height > base else 0):
            apply_predicate(tree, term.part(at), base)
    return 0


cdef inline int follow(Tree tree, Term step, Py_ssize_t base) except -1:
    """Replace a set by all that a step leads to from there."""
    cdef Py_ssize_t top = tree.height, at
    for at in range(base, top):
        select(tree, step, tree.stack[at])
        if tree.height - top > 2 * tree.count:  # repeats must not pile up
            put_in_order(tree, top)
    memmove(tree.stack + base, tree.stack + top, (tree.height - top) * sizeof(int))
    tree.height -= top - base
    put_in_order(tree, base)
    return 0


cdef int walk(Tree tree, Term step, int start) except -1:
    cdef Node* nodes = tree.nodes
    cdef Node* node = &nodes[start]
    cdef int axis = step.operation, at
    if axis in (SELF, ANCESTOR_OR_SELF, DESCENDANT_OR_SELF):
        push_matching(tree, step, start)
    if axis == CHILD:
        push_matching_siblings(tree, step, node.content, node.end)
    elif axis == ATTRIBUTES:
        push_matching_siblings(tree, step, start + 1, node.content)
    elif axis in (DESCENDANT, DESCENDANT_OR_SELF):
        for at in range(node.content, node.end):
            if nodes[at].kind != ATTRIBUTE:
                push_matching(tree, step, at)
    elif axis in (PARENT, ANCESTOR, ANCESTOR_OR_SELF):
        at = node.parent
        while at != NONE:
            push_matching(tree, step, at)
            at = NONE if axis == PARENT else nodes[at].parent
    elif axis == FOLLOWING_SIBLING and node.kind & (ELEMENT | CHARACTERS):
        push_matching_siblings(tree, step, node.end, nodes[node.parent].end)
    elif axis == PRECEDING_SIBLING and node.kind & (ELEMENT | CHARACTERS):
        push_matching_earlier_siblings(tree, step, start)
    return 0


cdef inline int push_matching(Tree tree, Term step, int index) except -1:
    return tree.push(index) if step.matches(&tree.nodes[index]) else 0


cdef inline int push_matching_siblings(Tree tree, Term step, int index, int end) except -1:
    cdef Py_ssize_t full = tree.height + step.max_matches
    while index < end and tree.height < full:
        push_matching(tree, step, index)
        index = tree.nodes[index].end
    return 0


cdef int push_matching_earlier_siblings(Tree tree, Term step, int index) except -1:
    cdef Py_ssize_t full = tree.height + step.max_matches
    cdef int parent = tree.nodes[index].parent
    while index > tree.nodes[parent].content and tree.height < full:
        index -= 1  # the last node within the sibling before
        while tree.nodes[index].parent != parent:
            index = tree.nodes[index].parent
        push_matching(tree, step, index)
    return 0


cdef int apply_predicate(Tree tree, Term predicate, Py_ssize_t base) except -1:
    cdef Py_ssize_t size = tree.height - base, kept = base, at
    cdef Focus focus
    for at in range(size):
        focus = Focus(tree.stack[base + at], at + 1, size)
        if (
            number(tree, predicate, focus) == focus.position
            if predicate.result_type == NUMBER
            else is_true(tree, predicate, focus)
        ):
            tree.stack[kept] = focus.node
            kept += 1
    tree.height = kept
    return 0


cdef void put_in_order(Tree tree, Py_ssize_t base) noexcept:
    """Sort a set, and drop its repeats. Most are in order already."""
    cdef int* stack = tree.stack
    cdef Py_ssize_t at = base + 1, kept = base + 1
    while at < tree.height and stack[at - 1] < stack[at]:
        at += 1
    if at >= tree.height:
        return
    qsort(stack + base, tree.height - base, sizeof(int), compare_indexes)
    for at in range(base + 1, tree.height):
        if stack[at] != stack[kept - 1]:
            stack[kept] = stack[at]
            kept += 1
    tree.height = kept


cdef int compare_indexes(const void* left, const void* right) noexcept nogil:
    return (<const int*>left)[0] - (<const int*>right)[0]
