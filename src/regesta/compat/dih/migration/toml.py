"""TOML as a person would write it: chains and queries in quotes that need no escapes."""

from typing import Any

import tomlkit


def as_toml(content: dict[str, Any]) -> str:
    return tomlkit.dumps(_styled(content))


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        plain_first = sorted(value.items(), key=lambda item: isinstance(item[1], dict))
        return {key: _styled(item) for key, item in plain_first}
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_styled, value))
        return array.multiline(len(str(value)) > 80)
    if not isinstance(value, str) or not value.isprintable() or not {'"', "\\"} & set(value):
        return value
    if "'''" in value or value.endswith("'"):
        return value
    return tomlkit.string(value, literal=True, multiline="'" in value)
