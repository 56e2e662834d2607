"""The compiled MARC scanner gives the Python reader's values, or declines the record."""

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


def trials(rng):
    selectors = [_selector(rng, [*TEXTS, "parts"]) for _ in range(rng.randrange(6))]
    for _ in range(rng.randrange(3)):
        members = [_member(rng, name) for name in rng.sample(["a", 'b"', "é", "\n"], 3)]
        selectors.append(Selector("members", members=tuple(members)))
    hidden = [_selector(rng, ["joined"]) for _ in range(rng.random() < 0.3)]
    scanner, selection = Scanner(selectors, hidden), MarcSelection(selectors, hidden)
    for _ in range(20):
        record = some_record(rng)
        if scanned := scanner.read(record):
            assert scanned == selection.read_slowly(record), record.data
            yield "answered"
            continue
        try:
            selection.read_slowly(record)
            yield "declined"
        except BadRecord:
            yield "rejected"


def _member(rng, name):
    """Six times over, it has more values than the scanner compares one by one."""
    selectors = [
        _selector(rng, TEXTS, then=tuple(rng.sample(STEPS, rng.choice([0, 0, 1, 2]))))
        for _ in range(rng.randint(1, 3))
    ]
    single, repeats = (rng.random() < 0.3 for _ in range(2))
    default = rng.choice(["", "", 'd"'])
    return Member(name, tuple(selectors * rng.choice([1, 1, 6])), single, repeats, default)


def _selector(rng, takes, **more):
    take = rng.choice(takes)
    if take == "parts":
        more["parts"] = tuple(_selector(rng, [*OF_FIELDS, "marcxml"]) for _ in range(3))
    if take in ("subfields", "joined"):
        more["trim_end"] = rng.choice(["", "", " .r0<>", "]|"])
    return select(
        take,
        " ".join(rng.sample([*TAGS, "008", "650", "700"], rng.randint(1, 9))),
        "".join(rng.sample("abt6A", rng.randrange(4))),
        *(_test(rng) for _ in range(rng.choice([0, 0, 1, 2]))),
        start=rng.randrange(9),
        end=rng.randrange(45),
        filing=rng.random() < 0.3,
        **more,
    )


def _test(rng):
    subject = rng.choice(["ind1", "ind2", "for", "$a", "$6", "$A", "$é"])
    values = rng.sample([" ", "0", "4", "245", "730", "weir", "e\u0301"], rng.randrange(3))
    return subject, tuple(values), rng.random() < 0.5
