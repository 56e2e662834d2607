# Evaluates a term as a boolean, number or string. Each function leaves the stack as it found it.

cdef object SPACES = re.compile(r"[ \t\r\n]+")


cdef bint is_true(Tree tree, Term term, Focus focus) except -1:
    cdef int operation = term.operation
    cdef Py_ssize_t at
    if term.result_type == NODES:
        return first_node(tree, term, focus.node) != NONE
    if term.result_type == STRING:
        return len(string(tree, term, focus)) > 0
    if term.result_type == NUMBER:
        return number(tree, term, focus) != 0
    if operation in (OR, AND):
        for at in range(len(term.parts)):
            if is_true(tree, term.part(at), focus) == (operation == OR):
                return operation == OR
        return operation == AND
    if operation in (BOOLEAN, NOT):
        return is_true(tree, term.part(0), focus) == (operation == BOOLEAN)
    if operation in (CONTAINS, STARTS_WITH):
        whole, part = string(tree, term.part(0), focus), string(tree, term.part(1), focus)
        return part in whole if operation == CONTAINS else whole.startswith(part)
    if term.part(0).result_type == NUMBER:
        return numbers_agree(
            operation, number(tree, term.part(0), focus) - number(tree, term.part(1), focus)
        )
    return strings_agree(
        operation, strings(tree, term.part(0), focus), strings(tree, term.part(1), focus)
    )


cdef bint numbers_agree(int operation, Py_ssize_t difference) noexcept:
    if difference == 0:
        return operation in (EQUAL, AT_MOST, AT_LEAST)
    if difference < 0:
        return operation in (UNEQUAL, LESS, AT_MOST)
    return operation in (UNEQUAL, MORE, AT_LEAST)


cdef bint strings_agree(int operation, list left, list right) except -1:
    """Whether any one on the left agrees with any on the right."""
    for one in left:
        for other in right:
            if (<str>one == <str>other) == (operation == EQUAL):
                return True
    return False


cdef Py_ssize_t number(Tree tree, Term term, Focus focus) except -1:
    cdef Py_ssize_t base = tree.height, count
    if term.operation == POSITION:
        return focus.position
    if term.operation == LAST:
        return focus.size
    if term.operation == LITERAL:
        return term.whole_number
    if term.operation == STRING_LENGTH:
        return len(string(tree, term.part(0), focus))
    select(tree, term.part(0), focus.node)
    count, tree.height = tree.height - base, base
    return count


cdef str string(Tree tree, Term term, Focus focus):
    cdef int operation = term.operation, node
    if operation == LITERAL:
        return term.literal
    if term.result_type == NODES:
        node = first_node(tree, term, focus.node)
        return "" if node == NONE else to_str(tree.nodes[node].value)
    if term.result_type == NUMBER:
        return str(number(tree, term, focus))
    if term.result_type == TRUTH:
        return "true" if is_true(tree, term, focus) else "false"
    if operation == LOCAL_NAME:
        node = first_node(tree, term.part(0), focus.node)
        return "" if node == NONE else to_str(tree.nodes[node].name.local)
    if operation == CONCAT:
        return "".join([string(tree, <Term>part, focus) for part in term.parts])
    cdef str text = string(tree, term.part(0), focus)
    if operation == TO_STRING:
        return text
    if operation == NORMALIZE_SPACE:
        return SPACES.sub(" ", text).strip(" ")
    if operation == TRANSLATE:
        return text.translate(term.translation)
    cdef str mark = string(tree, term.part(1), focus)
    cdef Py_ssize_t at = text.find(mark)
    if at < 0:
        return ""
    return text[:at] if operation == SUBSTRING_BEFORE else text[at + len(mark) :]


cdef list strings(Tree tree, Term term, Focus focus):
    if term.result_type != NODES:
        return [string(tree, term, focus)]
    cdef Py_ssize_t base = tree.height, at
    select(tree, term, focus.node)
    found = [to_str(tree.nodes[tree.stack[at]].value) for at in range(base, tree.height)]
    tree.height = base
    return found


cdef int first_node(Tree tree, Term term, int node) except -2:
    cdef Py_ssize_t base = tree.height
    select(tree, term, node)
    cdef int first = tree.stack[base] if tree.height > base else NONE
    tree.height = base
    return first
