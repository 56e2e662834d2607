# Evaluation of each kind of selector. It must agree with `take` in selector.py.


cdef inline bint passes(Spans spans, Field* field, Rule rule) except -1:
    cdef Test test
    for test in rule.tests:
        if holds(spans, field, test) == test.negated:
            return False
    return True


cdef object take(Spans spans, Field* field, Rule rule, found):
    """Add the rule's values from one field to `found`, which is a list, or () while empty."""
    if rule.tests and not passes(spans, field, rule):
        return found
    if rule.take == PARTS:
        return appended(found, [take(spans, field, <Rule>part, []) for part in rule.parts])
    if rule.take == MARCXML:
        return with_text(spans, rule, found, to_marcxml(spans))
    if rule.take == TAG:
        return with_text(spans, rule, found, tag_of(field))
    if field.is_control:
        return with_text(spans, rule, found, from_control_field(spans, field, rule))
    if rule.take == SUBFIELDS or rule.take == JOINED:
        found = with_subfields(spans, field, rule, found)
        return with_data(spans, rule, found, spans.out.drain())
    if rule.take == SPAN:
        return found
    return with_text(spans, rule, found, indicator(field, rule.take == IND2))


cdef inline object appended(found, value):
    if type(found) is not list:
        return [value]
    (<list>found).append(value)
    return found


cdef inline object with_text(Spans spans, Rule rule, found, Text text):
    if not text.size:
        return found
    if not rule.is_queued:
        return appended(found, to_str(text))
    if rule.then:
        enqueue_finished(spans, rule, to_str(text), 0)
    else:
        spans.enqueue(rule.position, text)
    return found


cdef int enqueue_finished(Spans spans, Rule rule, str text, Py_ssize_t steps_done) except -1:
    if not text:
        return 0
    if steps_done == len(rule.then):
        return spans.enqueue(rule.position, utf8_of(text))
    result = rule.then[steps_done](text)
    if type(result) is list:
        for each in <list>result:
            enqueue_finished(spans, rule, each.strip(), steps_done + 1)
    elif result:
        enqueue_finished(spans, rule, result.strip(), steps_done + 1)
    return 0


cdef inline object with_data(Spans spans, Rule rule, found, Text text):
    if rule.has_trims:
        while text.size and rule.trims[text.start[text.size - 1]]:
            text.size -= 1
        if text.size and not c' ' < text.start[text.size - 1] < 0x80:
            text = spans.keep(to_str(text).rstrip())  # white space may have come to the end
    return with_text(spans, rule, found, text)


cdef Text all_text(Spans spans, RulesByTag rules) except *:
    cdef Py_ssize_t index
    cdef Field* field
    cdef Rule rule
    for index in range(1, spans.field_count):
        field = &spans.fields[index]
        for rule in rules.of(field):
            if not (field.is_hidden or field.is_control) and passes(spans, field, rule):
                with_subfields(spans, field, rule, ())
    return spans.out.drain()


cdef Text from_control_field(Spans spans, Field* field, Rule rule) except *:
    cdef Value* value = &spans.values[field.first]
    if rule.take == JOINED and not rule.has_codes:
        return spans.tidy(value)
    if rule.take != SPAN:
        return Text(NULL, 0)
    if value.holds & (WIDE | UNTIDY) or not 0 <= rule.start <= rule.end:
        return spans.keep(tidy(to_str(value.raw)[rule.start:rule.end]))
    cdef Py_ssize_t start = min(rule.start, value.raw.size)
    return trimmed(Text(value.raw.start + start, min(rule.end, value.raw.size) - start))


cdef inline object with_subfields(Spans spans, Field* field, Rule rule, found):
    """Single subfields go to `found`; those to be joined are left in `spans.out`."""
    cdef Py_ssize_t position
    cdef Value* value
    cdef Value* title = title_subfield(spans, field) if rule.filing else NULL
    cdef Text text
    for position in range(field.first, field.last):
        value = &spans.values[position]
        if not rule.takes_code[value.code]:
            continue
        if rule.filing:
            text = filing_text(spans, value, nonfiling(spans, field) if value == title else 0)
        else:
            text = spans.tidy(value)
        if rule.take == SUBFIELDS:
            found = with_data(spans, rule, found, text)
        elif text.size:
            if spans.out.size:
                spans.out.write(b" ")
            spans.out.add(text)
    return found


cdef Value* title_subfield(Spans spans, Field* field) noexcept:
    cdef Value* title = first_subfield(spans, field, c'a')
    return title if title != NULL else first_subfield(spans, field, c't')


cdef Text filing_text(Spans spans, Value* value, int count) except *:
    if not count and not value.holds & UNTIDY:
        return trimmed(value.raw)
    return spans.keep(filing_form(to_str(value.raw), count))


cdef int nonfiling(Spans spans, Field* field) except -1:
    cdef Value* link = first_subfield(spans, field, c'6') if field.number == 880 else NULL
    cdef Text tag = tag_of(field) if link == NULL else linked_tag(spans.tidy(link))
    cdef int which = NONFILING_INDICATOR.get(to_str(tag), 0)
    return max(number_of(&field.indicators[which - 1], 1), 0) if which else 0


cdef Value* first_subfield(Spans spans, Field* field, Byte code) noexcept:
    cdef Py_ssize_t position
    for position in range(field.first, field.last):
        if spans.values[position].code == code:
            return &spans.values[position]
    return NULL


cdef bint holds(Spans spans, Field* field, Test test) except -1:
    cdef Py_ssize_t position
    cdef Text text
    if field.is_control:
        return False
    if test.subject == INDICATOR:
        return satisfies(indicator(field, test.which), test)
    for position in range(field.first, field.last):
        if spans.values[position].code == test.which:
            text = spans.tidy(&spans.values[position])
            if satisfies(linked_tag(text) if test.subject == LINKED_TAG else text, test):
                return True
    return False


cdef inline bint satisfies(Text text, Test test) except -1:
    if not test.values:
        return text.size > 0
    for value in test.values:
        if equals(text, <bytes>value):
            return True
    return False


cdef inline Text indicator(Field* field, int which) noexcept:
    return trimmed(Text(&field.indicators[which], 1))


cdef inline Text linked_tag(Text link) noexcept:
    """The first three characters."""
    cdef Py_ssize_t size, characters = 0
    for size in range(link.size):
        characters += link.start[size] & 0xC0 != 0x80
        if characters > 3:
            return Text(link.start, size)
    return link
