import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from regesta.errors import BadRecord
from regesta.mapping.trace import StepTrace
from regesta.model.document import Document, Outcome, to_json
from support.mappings import document, load, marc, record

STEPS = [
    "first",
    "last",
    'join("-")',
    "join",
    "upper",
    'split(";")',
    'match("[a-z]+")',
    "count",
    "none",
]
STEPS += [
    'default("d")',
    'is("a")',
    'trim_end(". ")',
    'lookup("t", keep=true)',
    "fragile",
    "unique",
]
FRAGILE = (
    "import regesta\n@regesta.step\ndef fragile(value):\n    return 6 // (len(str(value)) - 2)"
)
TEXTS = st.sampled_from(["a", "b", " a. ", "", "a;b; ", "e\u0301", "7", "."])


def chains(selectors, steps=STEPS):
    selector = st.lists(st.sampled_from(selectors), min_size=1, max_size=2).map(" else ".join)
    head = st.lists(selector, min_size=1, max_size=2).map(", ".join)
    tail = st.lists(st.sampled_from(steps), max_size=3)
    return st.builds(lambda first, rest: " | ".join([first, *rest]), head, tail)


def mappings(record_format, selectors, each, inner):
    general = ['value("k")', 'field("base")', 'template("{base}!")']
    chain = chains(selectors + general)
    extras = {"when": chain, "unless": chain, "then": st.sampled_from(STEPS)}
    flags = dict.fromkeys(("required", "hidden", "repeats"), st.booleans())
    block = st.fixed_dictionaries({"from": chain}, optional=extras)
    nested = st.dictionaries(st.sampled_from("pq"), chains(inner + general), min_size=1)
    rule = st.one_of(
        chain,
        st.fixed_dictionaries(
            {"from": st.lists(chain | block, min_size=1, max_size=2)}, optional=extras | flags
        ),
        st.fixed_dictionaries({"each": st.sampled_from(each), "fields": nested}, optional=extras),
    )
    fields = st.fixed_dictionaries(
        {"x": rule, "base": chains(selectors)}, optional={"y": rule, "id": chain}
    )
    fixed = {"format": record_format, "python": "local.py", "tables": {"t": {"a": ["A", "B"]}}}
    return st.fixed_dictionaries(
        {**{key: st.just(value) for key, value in fixed.items()}, "fields": fields},
        optional={"skip": st.fixed_dictionaries({"s": chain})},
    )


def assert_both_ways_agree(folder, content, sources):
    (folder / "local.py").write_text(FRAGILE)
    mapping = load(folder, tomlkit.dumps(content))
    for source in sources:
        traced = mapping.trace(source).result
        try:
            generated = mapping.apply(source)
        except BadRecord as reject:
            generated = reject
        assert repr(generated) == repr(traced)
        assert as_json(mapping.for_json(None), source) == as_json(mapping.apply, source)
        assert_written_as_applied(mapping, source)


def assert_written_as_applied(mapping, source):
    mapping.take_remarks()
    (outcome,), remarks = mapping.write_documents([source]), mapping.take_remarks()
    if outcome:
        mapped = mapping.apply(source)
        (fields,) = mapped.documents
        assert outcome == Outcome([Document(fields["id"], to_json(fields))], mapped.key)
    assert remarks == mapping.take_remarks()
    return outcome


def as_json(apply, source):
    try:
        return to_json(apply(source))
    except BadRecord as reject:
        return repr(reject)


