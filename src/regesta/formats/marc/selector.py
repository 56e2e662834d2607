"""MARC selectors, which take values from a record, and their evaluation in Python.

A selector is plain data, so that the compiled scanner can evaluate it too.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from msgspec import Raw, Struct

from regesta.formats.marc.marcxml import to_marcxml
from regesta.formats.marc.record import ControlField, DataField, Field, MarcRecord
from regesta.formats.marc.text import NONFILING_INDICATOR, filing_form, tidy
from regesta.model.document import to_json
from regesta.model.record import Header

Finish = Callable[[str], str | list[str] | None]


class FieldTest(Struct, frozen=True):
    """A condition on a field.

    `subject` is "ind1", "ind2", "for" (the tag that $6 links to) or "$" and a subfield code. The
    test holds if the subject has one of `values` or, where none are given, any text at all.
    """

    subject: str
    values: tuple[str, ...] = ()
    negated: bool = False


class Selector(Struct, frozen=True):
    """Takes values from the matching fields, in record order. Blank values are left out.

    What `take` gives:

    - "subfields": one value for each subfield with one of `codes`
    - "joined": one value for each field: its subfields with one of `codes` (any, if there are no
      codes) joined by spaces, or the text of a control field or of the leader
    - "span": the characters `start` up to `end` of a control field or of the leader
    - "ind1", "ind2", "tag": that part of each field
    - "parts": for each field, a list with the answer of each of `parts` for that field alone
    - "text": those subfields of all the fields, joined by spaces, in one value; not as a part
    - "marcxml": the whole record as MARCXML, in one value
    - "members": the answers of `members` as JSON, as `members_json` gives it; not as a part
    """

    take: Literal[
        "subfields", "joined", "span", "ind1", "ind2", "tag", "parts", "text", "marcxml", "members"
    ]
    tags: frozenset[str] = frozenset()  # "LDR" is the leader; a part has no tags
    tests: tuple[FieldTest, ...] = ()
    codes: str = ""
    start: int = 0
    end: int = 0
    filing: bool = False  # leave out the words that do not count in sorting
    punctuated: bool = False  # for the mapping, which asks for "parts" and joins them itself
    trim_end: str = ""  # ASCII characters to take from the end of "subfields" and "joined" data
    then: tuple[Finish, ...] = ()  # for each text in turn; a member's only
    parts: tuple["Selector", ...] = ()
    members: tuple["Member", ...] = ()


class Member(Struct, frozen=True):
    """A member of a JSON object: the texts that its selectors take, or only the first."""

    name: str
    selectors: tuple[Selector, ...]
    single: bool = False
    repeats: bool = False
    default: str = ""  # stands in if they take none
    required: bool = False  # for `Scanner.write` to decline a record without it


class Selected(Struct, gc=False):
    """The values that a set of selectors took from one record."""

    values: list[Any]  # for each selector a new list, or () if it gives nothing
    header: Header | None = None
    deleted: bool = False
    repairs: tuple[str, ...] = ()


# Evaluation in Python. The compiled scanner must give the same results.


def passes(field: Field, tests: tuple[FieldTest, ...]) -> bool:
    return all(_test_matches(field, test) != test.negated for test in tests)


def take(selector: Selector, field: Field, marc: MarcRecord) -> list[Any]:
    """Return the selector's values from one of the record's fields, whatever its tag."""
    if selector.tests and not passes(field, selector.tests):
        return []
    if selector.take == "parts":
        return [[take(part, field, marc) for part in selector.parts]]
    if selector.take == "marcxml":
        return [to_marcxml(marc)]
    if selector.take == "tag":
        values = [tidy(field.tag)]
    elif isinstance(field, ControlField):
        values = _from_control_field(selector, field)
    else:
        values = _from_data_field(selector, field)
    return [value for value in values if value]


def _from_control_field(selector: Selector, field: ControlField) -> list[str]:
    if selector.take == "span":
        return [tidy(field.text[selector.start : selector.end])]
    if selector.take == "joined" and not selector.codes:
        return [tidy(field.text)]
    return []


def _from_data_field(selector: Selector, field: DataField) -> list[str]:
    if selector.take in ("span", "ind1", "ind2"):
        return [] if selector.take == "span" else _subjects(field, selector.take)
    values = _subfields(selector, field)
    if selector.take != "subfields":
        values = [" ".join(filter(None, values))]
    if selector.trim_end and selector.take != "text":
        values = [value.rstrip(selector.trim_end).rstrip() for value in values]
    return values


def _subfields(selector: Selector, field: DataField) -> list[str]:
    codes = set(selector.codes)
    if not selector.filing:
        return [tidy(text) for code, text in field.subfields if not codes or code in codes]
    title, nonfiling = _title_position(field), _nonfiling(field)
    return [
        filing_form(text, nonfiling if position == title else 0)
        for position, (code, text) in enumerate(field.subfields)
        if not codes or code in codes
    ]


def _title_position(field: DataField) -> int | None:
    """Find the subfield with the non-filing characters: the first $a, or else the first $t."""
    codes = [code for code, _ in field.subfields]
    return next((codes.index(code) for code in "at" if code in codes), None)


def _nonfiling(field: DataField) -> int:
    links = _subjects(field, "for") if field.tag == "880" else []
    which = NONFILING_INDICATOR.get(links[0] if links else field.tag)
    indicator = field.ind1 if which == 1 else field.ind2
    return int(indicator) if which and "0" <= indicator <= "9" else 0


def _test_matches(field: Field, test: FieldTest) -> bool:
    subjects = _subjects(field, test.subject) if isinstance(field, DataField) else []
    if not test.values:
        return any(subjects)
    return any(tidy(value) in subjects for value in test.values)


def _subjects(field: DataField, subject: str) -> list[str]:
    if subject in ("ind1", "ind2"):
        return [tidy(getattr(field, subject))]
    if subject == "for":
        return [link[:3] for link in _subjects(field, "$6")]
    return [tidy(text) for code, text in field.subfields if code == subject[1:]]


def apply_steps(selector: Selector, texts: Sequence[str]) -> Sequence[str]:
    """Pass texts through the selector's `then` steps, and drop the blank results."""
    for step in selector.then:
        results = (it if isinstance(it, list) else [it or ""] for it in map(step, texts))
        texts = [done for result in results for text in result if (done := text.strip())]
    return texts


def members_json(members: Iterable[tuple[Member, Sequence[str]]]) -> tuple[str, Raw] | tuple[()]:
    """Encode the members that have values, as a key and a value to put into a dict.

    The key is the first member's name. The value is raw JSON from after its colon to the end of the
    last member, so that the one entry is encoded as all of them.
    """
    filled = {
        member.name: _member_value(member, texts or [member.default])
        for member, texts in members
        if texts or member.default
    }
    for first in filled:
        return first, Raw(to_json(filled)[len(to_json(first)) + 2 : -1])
    return ()


def _member_value(member: Member, texts: Sequence[str]) -> str | Sequence[str]:
    if member.single:
        return texts[0]
    return texts if member.repeats else [*dict.fromkeys(texts)]
