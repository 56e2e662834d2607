"""Random XML and XPath, and a check of the compiled tree against lxml."""

from regesta.formats.xml.compiled.xpath import parse_xpath
from regesta.formats.xml.parser import parse_xml
from regesta.mapping.native.selectors.xpath import LxmlQuery, compile_xpath, tagged, text_of, xml_of
from regesta.model.record import Context, Place, Record

OUTER = (("", "urn:d"), ("p", "urn:p"), ("q", "urn:q"))
BRANCHING = Record(
    '<a p:k="1" k="x y">t<b k="2">u<a/>v</b><p:b xml:lang="en"> x  y\n</p:b><b><b k="1">u</b>'
    '<c k="">e\u0301</c><c>1</c></b><c xmlns="">x y<b>w</b></c></a>'.encode(),
    Context("xml", namespaces=OUTER, language="de"),
    Place("in"),
)
EVERYTHING = (".", ".//*", ".//@*", ".//text()", ".//p:*", ".//@p:*")

TEXTS = [*"xu1 ü𝄞\r\n\t>]'\x7f\x85\xa0", "\r\n", "a longer plain text"]
TEXTS += ["&amp;", "&lt;", "&quot;", "&#13;", "&#10;", "&#9;", "&#x1F600;"]
SECTIONS = ["<![CDATA[<&\r\n]]]>", "<!-- - -->", "<!---->"]
DECLARATIONS = [' xmlns=""', ' xmlns="urn:p"', " xmlns:p='urn:q'", ' xmlns:r = "urn:p"']
DAMAGE = [bytes([byte]) for byte in b"<>&/\"'=: -1%\0\x0b\x1f\xff\xc3"]
DAMAGE += [b"", b"]]>", b"&#0;", b"&nbsp;", b"\xef\xbf\xbe", b"\xed\xa0\x80", b"\xc0\xaf", b"--"]
DAMAGE += [b"<a/>", b"</_>", b"r:", b"xml", b"xmlns:", b"<![CDATA[]]>", b"<?pi?>"]

AXES = ["", "", "", "self::", "parent::", "ancestor::", "ancestor-or-self::", "descendant::"]
AXES += ["descendant-or-self::", *["following-sibling::", "preceding-sibling::"] * 2]
TESTS = ["a", "b", "c", "p:b", "p:*", "*", "*", "node()", "text()"]
ABBREVIATED = [".", "..", "@k", "@*", "@p:k", '@*[local-name()="k"]']
STRINGS = ['"u"', "''", '"x y"', '"1"', "local-name()", "string()", "normalize-space()"]
OF_ONE = ["not", "boolean", "string", "normalize-space"]
OF_TWO = ["concat", "contains", "starts-with", "substring-before", "substring-after"]


def agrees(reader, record, *xpaths):
    """Check one record, and tell whether the compiled tree took it."""
    if (fast := reader.read(record)) is None:
        return False
    plain = parse_xml(record)
    assert (fast.header, False, ()) == (plain.header, plain.deleted, plain.repairs), record.data
    for text in xpaths:
        path = compile_xpath(text, {"p": "urn:p"}, "urn:d", loose_attributes=False)
        query = reader.query(parse_xpath(path.xpath.path, path.prefixes))
        expected = _answers(LxmlQuery(path), plain.body)
        assert _answers(query, fast.body) == expected, (text, record.data)
    return True


def _answers(query, element):
    items = query.items(element)
    spelt = [item if isinstance(item, str) else xml_of(item) for item in items]
    languages = [tagged(item, element).language for item in items]
    return spelt, [*map(text_of, items)], languages, query.texts(element)


def some_record(rng):
    text, envelope = _element(rng, 2), rng.choice(["", "", "oai"])
    if envelope:
        header = "<header><identifier>i</identifier><setSpec> s</setSpec><setSpec/></header>"
        text = f"<record>{header}<metadata{_attributes(rng)}>{text}</metadata></record>"
    context = Context("xml", envelope, OUTER[rng.randrange(2) :], rng.choice(["", "de"]))
    return Record(text.encode(), context, Place("in"))


def damaged(record, rng):
    data, start = record.data, rng.randrange(len(record.data))
    end = start + rng.choice([0, 0, 1, 2, len(data)])
    return Record(data[:start] + rng.choice(DAMAGE) + data[end:], record.context, record.place)


def some_xpath(rng):
    depth = rng.randrange(3)
    value = _value(rng, depth)
    needs_focus = "last" in value or "position" in value
    return rng.choice([_path(rng, depth), f".//*[{value}]" if needs_focus else value])


def _several(rng, most, make):
    return "".join(make() for _ in range(rng.randint(0, most)))


def _attributes(rng):
    names = rng.sample(["k", "p:k", "q:k", "q:l", "xml:lang"], rng.randrange(3))
    parts = [f' {name}="{_several(rng, 3, lambda: rng.choice(TEXTS))}"' for name in names]
    parts += rng.sample(DECLARATIONS, rng.choice([0, 0, 1, 2]))
    return "".join(rng.sample(parts, len(parts)))


def _element(rng, depth):
    def part():
        is_child = depth and rng.random() < 0.5
        return _element(rng, depth - 1) if is_child else rng.choice(TEXTS + SECTIONS)

    name, content = rng.choice(["a", "b", "c", "p:b", "q:b-1.c"]), _several(rng, 4, part)
    rest = rng.choice([f">{content}</{name}>", f" >{content}</{name}\n>", "/>"])
    return f"<{name}{_attributes(rng)}{rest}"


def _path(rng, depth):
    def predicates():
        most = rng.choice([0, 2]) if depth else 0
        nth = rng.choice(["", "", "", "", "[0]", "[1]", "[2]"])
        return nth + _several(rng, most, lambda: f"[{_value(rng, depth - 1)}]")

    def step():
        if rng.random() < 0.25:
            return rng.choice(ABBREVIATED)
        return rng.choice(AXES) + rng.choice(TESTS) + predicates()

    def further():
        return _several(rng, 2, lambda: rng.choice(["/", "//"]) + step())

    if rng.random() < 0.7:
        return step() + further()
    return f"({step()}{further()} | {step()}){predicates()}{further()}"


def _value(rng, depth):
    pick, path = rng.choice, _path(rng, depth)
    text, other = pick([path, pick(STRINGS)]), pick([_path(rng, 0), pick(STRINGS)])
    numbers = [f"count({path})", f"string-length({text})", "1", "2", "last()", "position()"]
    return pick(
        [
            text,
            pick(numbers),
            f"{text} {pick(['=', '!=', 'and', 'or'])} {other}",
            f"{pick(numbers)} {pick(['=', '!=', '<', '<=', '>', '>='])} {pick(numbers)}",
            f"{pick(OF_ONE)}({pick([text, pick(numbers)])})",
            f"{pick(OF_TWO)}({text}, {other})",
            f"local-name({path})",
            f'translate({text}, "xxu ", "AB")',
        ]
    )