VALUES = st.recursive(
    TEXTS | st.sampled_from([None, 0, 1, 10, True, False]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@settings(max_examples=200)
@given(
    mappings("json", ["a", "b", "a.b", "b[0]"], ["a", "a else b, b"], ["a", "b", "."]),
    st.lists(st.fixed_dictionaries({"a": VALUES, "b": VALUES}), min_size=3, max_size=3),
)
def test_generated_code_and_trace_agree_on_json(tmp_path, content, objects):
    assert_both_ways_agree(tmp_path, content, map(record, objects))


FIELD = st.builds(
    '<datafield tag="{}" ind1="{}" ind2=" "><subfield code="a">{}</subfield>'
    '<subfield code="b">{}</subfield></datafield>'.format,
    st.sampled_from(["100", "700"]),
    st.sampled_from("01"),
    TEXTS,
    TEXTS,
)


@settings(max_examples=200)
@given(
    mappings("marc", ["100$a", "700$ab", '.00[ind1="1"]$b'], ["100, 700"], ["$a", "$ab", "ind1"]),
    st.lists(st.lists(FIELD, min_size=1, max_size=4), min_size=3, max_size=3),
)
def test_generated_code_and_trace_agree_on_marc(tmp_path, content, records):
    leader = "<leader>00000nam a2200000 i 4500</leader>"
    sources = [record(f"<record>{leader}{''.join(r)}</record>", "marcxml") for r in records]
    assert_both_ways_agree(tmp_path, content, sources)


PLAIN_STEPS = ['trim_end(". ")', "upper", 'drop("b")', 'match("[a7].")', "first", 'join(" ")']
PLAIN_STEPS += ['split(";")', 'lookup("t")', 'default("d")']
TABLES = {"t": {"a": ["A", "B"], "7": "", "b": "B"}}
PLAIN_CHAIN = chains(["100$a", "700$ab", "100-700", "LDR/6", "marcxml()"], PLAIN_STEPS)
PLAIN_RULE = st.fixed_dictionaries(
    {"from": st.lists(PLAIN_CHAIN, min_size=1, max_size=2)},
    optional={"repeats": st.booleans(), "hidden": st.booleans(), "then": st.just("first")},
)


@settings(max_examples=200)
@given(
    st.dictionaries(st.sampled_from(["p", 'q"', "r", "id"]), PLAIN_RULE, min_size=2),
    st.lists(FIELD, min_size=1, max_size=4),
)
def test_rules_that_the_scanner_writes_itself_give_the_same_json(tmp_path, rules, fields):
    leader = "<leader>00000nam a2200000 i 4500</leader>"
    source = record(f"<record>{leader}{''.join(fields)}</record>", "marcxml")
    assert_both_ways_agree(
        tmp_path, {"format": "marc", "fields": rules, "tables": TABLES}, [source]
    )


def test_the_scanner_does_write_simple_rules_itself(tmp_path):
    mapping = load(tmp_path, "format = 'marc'\nfields.a = '003'\nfields.b = '005 | upper'")
    source = with_control_fields("003x", "005y")

    (written,) = mapping.for_json(None)(source).documents

    assert "b" not in written  # it is part of a piece of finished JSON
    assert to_json(written) == b'{"a":["x"],"b":["Y"]}'


EACH_VALUE = ['trim_end(". ")', "upper", 'drop("b")', 'split(";")', 'lookup("t", keep=true)']
WRITTEN_RULE = st.builds(
    lambda head, steps, end, repeats: {
        "from": " | ".join([head, *steps, *end]),
        "repeats": repeats,
    },
    st.sampled_from(["100$a", "700$ab, 100$a", "100-700", "LDR/6"]),
    st.lists(st.sampled_from(EACH_VALUE), max_size=3),
    st.sampled_from([[], ["first"], ['default("d")'], ['default("d")', "first"]]),
    st.booleans(),
)


@settings(max_examples=150)
@given(
    st.dictionaries(st.sampled_from(["p", 'q"', "r"]), WRITTEN_RULE), st.lists(FIELD, max_size=4)
)
def test_the_scanner_writes_the_whole_document_of_a_plain_mapping(tmp_path, rules, fields):
    content = {"format": "marc", "fields": rules | {"id": "001 | first"}, "tables": TABLES}
    start = "<leader>00000nam a2200000 i 4500</leader><controlfield tag='001'>b1</controlfield>"
    source = record(f"<record>{start}{''.join(fields)}</record>", "marcxml")
    assert assert_written_as_applied(load(tmp_path, tomlkit.dumps(content)), source)


def with_control_fields(*fields, status="n"):
    """Each field is its tag and its text."""
    text = "".join(f"<controlfield tag='{it[:3]}'>{it[3:]}</controlfield>" for it in fields)
    leader = f"<leader>00000{status}am a2200000 i 4500</leader>"
    return record(f"<record>{leader}{text}</record>", "marcxml")


def test_a_deleted_or_faulty_record_is_not_written_by_the_scanner(tmp_path):
    rules = "format = 'marc'\nfields.id = '001'\nfields.t = { from = '003', required = true }"
    records = [
        with_control_fields("001b1", "003x"),
        with_control_fields("001b1", "003x", status="d"),
        with_control_fields("001b1"),
        with_control_fields("003x"),
    ]
    sound = Outcome([Document("b1", b'{"id":"b1","t":["x"]}')], "b1")
    assert load(tmp_path, rules).write_documents(records) == [sound, None, None, None]


def test_the_scanner_counts_no_miss_of_a_record_that_it_declines(tmp_path):
    rules = {"format": "marc", "fields": {"t": '003 | lookup("t")', "id": "001"}, "tables": TABLES}
    mapping = load(tmp_path, tomlkit.dumps(rules))
    written = with_control_fields("001b1", "003x")
    declined = [with_control_fields("003x"), with_control_fields("003y")]  # they have no id

    outcomes = mapping.write_documents([declined[0], written, declined[1], written])

    assert [outcome is not None for outcome in outcomes] == [False, True, False, True]
    assert dict(mapping.take_remarks().misses) == {("t", "x"): 2}


def test_generated_code_follows_records_between_namespaces_and_parsers(tmp_path):
    mapping = load(tmp_path, "format = 'xml'\nfields.t = 't | squish'")
    starts = ["<r>", "<r xmlns='urn:a'>", "<r xmlns='urn:a'><?for lxml?>", "<r xmlns='urn:b'>"]
    for start in starts * 2:
        source = record(f"{start}<t>a  b</t><t>c\xa0d</t><t>e f</t></r>", "xml")
        assert document(mapping, source) == {"t": ["a b", "c d", "e f"]}


def test_a_trace_has_the_line_and_the_values_after_each_step(tmp_path):
    mapping = load(tmp_path, "format = 'marc'\nfields.t = '245$a | upper | first'")
    (rule,) = mapping.trace(marc("=245  10$aWeirs$aLocks")).rules
    (chain,) = rule.chains
    assert (rule.name, chain.origin.line) == ("t", 2)
    assert chain.inputs == [StepTrace("245$a", ["Weirs", "Locks"])]
    assert chain.steps == [StepTrace("upper", ["WEIRS", "LOCKS"]), StepTrace("first", ["WEIRS"])]
