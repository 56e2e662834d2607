"""A hook for MkDocs, whose Markdown differs in two points from that of a forge (CommonMark)."""

import re
from textwrap import indent

_TABLE_ROW = re.compile(r"^ *\|.*", re.M)
_CODE_SPAN = re.compile(r"(`+).+?\1")
_FENCE_OR_LIST_ITEM = re.compile(
    r"^```(?s:.*?)^```|^(?P<first>(?P<marker>- |\d+\. ).*\n)(?P<rest>(?:  .*\n|\n)*)", re.M
)


def on_page_markdown(markdown: str, **context: object) -> str:
    """Rewrite a page that was written for a forge, so that it looks the same on the site."""
    return _TABLE_ROW.sub(_unescape_bars, _FENCE_OR_LIST_ITEM.sub(_indent_item, markdown))


def _unescape_bars(row: re.Match[str]) -> str:
    """In a table's code, a forge needs a backslash before a bar, and MkDocs would show it."""
    return _CODE_SPAN.sub(lambda code: code[0].replace(r"\|", "|"), row[0])


def _indent_item(match: re.Match[str]) -> str:
    """MkDocs ends a list at a paragraph or block that is indented by less than four spaces."""
    if not match["marker"]:
        return match[0]
    return match["first"] + indent(match["rest"], " " * (4 - len(match["marker"])))
