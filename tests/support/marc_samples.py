"""Random MARC records, written in many ways, and ways to damage them."""

from regesta.model.record import Context, Place, Record
from support.marc import LEADER, iso2709

SLIM = "http://www.loc.gov/MARC21/slim"
BINARY, XML = Context("marc"), Context("marcxml", namespaces=(("", SLIM), ("m", SLIM)))
OAI = "http://www.openarchives.org/OAI/2.0/"
HARVESTED = Context("marcxml", "oai", (("", OAI), ("oai", OAI), ("m", SLIM)))
DECLARATIONS = [f' xmlns="{OAI}"', ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"']

DATA_TAGS = ["100", "245", "730", "880", "950", "LOK"]
TAGS = [*DATA_TAGS, "001", "006", "SYS", "LDR"]
WORDS = [
    *("The ", "L'", "weir", " ", "245-01", "730", "0", "|", "&", "<", ">", "<<", ">>", '"', "]]"),
    *("é", "e\u0301", "\u0323", "\u0308", "\x98", "\x9c", "\n", "\r", "\t", "\x85"),
    *("\xa0", "Я", "中", "\u212b", "\u2028", "\u3000", "\ufeff", "𠮷", "&#x2019;", "\\"),
    *("t\ufe20s\ufe21", "\u0344", "\u0338", "\u0304\u0301" * 5, "\u0370", "ạ\u0302", "한"),
]
DAMAGE = [
    *(
        bytes([byte])
        for byte in b"<>&\"'/= :;#0aA|\0\r\x0b\x1b\x1d\x1e\x1f\x7f\x80\xc3\xe2\xf0\xff"
    ),
    *(b"", b"&#0;", b"&#xD800;", b"&#x110000;", b"&#X41;", b"&#65", b"&nbsp;", b"&#13;", b"]]>"),
    *(b"\xc0\xaf", b"\xed\xa0\x80", b"\xef\xbf\xbe", b"\xf4\x90\x80\x80", b"\x1bp", b"<!---->"),
    *(b' code="b"', b' tag="001"', b' id="1"', b' xmlns:m=""', b"<![CDATA[", b"LDR", b"000", b"m:"),
]


def some_text(rng):
    return "".join(rng.choices(WORDS, k=rng.randrange(5)))


def some_fields(rng):
    """As (tag, text), or as (tag, indicators, subfields)."""
    fields = [(tag, some_text(rng)) for tag in ("001", "006", "SYS")[: rng.randint(1, 3)]]
    for tag in rng.choices(DATA_TAGS, k=rng.randrange(5)):
        codes = rng.choices("aaabt6A", k=rng.randint(1, 4))
        subfields = [(code, some_text(rng)) for code in codes]
        fields.append((tag, rng.choices(" 0124#", k=2), subfields))
    return fields


def some_binary(rng):
    fields = [
        tag
        + (rest[0] if len(rest) == 1 else "".join([*rest[0], *(f"${c}{t}" for c, t in rest[1])]))
        for tag, *rest in some_fields(rng)
    ]
    leader = f"00000{rng.choice('nd')}am {rng.choice('a ')}2200000 i 4500"
    return Record(iso2709(*map(str.encode, fields), leader=leader), BINARY, Place("in"))


def some_xml(rng):
    prefix, gap = rng.choice(["", "m:"]), rng.choice(["", "\r\n\t "])

    def element(name, content, **attributes):
        quote = rng.choice("\"'")
        pairs = [f" {key}={quote}{value}{quote}" for key, value in attributes.items()]
        start = f"<{prefix}{name}{''.join(rng.sample(pairs, len(pairs)))}"
        is_short = not content and rng.random() < 0.5
        return f"{start}/>{gap}" if is_short else f"{start}>{content}</{prefix}{name}{gap}>{gap}"

    def spelt(text):
        if "]]" not in text and "\r" not in text and rng.random() < 0.1:
            return f"<![CDATA[{text}]]>"
        named = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}
        return "".join(
            rng.choices([named.get(c, c), f"&#{ord(c)};", f"&#x{ord(c):X};"], [30, 1, 1])[0]
            for c in text
        )

    def field(tag, first, subfields=None):
        if subfields is None:
            return element("controlfield", spelt(first), tag=tag)
        content = gap + "".join(element("subfield", spelt(t), code=c) for c, t in subfields)
        return element("datafield", content, tag=tag, ind1=first[0], ind2=first[1].strip("#"))

    content = element("leader", LEADER) + "".join(field(*each) for each in some_fields(rng))
    root = rng.choice([{}, {"type": "Bibliographic", "id": "r1"}, {"xmlns": SLIM}])
    text = element("record", gap + content, **root).strip()
    if rng.random() < 0.7:
        return Record(text.encode(), XML, Place("in"))
    names = ["identifier", "datestamp", "setSpec", "setSpec"][: rng.randint(1, 4)]
    texts = ["oai:x:1", " a&amp;b\r\nü ", "2024-01-02"]
    header = "".join(f"<~{name}>{rng.choice(texts)}</~{name}>{gap}" for name in names)
    header = f"<~header>{gap}{header}</~header>"
    declared = "".join(rng.sample(DECLARATIONS, rng.randrange(3)))
    text = f"<~record{declared}>{header}{gap}<~metadata>{gap}{text}{gap}</~metadata></~record>"
    text = text.replace("~", rng.choice(["", "oai:"]))
    return Record(text.encode(), HARVESTED, Place("in"))


def damaged(record, rng):
    data, damage = record.data, rng.choice(DAMAGE)
    position = rng.randrange(len(data))
    # Overwriting keeps the lengths of a binary record true, so that the scanner gets further.
    lost = rng.choice([len(damage), len(damage), 0, 1, 9, len(data)])
    return Record(data[:position] + damage + data[position + lost :], record.context, record.place)
