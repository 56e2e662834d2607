"""Size limits by rights statement: how much of an image visitors may see."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from unicodedata import normalize

from msgspec import Struct

from regesta.errors import ConfigError

WITHHELD = 0
EVERY_OTHER = "*"
IN_COPYRIGHT = "in copyright"  # the rule for all the ways to say so
DEFAULT_CAP = 600  # pixels, for an image in copyright

# The name of a field that may hold a statement.
RIGHTS_NAME = re.compile(
    r"rights|copyright|licen[cs]|lizenz|rechte(?!c)|(urheber|bild|auteurs)recht|rechtsstatus"
    r"|nutzung|droit|diritti|derechos|access.?condition|use.?restrict|usage|reuse|terms.?of.?use",
    re.I,
)
# The name of a field whose "yes" is a statement.
FLAG_NAME = re.compile(r"(is|has)?[ _]?(in|under)?[ _]?copyright(ed|.?protected)?", re.I)

# These three are matched in `_normalised` text.
_RESERVED = re.compile(
    r"rightsstatements\.org/vocab/inc\b|europeana\.eu/(portal/)?rights/(rr-|orphan|test-orphan)"
    r"|/lizenzen/(rv-|vw\b)|^(inc|rr-[fpr]|rv-[fe]z)(-[a-z-]+)?( 1\.0)?$|^copyright$"
    r"|\b(in|under)[ _-]?copyright|copyrighted|copyright.protected|protected by copyright"
    r"|(?<!some )(?<!no )rights reserved|orphan work|verwaistes werk"
    r"|(?<!einige )(?<!bestimmte )rechte vorbehalten|urheberrechtsschutz|urheberrechtlich geschützt"
    r"|(?<!sommige )rechten voorbehouden|auteursrechtelijk beschermd"
    r"|tous droits réservés|protégée? par le droit d.auteur|tutti i diritti riservati"
    r"|protett[oa] dal? (copyright|diritto d.autore)|protegid[oa] por (los )?derechos de autor"
    r"|todos los derechos reservados|upphovsrättsskyddad|kaikki oikeudet pidätetään"
)
_NOTICE = re.compile(
    r"[©ⓒ]|&copy;|\(c\)|vg bild.?kunst"
    r"|^copyright\b(?! (not|undetermined|unknown|status|free|expired))"
)
_OPEN = re.compile(
    r"creative ?commons|\bcc[ -]?(by|0)|public ?domain|gemeinfrei|publiek domein"
    r"|rightsstatements\.org/vocab/(noc|nkc)"
)
_DENIAL = re.compile(  # as in "not in copyright"
    r"\b(not|no|no longer|nicht( mehr)?|kein|ohne|niet( meer)?|non)[ -]"
    r"(in.|under.|protected by )?(copyright|urheberrecht|auteursrecht|protégé)\w*"
)

_WORDS = {"withheld": WITHHELD, "free": None}


class SizeLimit(Struct, frozen=True):
    """The largest size at which an image is shown, and the rule that sets it."""

    side: int | None = None  # the longer one, in pixels
    rule: str | None = None  # as the project file has it

    @property
    def most_pixels(self) -> float:
        return float("inf") if self.side is None else self.side


class SizeLimits:
    """The rules of `[images] limits`.

    A rule names a statement, or the start of its URI. The longest rule that matches counts.
    """

    def __init__(self, table: Mapping[str, int | str]) -> None:
        limits = {rule: SizeLimit(_side(rule, value), rule) for rule, value in table.items()}
        self._otherwise = limits.pop(EVERY_OTHER, SizeLimit())
        default = (
            self._otherwise if self._otherwise.most_pixels < DEFAULT_CAP else SizeLimit(DEFAULT_CAP)
        )
        named = [rule for rule in limits if _normalised(rule) == IN_COPYRIGHT]
        self._in_copyright = limits.pop(named[0]) if named else default
        longest_first = sorted(limits, key=lambda rule: -len(_normalised(rule)))
        self._rules = [(_pattern(rule), limits[rule]) for rule in longest_first]

    def of(self, statements: Sequence[str], others: Sequence[str] = ()) -> SizeLimit:
        """Return the limit for an image's statements: the strictest, if several have a rule.

        `others` come from further fields, and count only if they say "in copyright".
        """
        found = list(filter(None, map(self._of_one, statements))) if self._rules else []
        claims = _claiming_copyright((*statements, *others))
        if claims:
            found += list(filter(None, map(self._of_one, claims))) or [self._in_copyright]
        return min(found, key=lambda limit: limit.most_pixels, default=self._otherwise)

    def _of_one(self, statement: str) -> SizeLimit | None:
        plain = _normalised(statement)
        return next((limit for pattern, limit in self._rules if pattern.fullmatch(plain)), None)


@lru_cache(maxsize=1000)
def _claiming_copyright(statements: tuple[str, ...]) -> list[str]:
    """Return the statements that mean "in copyright". Beside an open licence, a © does not."""
    plain = {it: _DENIAL.sub("", _normalised(it)) for it in statements}
    is_open = any(map(_OPEN.search, plain.values()))
    return [
        statement
        for statement, text in plain.items()
        if _RESERVED.search(text) or (not is_open and _NOTICE.search(text))
    ]


def _side(rule: str, value: int | str) -> int | None:
    if isinstance(value, str) and value.lower() in _WORDS:
        return _WORDS[value.lower()]
    if not str(value).isdecimal():
        raise ConfigError(
            f'the limit of "{rule}" must be a number of pixels, "withheld" or "free".'
        )
    return int(value)


def _pattern(rule: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, _normalised(rule).split("*"))) + "(?:[/?#].*)?")


def _normalised(statement: str) -> str:
    """Normalise a statement for matching. People often give its web page in place of its URI."""
    text = re.sub(
        r"^(https?://)?(www\.)?", "", " ".join(normalize("NFC", statement).casefold().split())
    )
    return text.replace("rightsstatements.org/page/", "rightsstatements.org/vocab/").rstrip("/")
