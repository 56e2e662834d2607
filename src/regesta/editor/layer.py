"""The own layer while an edit changes it, and the base class of edits."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from regesta.editor.draft import Draft
from regesta.editor.rules import SKIP, RuleData, RulePart, data_of, parts_of
from regesta.editor.tables import TableRow, looked_up
from regesta.editor.toml_writer import set_value
from regesta.editor.workspace import Workspace
from regesta.errors import ConfigError
from regesta.mapping.native.rules import Layer, RuleText
from regesta.mapping.native.syntax import quoted

_LISTS = ("from", "when", "unless")


class EditableLayer:
    """A draft that is read and written rule by rule. Changing an inherited rule overrides it."""

    def __init__(self, workspace: Workspace, draft: Draft, layers: list[Layer]) -> None:
        self.workspace, self.layers = workspace, layers
        self.text = draft.text
        self.rows: list[TableRow] = list(draft.rows)
        self.parts = parts_of(layers)

    @property
    def draft(self) -> Draft:
        return Draft(self.text, tuple(self.rows))

    @property
    def format(self) -> str:
        formats = [layer.base.format if layer.base else layer.format for layer in self.layers]
        return next((each.text for each in reversed(formats) if each), "")

    def get(self, *path: str) -> Any:
        value: Any = tomllib.loads(self.text)
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def put(self, path: Sequence[str | int], value: Any) -> None:
        """Set the value at a TOML path, or remove it if `value` is None."""
        self.text = set_value(self.text, path, value)

    def part(self, field: str, key: str | int) -> RulePart:
        for part in self.parts.get(field, ()):
            if part.key == key:
                return part
        raise ConfigError(f'there is no such rule for "{field}".')

    @contextmanager
    def editing(self, field: str, part: RulePart) -> Iterator[RuleData]:
        """Provide a rule's part in the long form, and write it back afterwards."""
        data = data_of(part.rule, self._with_own_table_paths)
        yield data
        is_skip = field.startswith(SKIP)
        if not (data.get("when") if is_skip else _prune(data)):
            self.remove(field, part)
        elif part.section != "inherited":
            self.write(part.section, field, data)
        else:
            if is_skip:
                self._set_dropped(field, True)
            self.write("skip" if is_skip else "replace", field, data)

    def write(self, section: str, field: str, data: RuleData) -> None:
        name = field.removeprefix(SKIP) if section == "skip" else field
        old = self.get(section, name)
        self.put(
            (section, name),
            _short_list(data["when"], old) if section == "skip" else _short_form(data, old),
        )

    def remove(self, field: str, part: RulePart) -> None:
        if part.section == "inherited":
            self.revert(field)
            self._set_dropped(field, True)
        else:
            name = field.removeprefix(SKIP) if part.section == "skip" else field
            self.put((part.section, name), None)

    def revert(self, field: str) -> None:
        """Remove all that the own layer says about the field."""
        for part in self.parts.get(field, ()):
            if part.section != "inherited":
                self.remove(field, part)
        self._set_dropped(field, False)

    def _with_own_table_paths(self, chain: RuleText) -> str:
        """Return a chain's text, with its table files named from the own layer's folder."""
        text, here = chain.text, self.workspace.file.parent
        for name in looked_up(text) if chain.folder.resolve() != here.resolve() else ():
            if not any(name in layer.tables for layer in self.layers):
                moved = quoted(Path(os.path.relpath(chain.folder / name, here)).as_posix())
                text = text.replace(quoted(name), moved).replace(f"'{name}'", moved)
        return text

    def _set_dropped(self, field: str, is_dropped: bool) -> None:
        old = [name.text for name in self.layers[-1].drop]
        if (field in old) != is_dropped:
            self.put(
                ["drop"], [*old, field] if is_dropped else [it for it in old if it != field] or None
            )


class Edit(Struct, tag=True, tag_field="edit", forbid_unknown_fields=True):
    """One change to a draft. The pages send it as JSON, with its class name under "edit"."""

    def apply(self, own_layer: EditableLayer) -> None:
        raise NotImplementedError


def _prune(source: RuleData | str) -> bool:
    """Remove what has become empty, and return whether anything is left."""
    if isinstance(source, str):
        return bool(source)
    source["from"] = list(filter(_prune, source.get("from", ())))
    source["fields"] = {name: it for name, it in source.get("fields", {}).items() if _prune(it)}
    for key in [key for key, value in source.items() if not value]:
        del source[key]
    return "from" in source or "fields" in source


def _short_form(data: RuleData | str, old: Any) -> Any:
    """Return a rule in its shortest form, unless the file has it in a longer one."""
    if isinstance(data, str):
        return old if isinstance(old, str) and old.strip() == data else data
    if list(data) == ["from"] and not isinstance(old, dict):
        return _short_list(data["from"], old)
    was = old if isinstance(old, dict) else {"from": old}
    short = dict(data)
    for key, value in data.items():
        if key in _LISTS:
            short[key] = _short_list(value, was.get(key))
        elif key == "fields":
            short[key] = {
                name: _short_form(it, was.get(key, {}).get(name)) for name, it in value.items()
            }
        elif isinstance(value, str):
            short[key] = _short_form(value, was.get(key))
    return short


def _short_list(sources: list[RuleData | str], old: Any) -> Any:
    before = old if isinstance(old, list) else [old]
    texts = {each.strip(): each for each in before if isinstance(each, str)}
    items = [texts.get(it, it) if isinstance(it, str) else _list_entry(it) for it in sources]
    is_one = len(items) == 1 and isinstance(items[0], str) and not isinstance(old, list)
    return items[0] if is_one else items


def _list_entry(block: RuleData) -> Any:
    """Return a block as an entry of a list, which cannot itself be a list."""
    short = _short_form(block, None)
    return {"from": short} if isinstance(short, list) else short
