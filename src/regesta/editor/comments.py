"""Keeping a TOML file's comments where they belong while tomlkit changes it.

To tomlkit, the comment above a heading is the end of the table before it. New keys would come
below that comment, and it would go when that table does. So it hides in its heading meanwhile.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from regesta.mapping.native.origin import TOML_TOKEN, key_lines

_MARK = " #\ue000"  # a private character
_HIDDEN = re.compile(rf"(.*){_MARK}([0-9a-f]+)$", re.MULTILINE)


def with_headings_folded(text: str) -> str:
    lines, comments = text.split("\n"), _comments(text)
    for at in sorted({line - 1 for line in key_lines(text).values()}, reverse=True):
        if lines[at].lstrip().startswith("[") and (start := _start_above(at, lines, comments)):
            above = "".join(f"{line}\n" for line in lines[start:at])
            lines[start : at + 1] = [f"{lines[at]}{_MARK}{above.encode().hex()}"]
    return "\n".join(lines)


def unfolded(text: str) -> str:
    return _HIDDEN.sub(lambda found: bytes.fromhex(found[2]).decode() + found[1], text)


def _start_above(heading: int, lines: list[str], comments: dict[int, str]) -> int | None:
    """Comments that follow a key directly, and have a blank line after them, are that key's."""
    start = heading
    while start and lines[start - 1].strip() == comments.get(start - 1, ""):
        start -= 1
    if not start:  # they head the whole file
        return None
    first = next((at for at in range(start, heading) if at not in comments), start)
    return next((at for at in range(first, heading) if at in comments), None)


def with_lost_comments(old: str, new: str, path: Sequence[str | int]) -> str:
    """They go above the key at `path`. If that is gone, so are those at the end of its lines."""
    line, old_lines = key_lines(new).get(tuple(path)), old.split("\n")
    new_lines = new.split("\n")
    same = sum(takewhile(bool, map(str.__eq__, old_lines, new_lines)))
    had = {at: it for at, it in _comments(old).items() if at >= same}
    kept = Counter(it for at, it in _comments(new).items() if at >= same)
    lost = []
    for at, comment in had.items():
        kept[comment] -= 1
        if kept[comment] < 0 and (line or old_lines[at].strip() == comment):
            lost.append(comment)
    place = line - 1 if line else same
    return "\n".join([*new_lines[:place], *lost, *new_lines[place:]])


def _comments(text: str) -> dict[int, str]:
    """By the index of their line."""
    found, at = {}, 0
    for token in TOML_TOKEN.findall(text):
        if token[0] == "#":
            found[at] = token.rstrip()
        at += token.count("\n")
    return found
