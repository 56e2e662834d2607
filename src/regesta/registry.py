"""Parts that are looked up by name and imported only then."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from regesta.errors import ConfigError, suggest

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Built-in parts, given as "module:attribute", plus those of the entry point `group`."""

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str]) -> None:
        self._noun = noun
        self._group = group
        self._built_in = built_in
        self._loaded: dict[str, Part] = {}

    def __getitem__(self, name: str) -> Part:
        if name not in self._loaded:
            target = self._built_in.get(name) or self._plugins().get(name)
            if target is None:
                raise ConfigError(f'no {self._noun} "{name}".{suggest(name, self.names())}')
            self._loaded[name] = cast(Part, resolve_name(target))
        return self._loaded[name]

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._plugins()})

    def _plugins(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow to import, and seldom needed

        return {point.name: point.value for point in entry_points(group=self._group)}
