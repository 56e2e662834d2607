"""The format `marctext`: MARC as text, a field a line, in three layouts.

MarcEdit's mnemonic text:  =245  10$aWeirs and locks
Aleph sequential:          000000801 24510 L $$aWeirs and locks
a plain line dump:         245 10 $a Weirs and locks
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from regesta.errors import BadRecord
from regesta.formats import limits
from regesta.formats.format import Format, ReadOptions
from regesta.formats.marc import charset
from regesta.formats.marc.record import (
    BLANK_LEADER,
    ControlField,
    DataField,
    Field,
    build_record,
    delimited_field,
)
from regesta.formats.text import as_utf8, is_marc8
from regesta.model.record import Context, Parsed, Piece, Place, Record

_CHARACTERS = {
    "dollar": "$", "bsol": "\\", "lcub": "{", "rcub": "}",
    "Lstrok": "Ł", "Ostrok": "Ø", "Dstrok": "Đ", "THORN": "Þ", "AElig": "Æ", "OElig": "Œ",
    "lstrok": "ł", "ostrok": "ø", "dstrok": "đ", "thorn": "þ", "aelig": "æ", "oelig": "œ",
    "Ohorn": "Ơ", "Uhorn": "Ư", "ohorn": "ơ", "uhorn": "ư", "inodot": "ı", "eth": "ð",
    "softsign": "ʹ", "hardsign": "ʺ", "mlrhring": "ʼ", "mllhring": "ʻ", "szlig": "ß",
    "middot": "·", "flat": "♭", "sharp": "♯", "reg": "®", "phono": "℗", "copy": "©",
    "plusmn": "±", "pound": "£", "euro": "€", "deg": "°", "scriptl": "ℓ",
    "iquest": "¿", "iexcl": "¡", "joiner": "\u200d", "nonjoin": "\u200c",
}  # fmt: skip
_DIACRITICS = {
    "grave": "\u0300", "acute": "\u0301", "circ": "\u0302", "tilde": "\u0303",
    "macr": "\u0304", "breve": "\u0306", "dot": "\u0307", "uml": "\u0308",
    "hooka": "\u0309", "ring": "\u030a", "dblac": "\u030b", "caron": "\u030c",
    "candra": "\u0310", "commaa": "\u0313", "rcommaa": "\u0315", "rcedil": "\u031c",
    "dotb": "\u0323", "dbldotb": "\u0324", "ringb": "\u0325", "commab": "\u0326",
    "cedil": "\u0327", "ogon": "\u0328", "breveb": "\u032e", "under": "\u0332",
    "dblunder": "\u0333", "llig": "\ufe20", "rlig": "\ufe21",
    "ldbltil": "\ufe22", "rdbltil": "\ufe23",
}  # fmt: skip
_MNEMONIC_NAME = re.compile(r"\{(\w+)\}")
_DIACRITIC = r"\{(?:" + "|".join(_DIACRITICS) + r")\}"
_DIACRITICS_THEN_LETTER = re.compile(rf"((?:{_DIACRITIC}){{1,4}})(\{{\w+\}}|[^\x1f])")

_LEADER_TAGS = (b"LDR", b"000", b"LEADER", b"")  # yaz-marcdump writes no tag before the leader
_SAMPLE_LINES = 20
_START = rb"(?:\xef\xbb\xbf)?"
# What starts a subfield in line dumps: $, $$, |, _, a double dagger or its lookalike, and 0x1F
_MARKS = rb"\$\$?|\||(?<=[ \t])_(?=[a-z0-9]\S)|\xe2\x80\xa1|\xc7\x82|\x1f"
_DUMPED_FIELD = re.compile(
    rb"(?:[ \t]+(?=[\d#_\\^-]{2}))?(?P<indicators>[\w #\\^-]{0,2}?)[ \t]*"
    rb"(?P<text>(?P<mark>%b)[a-zA-Z0-9].*)" % _MARKS
)
_INDICATORS_THEN_TEXT = re.compile(rb"(?:([\d #_\\^-]{2})(?:[ \t]+|$)|[ \t]*)(.*)")
_INDICATORS_APART = re.compile(
    rb"^(\d{3})(?:\t([\d #_\\]?)\t([\d #_\\]?)\t| ([\d #_\\]) ([\d#_\\]) +)(?=%b)" % _MARKS
)
_TAG_BEFORE_INDICATORS = re.compile(rb"^(?!00)\d{3}(?=[\d #_]{2}[ \t]*(?:%b))" % _MARKS)
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_NO_BREAK_AFTER_TAG = re.compile(rb"%b=?(?:LDR|LEADER|\d{3,12})[\d ]{0,4}\xc2\xa0" % _START)
_RULE = re.compile(rb"([-=_*~])\1{2,}")  # between records
# After a dollar sign. $81.10 is a link if it starts the field, or if a backslash follows.
_NO_PRICE = rb"(?!(?<=.\$)\d[\d,]*\.\d\d(?![\d\\]))"

_LEADER = re.compile(rb"[a-z]{2}.{3}22")
_FIRST_MNEMONIC = re.compile(_START + rb"[ \t]*=(?:LDR|\d{3})[ \t]")

_Lines = list[tuple[bytes, bytes]]  # tags and contents


def looks_like(head: bytes) -> bool:
    """Whether one of the first lines is a field. A heading may stand above it."""
    start = head.removeprefix(BOM_UTF8).lstrip()
    sample = islice(filter(bytes.strip, start.splitlines()), _SAMPLE_LINES)
    lines = list(map(_with_usual_spacing, sample))
    if start.startswith((b"<", b"{", b"[")):
        return False
    layout = _layout_of(lines)
    if layout is not _DUMP:
        return any(map((_FIRST_MNEMONIC if layout is _MNEMONIC else layout.field).match, lines[:4]))
    # A table may have three digits in its first column too, but has no leader and no 245 $a.
    fields = {it["tag"]: line[it.end() :] for line in lines if (it := layout.field.match(line))}
    title = _DUMPED_FIELD.match(fields.get(b"245", b""))
    has_title = title is not None and title["text"].startswith(title["mark"] + b"a")
    has_leader = any(_LEADER.search(fields.get(tag, b"")) for tag in _LEADER_TAGS)
    return len(fields) > 1 and (has_leader or has_title) and any(map(layout.field.match, lines[:4]))


def split(stream: BinaryIO, origin: str, options: ReadOptions) -> Iterator[Piece]:
    if is_marc8(options.encoding):
        return _records(as_utf8(stream), origin, Context("marctext", encoding=charset.MARC8))
    context = Context("marctext", encoding="utf-8" if options.encoding else "")
    pieces = _records(as_utf8(stream, options.encoding), origin, context)
    return pieces if options.encoding else charset.with_likely_encoding(pieces)


def parse(record: Record) -> Parsed:
    repairs: set[str] = set()
    written = list(filter(bytes.strip, record.data.splitlines()))
    layout = _layout_of(written)
    if layout is _DUMP:
        written = _with_space_after_tags(written)
    lines = layout.delimited(_tags_and_contents(written, layout, repairs))
    leaders = [content for tag, content in lines if tag in _LEADER_TAGS]
    if len(leaders) > 1:
        raise BadRecord("several records run together", "each must start on a line of its own")
    leader = re.sub(r"[\\-]", " ", leaders[0].decode("latin-1")) if leaders else BLANK_LEADER
    contents = [content for _, content in lines]
    texts = charset.decode(contents, leader[9:10] == "a", record.context, repairs)
    make_field = _mnemonic_field if layout is _MNEMONIC else delimited_field
    fields = [
        make_field(tag.decode(), text, repairs)
        for (tag, _), text in zip(lines, texts, strict=True)
        if tag not in _LEADER_TAGS
    ]
    if layout is not _ALEPH:
        return build_record(leader, fields, repairs)
    if all(field.tag != "001" for field in fields):
        fields.insert(0, ControlField("001", written[0].removeprefix(BOM_UTF8).split()[0].decode()))
    return build_record(leader, fields, repairs, deleted=any(map(_marks_deletion_in_aleph, fields)))


FORMAT = Format("marc", split, parse, preset="marc-finc")


# The three layouts


class _Layout(NamedTuple):
    """One way of writing MARC as lines of text."""

    example: str
    field: re.Pattern[bytes]  # the start of a field's line, with the group "tag"
    damaged_field: re.Pattern[bytes]  # any other line goes on with the field above it
    delimited: Callable[[_Lines], _Lines]  # to contents as ISO 2709 has them


def _from_mnemonic(lines: _Lines) -> _Lines:
    return [(tag, content.replace(b"$", b"\x1f")) for tag, content in lines]


def _from_aleph(lines: _Lines) -> _Lines:
    """Convert Aleph's lines. A caret is a blank, and $$9^ or $$9^^ continues a long field."""
    fields: _Lines = []
    for tag, line in lines:
        indicators, text = line[:2], re.sub(rb"\$\$(?!\$)", b"\x1f", line[5:])
        if tag.startswith(b"00") or not (tag.isdigit() or b"\x1f" in text):
            fields.append((tag, text.replace(b"^", b" ")))
        elif fields and fields[-1][0] == tag and text.startswith(b"\x1f9^"):
            rest = b" " + text[6:] if text.startswith(b"\x1f9^^\x1f") else text[3:]
            fields[-1] = tag, fields[-1][1] + rest
        else:
            fields.append((tag, indicators + text))
    return fields


