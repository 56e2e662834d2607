"""A sliding window on an XML file's bytes, which finds tags and the ends of elements."""

import re
from collections.abc import Callable
from enum import Enum, auto

from regesta.formats import limits
from regesta.formats.xml.tags import TAG, Tag

CHUNK_BYTES = 256 * 2**10
LOOKAHEAD_BYTES = 16 * 2**10  # enough to see what an element begins with
KEPT_BYTES = 2**20  # kept behind the position, in case it turns out to be a damaged record

_DOCTYPE = re.compile(
    rb"<!DOCTYPE(?:[^\[>\"']++|\"[^\"]*+\"|'[^']*+')*+"
    rb"(?:\[(?:[^\]\"'<]++|<!--.*?-->|<|\"[^\"]*+\"|'[^']*+')*+\]\s*+)?>",
    re.I | re.S,
)
_SECTION = re.compile(rb"<!--|<!\[CDATA\[|<\?")
_TERMINATORS = {b"<!--": b"-->", b"<![CDATA[": b"]]>", b"<?": b"?>"}
_DECLARATION = re.compile(rb"<\?xml\s")
_REST_OF_END_TAG = re.compile(rb"\s*+>")
_AFTER_NAME = frozenset(b" \t\r\n/>")
_OPEN, _SLASH, _CLOSE = b"</>"


class TokenKind(Enum):
    """The kinds of token that are not tags."""

    TEXT = auto()
    COMMENT = auto()  # or a processing instruction
    DECLARATION = auto()
    DOCTYPE = auto()
    BROKEN = auto()  # a "<" that begins nothing
    END = auto()


class EndTag(Enum):
    """The result of a search for an element's end tag."""

    CLOSED = auto()
    INTERRUPTED = auto()  # by the start of the next record
    MISSING = auto()  # the file ends first
    TOO_FAR = auto()


