"""Detects and decodes a MARC record's character set: UTF-8, MARC-8 or Windows-1252.

The leader is often wrong about it, so the leader only breaks ties.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from unicodedata import normalize

from msgspec.structs import replace

from regesta.errors import BadRecord
from regesta.formats.marc import marc8
from regesta.formats.text import codec_name, is_marc8
from regesta.model.record import Context, Piece, Record

_LETTER = r"[^\W\d_]"
_ACCENT = r"[\u0300-\u036f\ufe20-\ufe23]"
_CONSONANT = "[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]"

# What decoding with the wrong character set produces, and real text hardly ever holds.
# MARC-8 and Windows-1252 use the same bytes: an accented letter in one is, in the other, an
# accent for the next letter. So "Händel" becomes "Hñdel", and "Müller" becomes "Mèuller".
_UNLIKELY_IN_BOTH = (
    "\ufffd",
    rf"(?<={_LETTER})[¡-¬®-³µ¶¸-¿×÷℗♭♯ℓ€](?={_LETTER})",  # a symbol inside a word
    rf"[¢¥¦¨¬¯²³µ¶¸¹¼½¾℗♭♯](?={_LETTER})",  # or at its start
    "(?<=[a-z])[À-ÖØ-ÞŁĐŒƠƯ]",  # a capital after a small letter
    rf"(?<!\w)[ÁÂÃÅÆÇØÞŁĐŒƠƯ](?!{_LETTER}|\.)",  # or on its own
    r"(?<=\d)[À-ÖØ-öø-ƿʹ-ʼ]|[À-ÖØ-öø-ƿ♭](?=\d)",  # a letter that touches a number
)
_UNLIKELY_IN_MARC8 = (
    rf"(?<!{_LETTER})(?<!{_LETTER}{_ACCENT}){_ACCENT}",  # an accent on no letter
    r"(?<=[A-Za-z])[\u0300-\u0303\u0306-\u030c\u0315\u0328\u0332\u0333]",  # or on an unlikely one
    r"\ufe20(?!.{1,3}\ufe21)|\ufe22(?!.{1,3}\ufe23)",  # half a ligature
    rf"(?<={_CONSONANT})[ñňřťďľščžŕ](?![aeiouyáéěíóúůýāīū])",  # a syllable that lost its vowel
    "(?<=[aeou])[ąęěįų]|(?<=[a-z])©|ę(?=s)",
    r"[ǎǐǒǧǩǰȟǫǹẁḿṕẃĉĝĥĵŝẑṽẙẘȧȯḃḋḟḣṗṙṡṫẇẋ\u031c\u0324\u032e]",  # letters of next to no language
    # What å, ï, ô, ä, ã and é leave behind. Romanised scripts have the cases that are spared.
    r"(?<=[b-df-hj-mp-tv-xzB-DF-HJ-MP-TV-XZ])\u0304|[ḡẗ]|(?<=ė)\u0333",
    rf"(?<=[a-ko-z])\u0310|(?<=e[lmn])\u0310|(?<=[a-kmnpqs-z])\u0325|(?<=trl)\u0325|(?<={_CONSONANT})ğ",
    r"(?<=[rs]s)ô\b|(?<=\bS)ô(?= [A-Z])|ũ(?=[fs])|ĩ(?=[sv])|ỹ(?=[a-z])|(?<!\w)ñ(?![aeiouyáéíóúā])",
    rf"(?<={_CONSONANT}n)\u0304|(?<=t)ć|č(?=h)|(?<!\w)š(?![\w.])",
    r"¿(?=[a-z])(?![^?]*\?)|[ℓ°](?=[a-z]{3})|(?<!\d )(?<!\d)€(?= [a-z])",  # Å, Á, À and È
)
_UNLIKELY_IN_LATIN1 = (
    "[áâåèæ](?=[aeiouy])|ã(?=[aiu])|ð(?=[cst])|ò(?=[a-z])",  # an accent before its letter
    r"(?<=[aeiou])(?:â|ä(?=n)|é(?=[cz]))|(?<!\w)[à-þ](?=[A-Z])|ë(?=.ì)",
    "â(?![a-z])|ç(?![aouãõàûô])|(?<![aeiouáéíóúAEIOU])ñ",  # letters out of their place
    r"[ÿˆ‰ƒ]|¹(?=\d)|(?<=[a-z])±|°(?=[A-Z]?[a-z])",
    "(?<=[À-ÿ])[À-ÿ](?=[À-ÿ])|(?<=[À-ÿ]{2})[À-ÿ]",  # another alphabet
)

UNDECLARED_UTF8 = "read as UTF-8, though the leader says MARC-8"
MARC8, WINDOWS = "marc-8", "cp1252"

_BATCH_BYTES = 2**19  # records that are examined together
_SAMPLE_RECORDS = 16  # of a batch
_NO_CHARACTER = "bytes that stand for no character replaced by U+FFFD"
_FEW = 3
_SUBFIELD_TEXT = re.compile(rb"(\x1f.?|^)([^\x1f]*)", re.DOTALL)
_ESCAPED_RUN = re.compile("\x1b[\x1b -~]*")
_BETWEEN_TEXTS = re.compile(rb"[\x1f$]+.|[\x1e\r\n]")  # in binary MARC and in text


def decode(
    fields: list[bytes], declares_utf8: bool, context: Context, repairs: set[str]
) -> list[str]:
    """Decode a record's fields, in which 0x1F starts a subfield. Adds to `repairs`."""
    whole = b"\x1e".join(fields)
    if context.encoding == "utf-8":
        return _as_utf8(fields, declares_utf8 or whole.isascii(), repairs)
    if context.encoding:
        return [_as_named(field, context.encoding, repairs) for field in fields]
    if whole.isascii():
        if marc8.ESCAPE.search(whole) or (not declares_utf8 and b"&#x" in whole):
            return _as_marc8(fields, declares_utf8, repairs)
        return [field.decode() for field in fields]
    valid, damaged = _utf8_evidence(whole)
    if valid >= damaged:
        return _as_utf8(fields, declares_utf8, repairs)
    if marc8.ESCAPE.search(whole):
        return _as_marc8(fields, declares_utf8, repairs)
    if decoder := _likelier_decoder(fields, declares_utf8, context.likely_encoding):
        return decoder(fields, declares_utf8, repairs)
    if declares_utf8 and damaged <= valid + _FEW:
        return _as_utf8(fields, declares_utf8, repairs)
    raise BadRecord(
        "the character set cannot be told",
        "the text is not clearly UTF-8, MARC-8 or Windows-1252; name its --encoding",
    )