def _from_dump(lines: _Lines) -> _Lines:
    """Convert a line dump. The record's most frequent mark starts subfields; any other is text."""
    starts = [found for _, content in lines if (found := _DUMPED_FIELD.match(content))]
    marks = [found["mark"] for found in starts] or [b"|"]
    mark = max(dict.fromkeys(marks), key=marks.count)
    texts = [found["text"] for found in starts if found["mark"] == mark]
    # A dump that puts spaces around its marks leaves "$12.00" and "a_b" alone.
    is_spaced = bool(texts) and all(text[len(mark) + 1 :][:1] in b" " for text in texts)
    pattern = rb"(?:^| )%b([a-zA-Z0-9])(?: |$)" if is_spaced else rb"%b([a-zA-Z0-9])"
    if mark == b"_":  # as MARC::Record prints it, each subfield on a line of its own
        pattern = rb"(?:^| )%b([a-z0-9])"
    elif not is_spaced:  # a subfield is not empty, so the second mark in $c$12.00 is text
        pattern = rb"%b" + (_NO_PRICE if mark == b"$" else b"") + rb"([a-zA-Z0-9](?:\$(?=\d))?)"
    subfield = re.compile(pattern % re.escape(mark))
    return [(tag, _dumped_field(tag, content, mark, subfield)) for tag, content in lines]