class XmlWindow:
    """The buffered part of a file, of which `data[position:]` is unread.

    Any call may drop what lies before the position, and so shift all indexes into `data`.
    """

    def __init__(self, read: Callable[[int], bytes] | None, data: bytes = b"") -> None:
        self._read = read  # None once the file's end is in `data`
        self.data = data
        self.position = 0
        self.offset = 0  # of data[0] in the file
        self.keep_from = 0  # an offset in the file
        self._next_terminator: dict[bytes, tuple[int, int]] = {}  # searched from, found at
        self._next_section: dict[bytes, int] = {}

    def grow(self) -> bool:
        """Read more, and return False at the end of the file or at the size limit.

        Each read doubles the unread part, which keeps repeated scans linear.
        """
        unread = len(self.data) - self.position
        if self._read is None or unread > limits.RECORD_BYTES:
            return False
        chunk = self._read(max(CHUNK_BYTES, unread))
        if not chunk:
            self._read = None
            return False
        wanted = max(self.keep_from - self.offset, self.position - KEPT_BYTES, 0)
        dropped = min(self.position, wanted)
        self.data = b"".join((memoryview(self.data)[dropped:], chunk))
        self.position -= dropped
        self.offset += dropped
        self._next_terminator.clear()
        self._next_section.clear()
        return True

    def next_tag(self) -> Tag | None:
        """Return the next token if it is a tag, and move the position to its "<"."""
        while len(self.data) - self.position < LOOKAHEAD_BYTES and self.grow():
            pass
        found = TAG.match(self.data, self.position)
        while not found and self._may_be_half_a_tag() and self.grow():
            found = TAG.match(self.data, self.position)
        if found:
            self.position = found.start("whole")
        return found

    def _may_be_half_a_tag(self) -> bool:
        start = self.data.find(b"<", self.position)
        return start < 0 or self.data.find(b"<", start + 1) < 0

    def next_token(self, within: bytes = b"") -> tuple[TokenKind, bytes]:
        """Consume the next token, which is not a tag. `within` names the record that is open."""
        while not (found := self._measure_token(within)):
            if not self.grow():
                found = TokenKind.BROKEN, self.position + 1
                break
        start, self.position = self.position, found[1]
        return found[0], self.data[start : self.position]

    def _measure_token(self, within: bytes) -> tuple[TokenKind, int] | None:
        data, start = self.data, self.position
        if start >= len(data):
            return TokenKind.END, start
        if data[start] != _OPEN:
            end = data.find(b"<", start)
            return TokenKind.TEXT, len(data) if end < 0 else end
        if section := _SECTION.match(data, start):
            if (end := self._section_end(section, within)) < 0:
                return None
            if end == section.end():
                return TokenKind.BROKEN, start + 1
            if _DECLARATION.match(data, start):
                return TokenKind.DECLARATION, end
            return TokenKind.TEXT if section[0] == b"<![CDATA[" else TokenKind.COMMENT, end
        if data[start : start + 9].upper() == b"<!DOCTYPE":
            doctype = _DOCTYPE.match(data, start)
            return (TokenKind.DOCTYPE, doctype.end()) if doctype else None
        return TokenKind.BROKEN, start + 1

    def _section_end(self, section: re.Match[bytes], within: bytes) -> int:
        """Return the end of a comment, CDATA section or instruction, or -1 if that is unread.

        One that was never closed ends right after its opening.
        """
        data, opening, start = self.data, section[0], section.end()
        terminator = _TERMINATORS[opening]
        since, at = self._next_terminator.get(terminator, (0, -1))
        if not since <= start <= at:  # so that each unclosed one costs no scan
            at = data.find(terminator, start)
            at = len(data) if at < 0 else at
            self._next_terminator[terminator] = start, at
        # The terminator that was found may be that of a later section, in another record.
        if within and _leaves_element(data, start, at, within):
            return start
        if not within and opening != b"<![CDATA[" and data.find(opening, start, at) >= 0:
            return start
        return at + len(terminator) if at < len(data) else -1

    def plain_until(self) -> int:
        """Return the index up to which `data` has no comment or CDATA, within the size limit."""
        for mark in (b"!", b"?"):  # a search for one byte is many times faster than for two
            if self._next_section.get(mark, -1) < self.position:
                at = self.data.find(mark, self.position + 1)
                while at >= 0 and self.data[at - 1] != _OPEN:
                    at = self.data.find(mark, at + 1)
                self._next_section[mark] = len(self.data) if at < 0 else at
        return min(*self._next_section.values(), self.position + limits.RECORD_BYTES)

    def find_end(
        self, name: bytes, skip: int, next_record: re.Pattern[bytes] | None, max_inner_bytes: int
    ) -> tuple[int, EndTag]:
        """Find the end of the element at the position, whose start tag is `skip` bytes long.

        A start tag of the same name may be a child's or, if an end tag is missing, the next
        record's. It is the next record's if `next_record` matches there, or if the element is still
        open `max_inner_bytes` later.
        """
        while not (found := self._scan(name, skip, next_record, max_inner_bytes, False)):
            if not self.grow():
                found = self._scan(name, skip, next_record, max_inner_bytes, True)
                break
        end, result = found or (len(self.data), EndTag.MISSING)
        return end, EndTag.TOO_FAR if end - self.position > limits.RECORD_BYTES else result

    def _scan(
        self,
        name: bytes,
        skip: int,
        next_record: re.Pattern[bytes] | None,
        max_inner_bytes: int,
        last: bool,
    ) -> tuple[int, EndTag] | None:
        # One search for the bare name finds both start and end tags.
        data = self.data
        find = data.find
        at = plain_until = self.position + skip
        size, sure_until = len(name), len(data) - (0 if last else LOOKAHEAD_BYTES)
        depth, first_inner = 1, 0
        while (hit := find(name, at)) >= 0:
            at = hit + size
            if at >= len(data):
                break
            before = data[hit - 1]
            is_end = before == _SLASH and data[hit - 2] == _OPEN
            if not (is_end or before == _OPEN) or data[at] not in _AFTER_NAME:
                continue
            if find(b"!", plain_until, hit) >= 0 or find(b"?", plain_until, hit) >= 0:
                plain_until = self._past_sections(plain_until, hit, name, last)
                if plain_until < 0:
                    return None
                if plain_until > hit:
                    at = plain_until
                    continue
            plain_until = hit
            if first_inner and (hit - first_inner > max_inner_bytes or depth > limits.XML_NESTING):
                return first_inner, EndTag.INTERRUPTED
            if is_end:
                if data[at] == _CLOSE:
                    at += 1
                elif rest := _REST_OF_END_TAG.match(data, at):
                    at = rest.end()
                else:
                    continue
                depth -= 1
                if not depth:
                    return at, EndTag.CLOSED
            elif hit > sure_until:
                return None
            elif not max_inner_bytes or (next_record and next_record.match(data, hit - 1)):
                return hit - 1, EndTag.INTERRUPTED
            elif not ((inner := TAG.match(data, hit - 1)) and inner["is_empty"]):
                depth += 1
                if not next_record:
                    first_inner = first_inner or hit - 1
        return (first_inner, EndTag.INTERRUPTED) if last and first_inner else None

    def _past_sections(self, at: int, until: int, name: bytes, last: bool) -> int:
        """Return `until`, or the end of the comment or CDATA around it, or -1 if that is unread."""
        data = self.data
        if data.find(b"<!", at, until) >= 0 or data.find(b"<?", at, until) >= 0:
            while section := _SECTION.search(data, at, until):
                end = self._section_end(section, name)
                if end < 0 and not last:
                    return -1
                at = max(end, section.end())
        return max(at, until)

    def skip_to(self, pattern: re.Pattern[bytes]) -> bool:
        """Move to the next match, or else to the end of the file."""
        while not (found := pattern.search(self.data, self.position)):
            self.position = max(self.position, len(self.data) - LOOKAHEAD_BYTES)
            if not self.grow():
                self.position = len(self.data)
                return False
        self.position = found.start()
        return True


def _leaves_element(data: bytes, start: int, end: int, name: bytes) -> bool:
    """Whether `data[start:end]` closes a child, and then an element `name` that began earlier."""
    first = re.compile(rb"<(/?)%b[\s>]" % re.escape(name)).search(data, start, end)
    if not first or not first[1]:
        return False
    before = TAG.match(data, max(start, data.rfind(b"<", start, first.start())))
    return bool(
        before and (before["is_end"] or before["is_empty"]) and before.end() <= first.start()
    )
