"""A hook for MkDocs, so that tables look the same on the site as on a forge."""

import re

_TABLE_ROW = re.compile(r"^ *\|.*", re.M)
_CODE_SPAN = re.compile(r"(`+).+?\1")


def on_page_markdown(markdown: str, **context: object) -> str:
    """Unescape the bars in a table's code. A forge needs the backslash; MkDocs would show it."""
    return _TABLE_ROW.sub(lambda row: _CODE_SPAN.sub(_unescape_bars, row[0]), markdown)


def _unescape_bars(code: re.Match[str]) -> str:
    return code[0].replace(r"\|", "|")