def _dumped_field(tag: bytes, content: bytes, mark: bytes, subfield: re.Pattern[bytes]) -> bytes:
    if tag in _LEADER_TAGS or tag.startswith(b"00"):
        # Only the fields with fixed positions have signs for blanks, and may begin with a blank.
        if tag in (b"001", b"003", b"005", b"009"):
            return content.strip()
        return re.sub(
            rb"[#^\\]", b" ", content.lstrip() if content.strip()[:1].isalnum() else content
        )
    found = _DUMPED_FIELD.match(content)
    if found and found["mark"] == mark:
        indicators, text = found["indicators"], found["text"]
    else:  # catalogues leave out the mark of a first $a
        bare = _INDICATORS_THEN_TEXT.match(content)
        assert bare  # it matches any line
        indicators, text = bare[1] or b"", mark + b"a " + bare[2]
    first, *parts = subfield.split(text)
    subfields = zip(parts[::2], parts[1::2], strict=True)
    return (
        re.sub(rb"[\W_]", b" ", indicators).ljust(2)
        + first
        + b"".join(b"\x1f" + code + value.strip() for code, value in subfields)
    )


_MNEMONIC = _Layout(
    "=245  10$a…",
    re.compile(_START + rb"[ \t]*=(?P<tag>\w{3})(?:  |[ \t]|(?=\r?$))"),
    re.compile(rb"\s*=\w"),
    _from_mnemonic,
)
_ALEPH = _Layout(
    "000000801 24510 L $$a…",
    re.compile(_START + rb"(?P<number>\d{4,12}) (?P<tag>\w[\w ]{2})(?=[ -~]{2} \w(?: |\r?$))"),
    re.compile(rb".{0,9}\d{9}"),
    _from_aleph,
)
_DUMP = _Layout(
    "245 10 $a …",
    re.compile(
        _START + rb"(?P<tag>LEADER|LDR|FMT|SYS|\d{3}|[A-Z][A-Z\d]{2}(?= [\w ]{2} ?(?:%b))"
        rb"|(?=[\d ]{5}[a-z][a-z ]{2}.{2}[2 ]{2}.{8}45))"
        rb"(?:(?<=\w)(?:[ \t]|(?=\r?$|[\d#_][\d #_] ?(?:%b)[a-z\d]))|(?<!\w))" % (_MARKS, _MARKS)
    ),
    re.compile(rb"\d{3}\S{0,2} ?(?:%b)[a-z]" % _MARKS),
    _from_dump,
)


