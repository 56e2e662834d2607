"""XML and XPath made up by chance, and a check of the compiled tree against lxml."""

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


def some_record(chance):
    text, envelope = _element(chance, 2), chance.choice(["", "", "oai"])
    if envelope:
        header = "<header><identifier>i</identifier><setSpec> s</setSpec><setSpec/></header>"
        text = f"<record>{header}<metadata{_attributes(chance)}>{text}</metadata></record>"
    context = Context("xml", envelope, OUTER[chance.randrange(2) :], chance.choice(["", "de"]))
    return Record(text.encode(), context, Place("in"))


def damaged(record, chance):
    data, start = record.data, chance.randrange(len(record.data))
    end = start + chance.choice([0, 0, 1, 2, len(data)])
    return Record(data[:start] + chance.choice(DAMAGE) + data[end:], record.context, record.place)


def some_xpath(chance):
    depth = chance.randrange(3)
    value = _value(chance, depth)
    needs_focus = "last" in value or "position" in value
    return chance.choice([_path(chance, depth), f".//*[{value}]" if needs_focus else value])


def _several(chance, most, make):
    return "".join(make() for _ in range(chance.randint(0, most)))


def _attributes(chance):
    names = chance.sample(["k", "p:k", "q:k", "q:l", "xml:lang"], chance.randrange(3))
    parts = [f' {name}="{_several(chance, 3, lambda: chance.choice(TEXTS))}"' for name in names]
    parts += chance.sample(DECLARATIONS, chance.choice([0, 0, 1, 2]))
    return "".join(chance.sample(parts, len(parts)))


def _element(chance, depth):
    def part():
        is_child = depth and chance.random() < 0.5
        return _element(chance, depth - 1) if is_child else chance.choice(TEXTS + SECTIONS)

    name, content = chance.choice(["a", "b", "c", "p:b", "q:b-1.c"]), _several(chance, 4, part)
    rest = chance.choice([f">{content}</{name}>", f" >{content}</{name}\n>", "/>"])
    return f"<{name}{_attributes(chance)}{rest}"


def _path(chance, depth):
    def predicates():
        most = chance.choice([0, 2]) if depth else 0
        nth = chance.choice(["", "", "", "", "[0]", "[1]", "[2]"])
        return nth + _several(chance, most, lambda: f"[{_value(chance, depth - 1)}]")

    def step():
        if chance.random() < 0.25:
            return chance.choice(ABBREVIATED)
        return chance.choice(AXES) + chance.choice(TESTS) + predicates()

    def further():
        return _several(chance, 2, lambda: chance.choice(["/", "//"]) + step())

    if chance.random() < 0.7:
        return step() + further()
    return f"({step()}{further()} | {step()}){predicates()}{further()}"


def _value(chance, depth):
    pick, path = chance.choice, _path(chance, depth)
    text, other = pick([path, pick(STRINGS)]), pick([_path(chance, 0), pick(STRINGS)])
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
