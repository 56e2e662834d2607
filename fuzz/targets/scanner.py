"""The compiled MARC scanner gives the conforming reader's answers, or none."""

from fuzz.records import some_record
from regesta.errors import BadRecord
from regesta.formats.marc.compiled.scanner import Scanner
from regesta.formats.marc.selection import MarcSelection
from regesta.formats.marc.selector import Member, Selector
from support.marc import select
from support.marc_samples import TAGS

OF_FIELDS = ["subfields", "joined", "span", "ind1", "ind2", "tag"]
TEXTS = [*OF_FIELDS, "text", "marcxml"]
STEPS = [str.upper, lambda text: text[1:], lambda text: f'\x01"{text * 40} ', lambda text: None]
STEPS += [lambda text: text.split("e")]


def trials(chance):
    selectors = [_selector(chance, [*TEXTS, "parts"]) for _ in range(chance.randrange(6))]
    for _ in range(chance.randrange(3)):
        members = [_member(chance, name) for name in chance.sample(["a", 'b"', "é", "\n"], 3)]
        selectors.append(Selector("members", members=tuple(members)))
    hidden = [_selector(chance, ["joined"]) for _ in range(chance.random() < 0.3)]
    scanner, selection = Scanner(selectors, hidden), MarcSelection(selectors, hidden)
    for _ in range(20):
        record = some_record(chance)
        if scanned := scanner.read(record):
            assert scanned == selection.read_slowly(record), record.data
            yield "answered"
            continue
        try:
            selection.read_slowly(record)
            yield "handed on"
        except BadRecord:
            yield "rejected"


def _member(chance, name):
    """Six times over, it has more values than the scanner compares one by one."""
    selectors = [
        _selector(chance, TEXTS, then=tuple(chance.sample(STEPS, chance.choice([0, 0, 1, 2]))))
        for _ in range(chance.randint(1, 3))
    ]
    single, repeats = (chance.random() < 0.3 for _ in range(2))
    default = chance.choice(["", "", 'd"'])
    return Member(name, tuple(selectors * chance.choice([1, 1, 6])), single, repeats, default)


def _selector(chance, takes, **more):
    take = chance.choice(takes)
    if take == "parts":
        more["parts"] = tuple(_selector(chance, [*OF_FIELDS, "marcxml"]) for _ in range(3))
    if take in ("subfields", "joined"):
        more["trim_end"] = chance.choice(["", "", " .r0<>", "]|"])
    return select(
        take,
        " ".join(chance.sample([*TAGS, "008", "650", "700"], chance.randint(1, 9))),
        "".join(chance.sample("abt6A", chance.randrange(4))),
        *(_test(chance) for _ in range(chance.choice([0, 0, 1, 2]))),
        start=chance.randrange(9),
        end=chance.randrange(45),
        filing=chance.random() < 0.3,
        **more,
    )


def _test(chance):
    subject = chance.choice(["ind1", "ind2", "for", "$a", "$6", "$A", "$é"])
    values = chance.sample([" ", "0", "4", "245", "730", "weir", "e\u0301"], chance.randrange(3))
    return subject, tuple(values), chance.random() < 0.5
