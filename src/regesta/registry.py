"""The registry of named parts, such as formats and sinks, each imported when it is first used."""

from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from regesta.errors import ConfigError, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Part = TypeVar("Part")


class Registry(Generic[Part]):
    """Parts by name: built-in ones, given as "module:attribute", and plugins in the entry point
    `group`.
    """

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str]) -> None:
        self._noun = noun
        self._group = group
        self._built_in = built_in
        self._loaded: dict[str, Part] = {}

    def __getitem__(self, name: str) -> Part:
        if name not in self._loaded:
            target = self._built_in.get(name)
            self._loaded[name] = cast(Part, resolve_name(target) if target else self._plugin(name))
        return self._loaded[name]

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._entry_points})

    def plugins(self) -> list[str]:
        return sorted(self._entry_points.keys() - self._built_in.keys())

    def release(self, name: str) -> str:
        """Return the name and version of the package that provides a plugin, or else ""."""
        point = None if name in self._built_in else self._entry_points.get(name)
        package = point and point.dist
        return f"{package.name} {package.version}" if package else ""

    def _plugin(self, name: str) -> object:
        if name not in self._entry_points:
            raise ConfigError(f'no {self._noun} "{name}".{suggest(name, self.names())}')
        try:
            return self._entry_points[name].load()
        except Exception as error:
            raise ConfigError(
                f'the {self._noun} "{name}" of {self.release(name)} cannot be loaded'
                f" ({type(error).__name__}: {error}). Update or remove that package."
            ) from error

    @cached_property
    def _entry_points(self) -> dict[str, "EntryPoint"]:
        from importlib.metadata import entry_points  # slow to import, and seldom needed

        return {point.name: point for point in entry_points(group=self._group)}