def _layout_of(lines: list[bytes]) -> _Layout:
    """Return the layout that most of the first lines fit.

    Mnemonic text goes first, as it may look like a dump where its lines are wrapped.
    """
    sample = lines[:_SAMPLE_LINES]
    if any(_FIRST_MNEMONIC.match(line) for line in sample):
        return _MNEMONIC
    layouts = (_MNEMONIC, _ALEPH, _DUMP)
    return max(layouts, key=lambda layout: sum(bool(layout.field.match(it)) for it in sample))


def _with_usual_spacing(line: bytes) -> bytes:
    """Undo what copying from a web page leaves: no-break spaces, and indicators in columns."""
    if _NO_BREAK_AFTER_TAG.match(line):
        line = line.replace(_NO_BREAK_SPACE, b" ")
    if found := _INDICATORS_APART.match(line):
        indicators = (found[2] or found[4] or b" ") + (found[3] or found[5] or b" ")
        return b"%b %b %b" % (found[1], indicators, line[found.end() :])
    return line


def _with_space_after_tags(lines: list[bytes]) -> list[bytes]:
    """Separate tags from indicators. Beside `24510 $a`, the 0 in `650 0 $a` is the second one."""
    if not any(_TAG_BEFORE_INDICATORS.match(line) and line[3:4] != b" " for line in lines):
        return lines
    return [_TAG_BEFORE_INDICATORS.sub(rb"\g<0> ", line) for line in lines]


# Splitting a file into records


