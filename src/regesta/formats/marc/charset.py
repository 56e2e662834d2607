"""Which character set a record is really in. Its leader often lies, so it only breaks ties."""

import re
from collections.abc import Callable
from unicodedata import normalize

from regesta.errors import BadRecord
from regesta.formats.marc import marc8, oddities

UNDECLARED_UTF8 = "read as UTF-8, though the leader says MARC-8"

_FEW = 3
_SUBFIELD_TEXT = re.compile(rb"(\x1f.?|^)([^\x1f]*)", re.DOTALL)
_ESCAPED_RUN = re.compile("\x1b[\x1b -~]*")


def decode(fields: list[bytes], declares_utf8: bool, repairs: set[str]) -> list[str]:
    """The text of a record's fields, in each of which 0x1F starts a subfield."""
    whole = b"\x1e".join(fields)
    if whole.isascii():
        if marc8.ESCAPE.search(whole) or (not declares_utf8 and b"&#x" in whole):
            return _as_marc8(fields, declares_utf8, repairs)
        return [field.decode() for field in fields]
    sound, damaged = _utf8_evidence(whole)
    if sound >= damaged:
        return _as_utf8(fields, declares_utf8, repairs)
    if marc8.ESCAPE.search(whole):
        return _as_marc8(fields, declares_utf8, repairs)
    if reading := _likelier_reading(fields, declares_utf8):
        return reading(fields, declares_utf8, repairs)
    if declares_utf8 and damaged <= sound + _FEW:
        return _as_utf8(fields, declares_utf8, repairs)
    raise BadRecord(
        "the character set cannot be told",
        "the text is not clearly UTF-8, MARC-8 or Windows-1252; export it as UTF-8",
    )


def _utf8_evidence(data: bytes) -> tuple[int, int]:
    """How many characters beyond ASCII are sound UTF-8, and how many are damaged."""
    kept = data.decode(errors="ignore")
    sound = len(kept) - len(kept.encode("ascii", errors="ignore"))
    return sound, len(data.decode(errors="replace")) - len(kept)


def _likelier_reading(
    fields: list[bytes], declares_utf8: bool
) -> Callable[[list[bytes], bool, set[str]], list[str]] | None:
    """MARC-8 or Windows-1252, whichever gives text that looks like a language."""
    parts = [_SUBFIELD_TEXT.findall(field) for field in fields if not field.isascii()]
    doubtful = [text for part in parts for _, text in part if not _is_utf8(text)]
    as_marc8 = normalize("NFC", "\n".join(map(marc8.decode, doubtful)))
    odd_marc8 = oddities.in_marc8(as_marc8)
    if not odd_marc8 and not declares_utf8:
        return _as_marc8
    together = b"\n".join(doubtful)
    odd_latin1 = oddities.in_latin1(_latin1(together))
    tolerated = sum(byte > 0x7F for byte in together) / 2
    if odd_latin1 < min(odd_marc8, tolerated):
        return _as_latin1
    if declares_utf8:
        return _as_marc8 if odd_marc8 < min(odd_latin1, tolerated) else None
    is_merely_unusual = odd_marc8 <= _FEW and marc8.UNKNOWN not in as_marc8
    return _as_marc8 if odd_marc8 <= tolerated or is_merely_unusual else None


def _as_utf8(fields: list[bytes], declares_utf8: bool, repairs: set[str]) -> list[str]:
    if not declares_utf8:
        repairs.add(UNDECLARED_UTF8)
    if not all(map(_is_utf8, fields)):
        repairs.add("damaged UTF-8 bytes replaced by U+FFFD")
    texts = [field.decode(errors="replace") for field in fields]
    if any(map(marc8.ESCAPE.search, fields)):
        repairs.add("MARC-8 escapes in UTF-8 text decoded")
        return [_ESCAPED_RUN.sub(lambda run: marc8.decode(run[0].encode()), t) for t in texts]
    return texts


def _as_marc8(fields: list[bytes], declares_utf8: bool, repairs: set[str]) -> list[str]:
    if declares_utf8:
        repairs.add("read as MARC-8, though the leader says UTF-8")
    return [_by_subfield(field, marc8.decode, repairs) for field in fields]


def _as_latin1(fields: list[bytes], _declares_utf8: bool, repairs: set[str]) -> list[str]:
    repairs.add("read as Windows-1252, which MARC does not provide for")
    return [_by_subfield(field, _latin1, repairs) for field in fields]


def _latin1(data: bytes) -> str:
    return data.decode("cp1252", errors="replace")


def _by_subfield(field: bytes, read: Callable[[bytes], str], repairs: set[str]) -> str:
    """Escapes end with their subfield, and one pasted from a UTF-8 system stays UTF-8."""
    if field.isascii() and b"\x1b" not in field and b"&#x" not in field:
        return field.decode()
    text = ""
    for code, data in _SUBFIELD_TEXT.findall(field):
        is_pasted = not data.isascii() and b"\x1b" not in data and _is_utf8(data)
        if is_pasted:
            repairs.add("UTF-8 mixed with another character set")
        text += _latin1(code) + (data.decode() if is_pasted else read(data))
    if marc8.UNKNOWN in text:
        repairs.add("bytes that stand for no character replaced by U+FFFD")
    return text


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
