"""Any text gives no date or a possible one, whatever its letter case and its outer spaces."""

from datetime import datetime, timedelta

from fuzz.mutation import mutated
from regesta.formats.times import read_time
from regesta.mapping.functions import date_parser
from regesta.mapping.functions.dates import year_range

SIGNS = [*"-–/,.;:()[]?~<>'±+ ²٣Ⅻ½", "..", "v. Chr.", "B.C.", "s", "er", "th", "uu", "xviii", "T"]
NUMBERS = ["0", "1", "2", "3", "5", "07", "12", "18", "20", "31", "60", "00", "350", "1800", "1806"]
NUMBERS += ["1850", "1999", "2100", "0000", "12000", "18500312", "1901-05-03", "3.5.1901"]
WORDS = [*date_parser.WORDS, *sorted(date_parser.FILLERS)]
SPELLINGS = ["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%a, %d %b %Y %H:%M", "%B %d, %Y %I:%M %p"]


def trials(rng):
    for _ in range(20):
        kinds = rng.choices([NUMBERS, WORDS, SIGNS], [4, 4, 3], k=rng.randint(1, 7))
        yield _range("".join(rng.choice(it) + rng.choice(["", " ", " "]) for it in kinds))
    moment = datetime(1000, 1, 1) + timedelta(minutes=rng.randrange(10**9))
    text = moment.strftime(rng.choice(SPELLINGS))
    assert read_time(text) == moment, text
    yield "time" if read_time(mutated(rng, text, [*SIGNS, *NUMBERS])) else "no date"


def _range(text):
    found, wider = year_range(text), year_range(text, circa=5)
    assert year_range(f" {text.upper()} ") == found, text
    if found is None:
        assert wider is None, text
        return "no date"
    assert wider["earliest"] <= found["earliest"] <= found["latest"] <= wider["latest"], text
    assert found["earliest"] <= 2200, (text, found)
    return "range"
