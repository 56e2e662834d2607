"""Text as Java libraries convert it: Lucene's removal of HTML, and Java's URLEncoder."""

import re
import sys
from html.entities import name2codepoint
from urllib.parse import quote_plus

_INLINE_LIST = """
    a abbr acronym b basefont bdo big cite code dfn em font i img input kbd label q s samp select
    small span strike strong sub sup textarea tt u var
"""
_INLINE = frozenset(_INLINE_LIST.split())
_CODES = name2codepoint | {"nbsp": ord(" "), "apos": ord("'")}
_CODES |= {name.upper(): _CODES[name] for name in ("amp", "lt", "gt", "quot", "copy", "reg")}
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <!\[CDATA\[(?P<text>.*?)(?:\]\]>|\Z)
    | <(?P<hidden>script|style)\b[^<>]*>.*?(?:</\s*(?P=hidden)\s*>|\Z)
    | <[!?][^<>]*>
    | <\s*+/?\s*+(?P<tag>[^\W\d][\w:.-]*+)
      (?:\s*+[^\W\d][\w:.-]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++))?)*+\s*+/?>
    | &(?:\#(?P<decimal>\d{1,7})|\#x(?P<hex>[0-9a-f]{1,6})|(?P<name>\w{2,8}))(?:;|\Z)""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def strip_html(html: str) -> str:
    """Remove HTML tags and resolve entities. Block tags become line ends; white space stays."""
    text = _MARKUP.sub(_replacement, html)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins two halves


def encode_url(text: str) -> str:
    return quote_plus(text, safe="*").replace("~", "%7E")


def _replacement(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "text":
            return found["text"]
        case "hidden":
            return "\n"
        case "tag":
            return "" if found["tag"].lower() in _INLINE else "\n"
        case "name":
            return chr(_CODES[found["name"]]) if found["name"] in _CODES else found[0]
        case "decimal" | "hex" as base:
            code = int(found[base], 10 if base == "decimal" else 16)
            return chr(code) if code <= sys.maxunicode else found[0]
    return ""
