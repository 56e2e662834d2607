"""Markup: HTML in titles and descriptions."""

import re
from html.parser import HTMLParser
from unicodedata import normalize

from regesta.mapping.step import step

_BLOCK_LIST = """
    address article blockquote br dd div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header hr
    li ol p pre section table title tr ul
"""
_BLOCKS = frozenset(_BLOCK_LIST.split())
_CELLS = frozenset({"td", "th"})
_HIDDEN = frozenset({"script", "style"})
_INLINE = frozenset({"a", "b", "em", "font", "i", "img", "link", "meta", "span", "strong", "wbr"})
_KNOWN = _BLOCKS | _CELLS | _HIDDEN | _INLINE
_END_TAG = re.compile(r"</([^\s<>]+)")
_MARKUP = re.compile(r"<[A-Za-z/!?]|&#?\w{1,32};")
_NO_TAG = re.compile(r"<(?![^<>]*>|!--)")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)")


class _TextExtractor(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.closed = set(_END_TAG.findall(html.lower()))
        self.pieces: list[str] = []
        self.hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _KNOWN or tag in self.closed:
            self.handle_endtag(tag)
            self.hidden = tag in _HIDDEN
        else:  # cataloguers write "Halle <Saale>"
            self.handle_data(self.get_starttag_text() or "")

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self.hidden = False
        tag = tag.rpartition(":")[2]
        self.pieces.append("\n" if tag in _BLOCKS else " " if tag in _CELLS else "")

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.pieces.append(data.replace("\n", " "))


@step
def html_to_text(value: str) -> str:
    r"""Remove HTML tags and resolve entities. Paragraphs and line breaks become line ends.

    Angle brackets that are not HTML stay, and so does text without any markup.

    Example: ["<p>Salt &amp; <b>bread</b></p><p>1901"] | html_to_text -> ["Salt & bread\n1901"]
    Example: ["Halle <Saale>, a < b"] | html_to_text -> ["Halle <Saale>, a < b"]
    """
    if "<" not in value and ("&" not in value or ";" not in value):
        return value
    if not _MARKUP.search(value):
        return normalize("NFC", " ".join(value.split()))
    parser = _TextExtractor(value)
    # Left to the parser, "x<y" would lose its end and "?a&copy=1" would gain a ©.
    html = _NO_TAG.sub("&lt;", _BARE_AMPERSAND.sub("&amp;", value)).replace("<![", "&lt;![")
    # It would search the whole rest again for each comment that never ends.
    ended, end, rest = html.rpartition("-->")
    parser.feed(ended + end + rest.replace("<!--", "&lt;!--"))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return normalize("NFC", "\n".join(filter(None, lines)))
