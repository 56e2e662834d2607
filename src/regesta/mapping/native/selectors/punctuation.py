"""ISBD punctuation between subfields, for the selector option `[punctuated]`.

Anglo-American records hold this punctuation and German ones leave it out. Adding it where it is
missing gives one spelling of a title or a heading for both.
"""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from regesta.formats.marc.selector import Selector
from regesta.mapping.functions.cataloguing import trim_punctuation

# The subfield codes in each role. Any other subfield follows a space.
_IN_TITLES = {
    "subtitle": "bk",
    "number": "n",
    "part": "ps",
    "addition": "f",
    "statement": "c",
    "medium": "h",
}
_IN_HEADINGS = {"part": "bfklnpst", "addition": "cdmr", "qualifier": "gq", "subdivision": "vxyz"}
_IN_EXTENTS = {":": "b", ";": "c", "+": "e"}
_TITLE_TAGS = frozenset({"210", "222", "242", "245", "246", "247"})

_SEPARATORS = " ,:;=/"
_MARKS = frozenset({": ", "; ", "= ", "/ "})
_DOUBLED_MARK = re.compile(r" ?[:;=/](?= [:;=/]$)")  # the first of two, as in "Weirs : /"
_NUMERATION = re.compile(r"[IVXL]+[.,]*$")  # of a pope or a king, in $b
_NO_NUMBER = "[...]"  # what German records put in $n for an unnumbered part

_Fields = Sequence[list[list[str]]]  # for each field, the texts of each part that was selected


def with_punctuation(selector: Selector) -> tuple[Selector, Callable[[_Fields], list[str]]]:
    """Return the selector to use instead, and the function that makes one text of each field.

    A selector's result has no subfield codes, so the subfields are selected twice: all in their
    order, and then those of each role.
    """
    linked = {tag for test in selector.tests if test.subject == "for" for tag in test.values}
    tags = linked or selector.tags
    if tags == {"300"}:
        table, join = _IN_EXTENTS, _extent
    elif not _TITLE_TAGS.isdisjoint(tags):
        table, join = _IN_TITLES, _title
    else:
        table, join = _IN_HEADINGS, _heading
    codes_of = {
        role: wanted
        for role, codes in table.items()
        if (wanted := "".join(code for code in codes if code in selector.codes))
    }
    parts = [Selector("subfields", codes=codes) for codes in (selector.codes, *codes_of.values())]
    places = list(enumerate(codes_of, 1))
    is_subject = bool(tags) and "a" in selector.codes and all(tag[0] == "6" for tag in tags)
    if is_subject:
        parts.append(Selector("subfields", codes="a"))

    def punctuate(fields: _Fields) -> list[str]:
        texts = []
        for field in fields:
            if linked:
                field = [_without_direction_marks(subfields) for subfields in field]
            if len(field[0]) > 1:
                roles = {}
                for place, role in places:
                    for text in field[place]:
                        roles[text] = role
                if is_subject and len(field[-1]) > 1:
                    texts += [join(one, roles) for one in _each_subject(field[0], field[-1])]
                else:
                    texts.append(join(field[0], roles))
            else:
                texts += field[0]
        return texts

    return replace(selector, take="parts", codes="", parts=tuple(parts)), punctuate


def _without_direction_marks(subfields: list[str]) -> list[str]:
    """Strip the marks around Hebrew and Arabic subfields, which would hide their punctuation."""
    return [bare for text in subfields if (bare := text.strip(" \u200e\u200f"))]


def _each_subject(subfields: list[str], main_terms: list[str]) -> list[list[str]]:
    """Split a field at each $a, since some vendors put several subjects into one."""
    subjects = [subfields[:1]]
    for text in subfields[1:]:
        if text in main_terms[1:]:
            subjects.append([])
        subjects[-1].append(text)
    return subjects


def _extent(subfields: list[str], roles: dict[str, str]) -> str:
    extent = subfields[0]
    for text in subfields[1:]:
        is_marked = extent[-1] in ",:;+" or text[0] in ":;+(" or text not in roles
        extent += f" {text}" if is_marked else f" {roles[text]} {text}"
    return extent


def _title(subfields: list[str], roles: dict[str, str]) -> str:
    title, previous = subfields[0], None
    for text in subfields[1:]:
        role = roles.get(text)
        if text == _NO_NUMBER:
            continue
        if title[-3:-1] in _MARKS:
            title = _DOUBLED_MARK.sub("", title)
        if role == "medium" and "[" not in text:
            text = f"[{text}]"
        if text[0] in ":;=/":  # the mark was typed at the start of its subfield
            title = f"{title.rstrip(_SEPARATORS)} {text}"
        elif role in ("number", "part") and title[-1] == "/":  # $c was not selected
            title = _after_full_stop(title.rstrip(_SEPARATORS), text)
        elif title[-1] in _SEPARATORS or role in (None, "medium"):
            title += " " + text
        elif role == "subtitle":
            title = f"{_without_full_stop(title)} : {text.removeprefix('- ')}"
        elif role == "statement":
            title += (" " if title[-1] == "." and title[-3:] != "..." else " / ") + text
        elif role == "addition" or (role == "part" and previous == "number" and title[-1] != "."):
            title += ", " + text
        else:
            title = _after_full_stop(title, text)
        previous = role
    return title


def _heading(subfields: list[str], roles: dict[str, str]) -> str:
    if roles.get(subfields[0]) == "qualifier" and subfields[1:] and subfields[1] not in roles:
        subfields = [subfields[1], subfields[0], *subfields[2:]]
    heading = subfields[0]
    for text in subfields[1:]:
        role = roles.get(text)
        if role == "subdivision":
            heading = f"{trim_punctuation(heading) or heading} -- {text}"
        elif text == heading:  # K10plus repeats the $a of a work in $t
            continue
        elif heading[-1] in _SEPARATORS or text[0] == "(" or role is None:
            heading += " " + text
        elif role == "addition":
            heading += ", " + text
        elif role == "qualifier":
            heading += f" {text}" if "." in heading[-1] + text[-1] else f" ({text})"
        elif _NUMERATION.match(text):
            heading += " " + text
        else:
            heading = _after_full_stop(heading, text)
    return heading


def _after_full_stop(start: str, text: str) -> str:
    return f"{start} {text}" if start.endswith((".", "?", "!", "-")) else f"{start}. {text}"


def _without_full_stop(title: str) -> str:
    """Remove a final full stop, unless it belongs to an abbreviation."""
    is_needless = title[-1] == "." and not trim_punctuation(title).endswith(".")
    return title[:-1].rstrip() if is_needless else title