def encoding_name(encoding: str) -> str:
    """Normalise the name of an encoding that the user gave, for a record's context."""
    return MARC8 if is_marc8(encoding) else codec_name(encoding)


def with_likely_encoding(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Note in the context of each record that is not UTF-8 what most of its neighbours are in."""
    seen: deque[str] = deque(maxlen=_SAMPLE_RECORDS)
    for batch in _batches(pieces):
        records = [piece for piece in batch if type(piece) is Record]
        if not _is_utf8(b"".join([record.data for record in records])):
            not_utf8 = [record for record in records if not _is_utf8(record.data)]
            sample = not_utf8[:: 1 + (len(not_utf8) - 1) // _SAMPLE_RECORDS]
            seen.extend(filter(None, (_clear_encoding(record.data) for record in sample)))
            likely = [it for it in (MARC8, WINDOWS) if seen.count(it) > 2 * len(seen) / 3]
            contexts = {it.context for it in not_utf8}
            updated = {it: replace(it, likely_encoding="".join(likely)) for it in contexts}
            for record in not_utf8:
                record.context = updated[record.context]
        yield from batch


def _batches(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    try:
        for piece in pieces:
            batch.append(piece)
            size += len(getattr(piece, "data", b""))
            if size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except Exception:  # the records before an error in the stream are not lost
        yield batch
        raise
    yield batch


# Guessing the character set


def _clear_encoding(data: bytes) -> str | None:
    """Return MARC-8 or Windows-1252 if a record is clearly in that character set."""
    valid, damaged = _utf8_evidence(data)
    if valid >= damaged:
        return None
    if marc8.ESCAPE.search(data):
        return MARC8
    texts = [text for text in _BETWEEN_TEXTS.split(data) if not _is_utf8(text)]
    marc8_errors = _marc8_errors(normalize("NFC", "\n".join(map(marc8.decode, texts))))
    latin1_errors = _latin1_errors(_latin1(b"\n".join(texts)))
    return (
        None
        if marc8_errors == latin1_errors
        else MARC8
        if marc8_errors < latin1_errors
        else WINDOWS
    )


def _utf8_evidence(data: bytes) -> tuple[int, int]:
    """Count the characters beyond ASCII that are valid UTF-8, and those that are not."""
    kept = data.decode(errors="ignore")
    valid = len(kept) - len(kept.encode("ascii", errors="ignore"))
    return valid, len(data.decode(errors="replace")) - len(kept)


def _likelier_decoder(
    fields: list[bytes], declares_utf8: bool, likely: str
) -> Callable[[list[bytes], bool, set[str]], list[str]] | None:
    """Choose MARC-8 or Windows-1252, whichever gives text that looks like a language."""
    parts = [_SUBFIELD_TEXT.findall(field) for field in fields if not field.isascii()]
    not_utf8 = [text for part in parts for _, text in part if not _is_utf8(text)]
    as_marc8 = normalize("NFC", "\n".join(map(marc8.decode, not_utf8)))
    marc8_errors = _marc8_errors(as_marc8)
    if not marc8_errors and not declares_utf8 and likely != WINDOWS:
        return _as_marc8
    together = b"\n".join(not_utf8)
    latin1_errors = _latin1_errors(_latin1(together))
    tolerated = sum(byte > 0x7F for byte in together) / 2
    if likely and marc8_errors == latin1_errors and marc8_errors <= 2 * tolerated:
        return _as_marc8 if likely == MARC8 else _as_latin1
    if latin1_errors < min(marc8_errors, tolerated):
        return _as_latin1
    if declares_utf8:
        return _as_marc8 if marc8_errors < min(latin1_errors, tolerated) else None
    is_merely_unusual = marc8_errors <= _FEW and marc8.UNKNOWN not in as_marc8
    return _as_marc8 if marc8_errors <= tolerated or is_merely_unusual else None


def _marc8_errors(text: str) -> int:
    """Count the signs that `text`, in NFC, was wrongly decoded as MARC-8."""
    # An é becomes a caron. These letters are Czech or Slovak, which are rich in acutes as well.
    strays = [] if re.search("[áéíóúý]", text) else re.findall("[ěřňľďť]", text)
    return _count_errors(_UNLIKELY_IN_MARC8, text) + len(strays)


def _latin1_errors(text: str) -> int:
    return _count_errors(_UNLIKELY_IN_LATIN1, text)


def _count_errors(patterns: tuple[str, ...], text: str) -> int:
    # Each pattern starts beyond ASCII, and looking for that first saves trying them all.
    return len(re.findall(rf"(?=[^\0-\x7f])(?:{'|'.join(_UNLIKELY_IN_BOTH + patterns)})", text))


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


# Decoding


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


def _as_named(field: bytes, encoding: str, repairs: set[str]) -> str:
    read = marc8.decode if encoding == MARC8 else partial(str, encoding=encoding, errors="replace")
    text = "".join(_latin1(code) + read(data) for code, data in _SUBFIELD_TEXT.findall(field))
    if marc8.UNKNOWN in text:
        repairs.add(_NO_CHARACTER)
    return text


def _latin1(data: bytes) -> str:
    return data.decode("cp1252", errors="replace")


def _by_subfield(field: bytes, read: Callable[[bytes], str], repairs: set[str]) -> str:
    """Decode each subfield alone: escapes end with it, and one pasted in UTF-8 stays UTF-8."""
    if field.isascii() and b"\x1b" not in field and b"&#x" not in field:
        return field.decode()
    text = ""
    for code, data in _SUBFIELD_TEXT.findall(field):
        is_pasted = not data.isascii() and b"\x1b" not in data and _is_utf8(data)
        if is_pasted:
            repairs.add("UTF-8 mixed with another character set")
        text += _latin1(code) + (data.decode() if is_pasted else read(data))
    if marc8.UNKNOWN in text:
        repairs.add(_NO_CHARACTER)
    return text
