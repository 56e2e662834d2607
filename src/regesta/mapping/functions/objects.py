"""Objects: values with named parts, as `each`, JSON sources and `from_json` give them."""

from itertools import groupby
from typing import Any

from regesta.mapping.step import step
from regesta.mapping.values import as_text


def _part(value: Any, name: str) -> list[Any]:
    part = value.get(name) if isinstance(value, dict) else None
    if type(part) is str:
        return [part] if part else []
    if isinstance(part, list):
        if None not in part and "" not in part:
            return part
        return [item for item in part if item is not None and item != ""]
    return [] if part is None else [part]


def _has(value: Any, name: str, choices: tuple[str, ...]) -> bool:
    if type(value) is dict and name not in value:
        return False
    for item in _part(value, name):
        if not choices or (item if type(item) is str else as_text(item)) in choices:
            return True
    return False


@step(whole=True)
def pluck(values: list[Any], name: str, missing: str | None = None) -> list[Any]:
    """Take one part of each object.

    With `missing`, each object gives exactly one value, so that two lists stay parallel. Such a
    field also needs `repeats = true`.

    Example: [{"name": "Moss"}, {"name": "Reed"}] | pluck("name") -> ["Moss", "Reed"]
    Example: [{"name": "Moss"}, {"role": "ill"}] | pluck("role", missing="-") -> ["-", "ill"]
    """
    parts: list[Any] = []
    for value in values:
        part = _part(value, name)
        parts += part if missing is None else part[:1] or [missing]
    return parts


@step(whole=True)
def where(values: list[Any], name: str, *choices: str) -> list[Any]:
    """Keep the objects whose part is one of these or, if none is given, that have the part.

    Example: [{"role": "aut"}, {"role": "ill"}] | where("role", "aut", "cre") -> [{"role": "aut"}]
    Example: [{"role": "aut"}, {"name": "Moss"}] | where("name") -> [{"name": "Moss"}]
    """
    return [value for value in values if _has(value, name, choices)]


@step(whole=True)
def where_not(values: list[Any], name: str, *choices: str) -> list[Any]:
    """Keep the objects that `where` would drop.

    Example: [{"role": "aut"}, {"role": "ill"}] | where_not("role", "aut") -> [{"role": "ill"}]
    """
    return [value for value in values if not _has(value, name, choices)]


@step(whole=True)
def where_any(values: list[Any], *names: str) -> list[Any]:
    """Keep the objects that have at least one of these parts.

    Example: [{"name": "Moss"}, {"role": "ill"}] | where_any("name", "id") -> [{"name": "Moss"}]
    """
    return [value for value in values if any(_part(value, name) for name in names)]


@step(whole=True)
def unique_by(values: list[Any], name: str) -> list[Any]:
    """Keep the first of the objects that agree in this part, and drop those without it.

    Example: [{"id": 1, "n": 1}, {"id": 1, "n": 2}] | unique_by("id") -> [{"id": 1, "n": 1}]
    """
    seen: dict[str, Any] = {}
    for value in values:
        if part := _part(value, name):
            seen.setdefault(as_text(part[0] if len(part) == 1 else part), value)
    return list(seen.values())


@step(whole=True)
def split_by(values: list[Any], name: str) -> list[Any]:
    """Make one object for each value of this part, and drop the objects without it.

    Example: [{"n": ["a", "b"], "t": 1}] | split_by("n") -> [{"n": "a", "t": 1}, {"n": "b", "t": 1}]
    """
    return [value | {name: item} for value in values for item in _part(value, name)]


@step(whole=True, single=True)
def group(values: list[Any], by: str, take: str | None = None) -> list[dict[str, list[Any]]]:
    """Make one object that lists the objects, or one part of them, under the values of `by`.

    Example: [{"as": "ill", "who": "Moss"}] | group("as", take="who") -> [{"ill": ["Moss"]}]
    Example: [{"n": 1}, {"n": 2}] | group("n") -> [{"1": [{"n": 1}], "2": [{"n": 2}]}]
    """
    groups: dict[str, list[Any]] = {}
    for value in values:
        if members := [value] if take is None else _part(value, take):
            for key in _part(value, by):
                groups.setdefault(as_text(key), []).extend(members)
    return [groups] if groups else []


@step(whole=True)
def join_runs(values: list[Any], name: str, by: str, separator: str = " ") -> list[str]:
    """Join one part of neighbouring objects that agree in another, as the links of a chain do.

    An object without that part ends the run.

    Example: [{"n": 0, "t": "Elbe"}, {"n": 0, "t": "Weir"}] | join_runs("t", "n") -> ["Elbe Weir"]
    Example: [{"n": 0, "t": "a"}, {"n": 1, "t": "b"}] | join_runs("t", by="n") -> ["a", "b"]
    """
    runs = groupby(values, lambda value: _part(value, by) if _part(value, name) else None)
    return [
        separator.join(as_text(item) for value in run for item in _part(value, name))
        for key, run in runs
        if key is not None
    ]