class _RecordLines:
    """The lines of one record, as far as they have been read."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.data = bytearray()
        self.tags: set[bytes] = set()
        self.system_number: bytes | None = None

    def ends_before(self, field: re.Match[bytes] | None, after_gap: bool) -> bool:
        """Whether a new record starts here: at a leader, or after an empty line that is a gap.

        Empty lines between a record's fields are only spacing.
        """
        if field is None:
            return after_gap
        tag, has_leader = field["tag"], not self.tags.isdisjoint(_LEADER_TAGS)
        if not self.tags:  # NUL bytes are no heading: they may stand where the leader was
            return after_gap or tag in _LEADER_TAGS or 0 not in self.data
        if self.system_number:
            return field["number"] != self.system_number or (tag == b"FMT" and tag in self.tags)
        if tag in _LEADER_TAGS:
            return has_leader or after_gap
        repeats_id = tag == b"001" and tag in self.tags
        return (after_gap and repeats_id) if has_leader else (after_gap or repeats_id)

    def add(self, line: bytes, field: re.Match[bytes] | None) -> None:
        if field:
            self.tags.add(field["tag"])
            self.system_number = field["number"] if field.re is _ALEPH.field else None
        if len(self.data) <= limits.RECORD_BYTES:
            self.data += line

    def piece(self, context: Context) -> Piece:
        if len(self.data) <= limits.RECORD_BYTES:
            return Record(bytes(self.data), context, self.place)
        return limits.too_large(self.place, bytes(self.data))


def _records(stream: BinaryIO, origin: str, context: Context) -> Iterator[Piece]:
    lines = _lines(stream)
    first_lines = list(islice(lines, 10 * _SAMPLE_LINES))
    layout = _layout_of([_with_usual_spacing(line) for line in first_lines if line.strip()])
    current: _RecordLines | None = None
    number = offset = 0
    after_gap = False
    for line_number, written in enumerate(chain(first_lines, lines), 1):
        line = _with_usual_spacing(written)
        bare = line.removeprefix(BOM_UTF8).strip(b" \t\r\n\x1a")
        is_gap = not bare or bool(_RULE.fullmatch(bare))
        if not is_gap:
            field = layout.field.match(line)
            if current is None or current.ends_before(field, after_gap):
                if current:
                    yield current.piece(context)
                number += 1
                current = _RecordLines(Place(origin, number, offset, line_number))
            current.add(line, field)
        after_gap = is_gap
        offset += len(written)
    if current:
        yield current.piece(context)


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    while up_to_line_feed := stream.readline(limits.RECORD_BYTES + 1):
        yield from up_to_line_feed.splitlines(keepends=True)


# Parsing a record


def _tags_and_contents(lines: list[bytes], layout: _Layout, repairs: set[str]) -> _Lines:
    fields: list[tuple[bytes, list[bytes]]] = []
    for line in lines:
        if field := layout.field.match(line):
            fields.append((field["tag"], [line[field.end() :].rstrip()]))
        elif fields and not layout.damaged_field.match(line):
            if not (layout is _DUMP and line.lstrip().startswith(b"_")):
                repairs.add("wrapped line joined to its field")
            fields[-1][1].append(line.strip())
        else:
            found = line[:40].decode(errors="replace")
            raise BadRecord(
                "a line is not a MARC field", f'"{found}" is not like "{layout.example}"'
            )
    return [(tag, b" ".join(parts)) for tag, parts in fields]


def _marks_deletion_in_aleph(field: Field) -> bool:
    mark = {"DEL": "Y", "STA": "DELETED"}.get(field.tag)
    return isinstance(field, DataField) and ("a", mark) in field.subfields


def _mnemonic_field(tag: str, text: str, repairs: set[str]) -> Field:
    if tag.startswith("00") and text[2:3] != "\x1f":
        return ControlField(tag, _expand_mnemonics(text.replace("\\", " ").replace("\x1f", "$")))
    head, delimiter, rest = text.partition("\x1f")
    expanded = _expand_mnemonics(head.replace("\\", " ") + delimiter + rest)
    return delimited_field(tag, expanded, repairs)


def _expand_mnemonics(text: str) -> str:
    """Replace names such as {dollar}. As in MARC-8, a diacritic is written before its letter."""
    if "{" not in text:
        return text
    return _MNEMONIC_NAME.sub(_mnemonic_character, _DIACRITICS_THEN_LETTER.sub(r"\2\1", text))


def _mnemonic_character(name: re.Match[str]) -> str:
    return _CHARACTERS.get(name[1]) or _DIACRITICS.get(name[1], name[0])
