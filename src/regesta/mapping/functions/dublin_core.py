"""Dublin Core: the lists, subjects and citations that repositories write as free text."""

import re

from regesta.mapping.step import step

_ITEM = re.compile(r"(?:\([^()]*\)|\[[^][]*\]|&#?\w{1,32};|(?!\|\|)[^;])+")

# A notation of Dewey, the UDC, the Library of Congress, JEL and their like, or an address.
_CLASS_NUMBER = re.compile(
    r"""\d{1,3} | \d{1,4}\.\d[\d.:/()+-]* | \d{1,3}(?:\(|:)\d[\d.:/()+-]*
      | (?!(?:1\d|20)\d\d-(?:1\d|20)?\d\d$) \d{3,4}(?:\.\d+)?-\d{3,4}(?:\.\d+)?
      | [A-Z]\d{2,3} | [A-Z]{1,2}\ \d{2,5}\+? | [A-Z]{1,3}\ ?\d{1,4}\ ?\.[A-Z]?\d[\w. ]{0,20}\+?
      | (?i:ddc|udc|udk|lcc|jel|msc|pacs|rvk|bk)(?::\ ?|\ )[A-Z]{0,2}\ ?\d\S*
      | (?:https?|info|urn):\S+""",
    re.VERBOSE,
)
# These could be words, as "R" and "3D" are. In a list of nothing else, they are notations.
_SHORT_CODE = re.compile(r"[A-Z]|[A-Z]{1,2} ?\d[\d.:A-Z +]*|\d{2,3} ?[A-Z]")
_HEADING = re.compile(r"\d{3}|--|\(")  # its commas are part of it

_MAX_CITATION = 1000
_VOLUME = r"(?:vol(?:ume|umen)?|v|bd|band|jg|jahrg(?:ang)?|t|tome|tomo|jaargang|jrg)"
_ISSUE = r"(?:no|nr|n[uú]m(?:ber|ero)?|n[°º]?|iss(?:ue)?|heft|h|fasc)"
_PAGES = r"(?:pp?|s|pages?|seiten?|blz)"
_NUMBER = r"\d+(?:[-/]\d+)?"
_REFERENCE = re.compile(
    rf"""(?ix) (?:[,;:]|(?<=\.))\ (?=(?:{_VOLUME}|{_ISSUE}|{_PAGES}|issn)\.?:?\ ?\d|\(?\d)
      | \ (?=(?:vol\.?|bd\.|jg\.)\ ?\d|\d+\ ?\(\d|\d+\.\d{{4}}\b|\(\d{{4}}\))"""
)
_BEFORE_CONTAINER = re.compile(r"^(?:In: |.*\bpp\. [\d-]+ in )")
_PARTS = {
    "volume": re.compile(
        rf"(?i)\b{_VOLUME}\.? ?({_NUMBER})|^({_NUMBER})(?= ?\(\d|\.\d{{4}}\b)"
        r"|^(\d{1,3})(?=[,:] ?\S*\d)"
    ),
    "issue": re.compile(
        rf"(?i)\b{_ISSUE}\.? ?({_NUMBER})|\d ?\((\d{{1,3}}(?:[-/]\d{{1,3}})?)\)"
        r"|\d ?\(\d{4}\),? (\d{1,3}),"
    ),
    "start_page": re.compile(
        rf"(?i)\b{_PAGES}\.? ?(\d+)|(?:^|[,;:] ?)(\d+) ?[-–] ?\d+(?=$|[,;.]| \()"
        r"|\), (\d+), \("
    ),
}
_ISSN = re.compile(r"(?i)ISSN:? ?\d{4}-\d{3}[\dX][,;]? ?")
_SERIES = re.compile(
    r"(?i)([^;]{2,300}?)(?: ?; ?|,? (?=(?:no|nr|vol|bd|band|heft)\.? ?\d))([^;]{0,40})"
)
_SERIES_WORD = re.compile(
    r"(?i)\b(?:series|s[eé]rie|collana|papers|reports|\w*(?:reihe|reeks|schriften))\b"
)
_NO_SERIES = re.compile(r"(?i)\w:/|^\w+:\S|\(\d{4}\)|^(?:in|see|is\w+):? ")


@step
def split_list(value: str) -> list[str]:
    """Cut a list at `;` or `||`, but not inside brackets or an entity.

    Example: ["Moss, Ada; Reed, Tom;"] | split_list -> ["Moss, Ada", "Reed, Tom"]
    Example: ["Weirs (Elbe; Saale)||Locks"] | split_list -> ["Weirs (Elbe; Saale)", "Locks"]
    """
    if ";" not in value and "||" not in value:
        return [value]
    return [item.strip("| ") for item in _ITEM.findall(value)]


@step
def subject_terms(value: str) -> list[str]:
    """Give the terms in a `dc:subject`, without class numbers and addresses.

    It cuts as `split_list` does, and at commas if there are three or more and it is no heading
    with dates or subdivisions.

    Example: ["Weirs; 83.82; ddc:620; 1914-1918"] | subject_terms -> ["Weirs", "1914-1918"]
    Example: ["M;L 20;O 32", "3D"] | subject_terms -> ["3D"]
    Example: ["eel, pike, carp, and roach."] | subject_terms -> ["eel", "pike", "carp", "roach"]
    """
    if value.isalpha():
        return [value]
    terms = [term for term in split_list(value) if term]
    if len(terms) == 1 and terms[0].count(", ") >= 3 and not _HEADING.search(terms[0]):
        terms = [term.strip().removeprefix("and ") for term in terms[0].rstrip(".").split(", ")]
    words = [term for term in terms if not _CLASS_NUMBER.fullmatch(term)]
    return [] if len(terms) > 1 and all(map(_SHORT_CODE.fullmatch, words)) else words


@step
def citation(value: str) -> dict[str, str] | None:
    """Read where an article appeared: `title`, `reference`, `volume`, `issue` and `start_page`.

    Example: ["Weirs, 7(2), 15-31"] | citation | pluck("title") -> ["Weirs"]
    Example: ["Weirs; Vol. 7 No. 2 (2020); 15-31"] | citation | pluck("start_page") -> ["15"]
    """
    if len(value) > _MAX_CITATION:
        return None
    title, *rest = _REFERENCE.split(_BEFORE_CONTAINER.sub("", value), maxsplit=1)
    reference = _ISSN.sub("", rest[0]) if rest else ""
    parts = {"title": title.rstrip(" ,;:"), "reference": reference}
    for name, pattern in _PARTS.items():
        if found := pattern.search(reference):
            parts[name] = next(filter(None, found.groups()))
    return {name: text for name, text in parts.items() if text}


@step
def series_statement(value: str) -> dict[str, str] | None:
    """Read a `dc:relation` as a series, if it has a number or calls itself one.

    It gives the series' `title`, and the `statement` with the number.

    Example: ["Weir notes;17"] | series_statement | pluck("statement") -> ["Weir notes ; 17"]
    Example: ["October 2003", "https://example.org/series/7"] | series_statement -> []
    """
    if len(value) > _MAX_CITATION or _NO_SERIES.search(value):
        return None
    found = _SERIES.fullmatch(value)
    if found and re.search(r"\d", found[2]):
        return {"title": found[1], "statement": f"{found[1]} ; {found[2]}"}
    title = value.rstrip("; ")
    return {"title": title, "statement": title} if _SERIES_WORD.search(title) else None
