"""Faults of real XML that can be mended without guessing. Each says what it did."""

import re
from collections.abc import Callable, Iterator
from html.entities import html5

from regesta.formats.xml.namespaces import PREFIXES
from regesta.formats.xml.tags import ATTRIBUTES, NAME

CONTROL_CHARACTERS = "control characters that XML forbids were dropped"
BARE_AMPERSANDS = 'a bare "&" was read as text'
HTML_ENTITIES = "HTML entities were read as their characters"
SURROGATE_PAIRS = "references to surrogate pairs were read as one character"
INNER_DECLARATION = "an XML declaration inside a record was dropped"
UNDECLARED_PREFIXES = "an undeclared prefix was given its usual namespace"

_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_NUMBER = rb"&#(x[0-9a-fA-F]{1,8}|[0-9]{1,10});"
_UNPARSED = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z))", re.S)
_DECLARATION = re.compile(rb"<\?xml\s[^<>]*\?>")
_NUMBERS = re.compile(rb"(?:%b)++" % _NUMBER)
_NAMED = re.compile(rb"&([A-Za-z][A-Za-z0-9]*+);")
_BARE_AMPERSAND = re.compile(rb"&(?!#x[0-9a-fA-F]++;|#[0-9]++;|[A-Za-z_][\w.-]*+;)")
_START_TAG = re.compile(rb"<%b%b" % (NAME, ATTRIBUTES))
_PREFIX = re.compile(rb"[<\s]([\w.-]++):[\w.-]++(?=\s*=|[\s/]|\Z)")
_PREDEFINED = frozenset({"amp", "lt", "gt", "quot", "apos"})


def repair(data: bytes, entities: str) -> tuple[bytes, list[str]]:
    """The mended bytes and what was done. `entities` are the document's own declarations."""
    done = []
    data, dropped = _CONTROL.subn(b"", data)
    if dropped:
        done.append(CONTROL_CHARACTERS)
    parts = _UNPARSED.split(data)
    if any(map(_DECLARATION.fullmatch, parts)):
        parts = [b"" if _DECLARATION.fullmatch(part) else part for part in parts]
        done.append(INNER_DECLARATION)
    for name, mend in _mendings(entities):
        mended = [mend(part) for part in parts[::2]]
        if mended != parts[::2] and name not in done:
            done.append(name)
        parts[::2] = mended
    return b"".join(parts), done


def _mendings(entities: str) -> Iterator[tuple[str, Callable[[bytes], bytes]]]:
    own = _PREDEFINED.union(re.findall(r"<!ENTITY\s+(\S+)", entities))

    def resolve(found: re.Match[bytes]) -> bytes:
        name = found[1].decode()
        text = None if name in own else html5.get(f"{name};")
        return _as_references(text) if text else found[0]

    yield CONTROL_CHARACTERS, lambda part: re.sub(_NUMBER, _drop_control, part)
    yield SURROGATE_PAIRS, lambda part: _NUMBERS.sub(_join_surrogates, part)
    yield HTML_ENTITIES, lambda part: _NAMED.sub(resolve, part)
    yield BARE_AMPERSANDS, lambda part: _BARE_AMPERSAND.sub(b"&amp;", part)


def _code(number: bytes) -> int:
    return int(number[1:], 16) if number.startswith(b"x") else int(number)


def _as_references(text: str) -> bytes:
    return b"".join(b"&#%d;" % ord(character) for character in text)


def _drop_control(found: re.Match[bytes]) -> bytes:
    code = _code(found[1])
    is_forbidden = (code < 0x20 and code not in b"\t\n\r") or code in (0xFFFE, 0xFFFF)
    return b"" if is_forbidden else found[0]


def _join_surrogates(found: re.Match[bytes]) -> bytes:
    """Java writes a character beyond U+FFFF as references to its two UTF-16 halves."""
    codes = [_code(number) for number in re.findall(_NUMBER, found[0])]
    if not any(0xD800 <= code <= 0xDFFF for code in codes):
        return found[0]
    try:
        halves = "".join(map(chr, codes)).encode("utf-16", "surrogatepass")
        return _as_references(halves.decode("utf-16"))
    except (ValueError, OverflowError):
        return found[0]


def usual_namespaces(data: bytes) -> dict[str, str]:
    """The usual URI of each well-known prefix that the tags use."""
    tags = _START_TAG.findall(data)
    used = {prefix.decode() for tag in tags for prefix in _PREFIX.findall(tag)}
    return {prefix: PREFIXES[prefix] for prefix in sorted(used) if prefix in PREFIXES}
