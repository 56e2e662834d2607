"""Change values in a TOML file, and keep its comments, its order and its layout."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from regesta.errors import ConfigError
from regesta.mapping.origin import TOML_TOKEN, key_lines
from regesta.project import toml_text

_MARK = " #\ue000"  # a private-use character, which no real comment starts with
_HIDDEN = re.compile(rf"(.*){_MARK}([0-9a-f]+)$", re.MULTILINE)

_LONGEST_LIST = 80  # characters on one line


def set_value(text: str, path: Sequence[str | int], value: Any) -> str:
    """Return the text with another value at `path`, or with none there if `value` is None."""
    expected = _with_value(tomllib.loads(text), path, value)
    try:
        ended = text if text.endswith("\n") or not text else f"{text}\n"
        document = tomlkit.parse(_fold_comments(ended))
        _update(document, tomllib.loads(text), expected, depth=0)
        changed = _restore_comments(ended, _unfold_comments(tomlkit.dumps(document)), path)
        if _without_empty_tables(tomllib.loads(changed)) == _without_empty_tables(expected):
            return changed
    except (TOMLKitError, ValueError):
        pass
    raise ConfigError("this change does not fit the way the file is laid out. Make it in the text.")


def _with_value(data: Any, path: Sequence[str | int], value: Any) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(key, int):
        items = list(data or ())
        items[key : key + 1] = [_with_value(items[key] if key < len(items) else None, rest, value)]
        return items
    table = dict(data or {})
    table[key] = _with_value(table.get(key), rest, value)
    return {name: each for name, each in table.items() if each is not None}


def _without_empty_tables(value: Any) -> Any:
    """Drop empty tables before comparing, since a dotted table vanishes with its last key."""
    if isinstance(value, dict):
        return {
            key: kept for key, each in value.items() if (kept := _without_empty_tables(each)) != {}
        }
    return value


def _update(table: Any, old: dict[str, Any], new: dict[str, Any], depth: int) -> None:
    for key, value in new.items():
        if key not in old:
            _add(table, key, value, depth)
        elif isinstance(value, dict) and isinstance(old[key], dict):
            _update(table[key], old[key], value, depth + 1)
        elif isinstance(value, list) and isinstance(old[key], list):
            _update_list(table[key], old[key], value, depth + 1)
        elif value != old[key]:
            table[key] = _item(value)
    for key in old.keys() - new.keys():
        del table[key]


def _update_list(items: Any, old: list[Any], new: list[Any], depth: int) -> None:
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    for action, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        if action == "equal":
            continue
        for at, value in enumerate(new[new_start:new_end], start):
            if at >= end:
                is_section = isinstance(items, tomlkit.items.AoT)
                items.insert(at, _section(value) if is_section else _item(value))
            elif isinstance(value, dict) and isinstance(old[at], dict):
                _update(items[at], old[at], value, depth + 1)
            else:
                items[at] = _item(value)
        for at in reversed(range(start + new_end - new_start, end)):
            del items[at]


def _add(table: Any, key: str, value: Any, depth: int) -> None:
    is_section = isinstance(table, tomlkit.items.Table) and not table.is_super_table()
    if depth == 0 and key == "example":
        table[key] = tomlkit.items.AoT([_section(each) for each in value])
    elif depth == 0 and isinstance(value, dict):
        table[key] = _section(value, has_sections=key == "tables")
    elif depth == 1 and isinstance(value, dict) and getattr(table, "name", "") == "tables":
        table[key] = _section(value)
    elif is_section:
        _append(table, key, value)
    else:
        table[key] = _item(value)


def _section(content: dict[str, Any], has_sections: bool = False) -> tomlkit.items.Table:
    table = tomlkit.table(is_super_table=has_sections)
    for key, value in content.items():
        if has_sections:
            table[key] = _section(value)
        else:
            _append(table, key, value)
    return table


def _append(table: tomlkit.items.Table, key: str, value: Any) -> None:
    for keys, leaf in _dotted_keys([key], value):
        table.append(tomlkit.key(keys) if keys[1:] else key, _item(leaf))


def _dotted_keys(keys: list[str], value: Any) -> Iterator[tuple[list[str], Any]]:
    """Yield each value in a table with its dotted key, to be written on a line of its own."""
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _dotted_keys([*keys, key], each)
    else:
        yield keys, value


def _item(value: Any) -> Any:
    text = _as_toml(value)
    if isinstance(value, list) and len(value) > 1 and len(text) > _LONGEST_LIST:
        text = "[\n" + "".join(f"    {_as_toml(each)},\n" for each in value) + "]"
    return tomlkit.value(text)


def _as_toml(value: Any) -> str:
    """Write a value, with text in single quotes where possible: they keep backslashes as typed."""
    if isinstance(value, dict):
        pairs = (f"{toml_text.key(key)} = {_as_toml(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    if not isinstance(value, str):
        return toml_text.value(value)
    fits_three = "'''" not in value and value.replace("\n", "").replace("\t", "").isprintable()
    if fits_three and ("\n" in value or "'" in value):
        return f"'''\n{value}'''" if "\n" in value else f"'''{value}'''"
    return toml_text.chain(value)


def _fold_comments(text: str) -> str:
    """Encode the comments above each heading into the heading's line, while tomlkit works.

    To tomlkit, such a comment is the end of the table before it. New keys would come below the
    comment, and it would be deleted with that table.
    """
    lines, comments = text.split("\n"), _comments(text)
    for at in sorted({line - 1 for line in key_lines(text).values()}, reverse=True):
        if lines[at].lstrip().startswith("[") and (start := _start_above(at, lines, comments)):
            above = "".join(f"{line}\n" for line in lines[start:at])
            lines[start : at + 1] = [f"{lines[at]}{_MARK}{above.encode().hex()}"]
    return "\n".join(lines)


def _unfold_comments(text: str) -> str:
    return _HIDDEN.sub(lambda found: bytes.fromhex(found[2]).decode() + found[1], text)


def _start_above(heading: int, lines: list[str], comments: dict[int, str]) -> int | None:
    """Find the first line of a heading's comments.

    Comments that follow a key directly, and have a blank line after them, belong to that key.
    """
    start = heading
    while start and lines[start - 1].strip() == comments.get(start - 1, ""):
        start -= 1
    if not start:  # they head the whole file
        return None
    first = next((at for at in range(start, heading) if at not in comments), start)
    return next((at for at in range(first, heading) if at in comments), None)


def _restore_comments(old: str, new: str, path: Sequence[str | int]) -> str:
    """Put the comments that a change lost above the key at `path`.

    If that key is gone, the comments at the ends of its lines go with it.
    """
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
    """Return the comments by the index of their line."""
    found, at = {}, 0
    for token in TOML_TOKEN.findall(text):
        if token[0] == "#":
            found[at] = token.rstrip()
        at += token.count("\n")
    return found
