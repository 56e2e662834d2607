"""A question to a MARC record, as data, so that the compiled scanner can answer it."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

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
    - "members": the answers of `members` as JSON, as `members.written` gives it; not as a part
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
