"""Changing values in a TOML file, so that its comments, its order and all else stay as they are."""

import tomllib
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from regesta.editor.comments import unfolded, with_headings_folded, with_lost_comments
from regesta.errors import ConfigError
from regesta.project import toml_text

_LONGEST_LIST = 80  # characters on one line


def rewritten(text: str, path: Sequence[str | int], value: Any) -> str:
    """The text with another value at `path`, or with none there if `value` is None."""
    expected = _with(tomllib.loads(text), path, value)
    try:
        ended = text if text.endswith("\n") or not text else f"{text}\n"
        document = tomlkit.parse(with_headings_folded(ended))
        _update(document, tomllib.loads(text), expected, depth=0)
        changed = with_lost_comments(ended, unfolded(tomlkit.dumps(document)), path)
        if _said(tomllib.loads(changed)) == _said(expected):
            return changed
    except (TOMLKitError, ValueError):
        pass
    raise ConfigError("this change does not fit the way the file is laid out. Make it in the text.")


def _with(data: Any, path: Sequence[str | int], value: Any) -> Any:
    if not path:
        return value
    key, *rest = path
    if isinstance(key, int):
        items = list(data or ())
        items[key : key + 1] = [_with(items[key] if key < len(items) else None, rest, value)]
        return items
    table = dict(data or {})
    table[key] = _with(table.get(key), rest, value)
    return {name: each for name, each in table.items() if each is not None}


def _said(value: Any) -> Any:
    """An empty table says nothing, and a dotted one vanishes with its last key."""
    if isinstance(value, dict):
        return {key: said for key, each in value.items() if (said := _said(each)) != {}}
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
    for keys, leaf in _lines([key], value):
        table.append(tomlkit.key(keys) if keys[1:] else key, _item(leaf))


def _lines(keys: list[str], value: Any) -> Iterator[tuple[list[str], Any]]:
    """A table has a line for each of its values, under a dotted key."""
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _lines([*keys, key], each)
    else:
        yield keys, value


def _item(value: Any) -> Any:
    text = _spelt(value)
    if isinstance(value, list) and len(value) > 1 and len(text) > _LONGEST_LIST:
        text = "[\n" + "".join(f"    {_spelt(each)},\n" for each in value) + "]"
    return tomlkit.value(text)


def _spelt(value: Any) -> str:
    """Text goes in single quotes where it can, as they keep a pattern's backslashes as typed."""
    if isinstance(value, dict):
        pairs = (f"{toml_text.key(key)} = {_spelt(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if not isinstance(value, str):
        return toml_text.value(value)
    fits_three = "'''" not in value and value.replace("\n", "").replace("\t", "").isprintable()
    if fits_three and ("\n" in value or "'" in value):
        return f"'''\n{value}'''" if "\n" in value else f"'''{value}'''"
    return toml_text.chain(value)
