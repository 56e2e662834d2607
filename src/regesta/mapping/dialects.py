"""Dialects: the mapping languages of other tools, and the export formats that come with them.

Both are found by name in a registry, so a plugin adds one with an entry point, and the core imports
none of them. The native dialect is not listed: it reads every file that no other dialect takes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.mapping.native.rules import Layer
from regesta.mapping.protocol import Mapping, MappingSpec
from regesta.model.output_model import OutputModel
from regesta.model.sink import Writer
from regesta.registry import Registry

# These are imported in turn until one takes the file, so the quickest to import comes first.
BUILT_IN_DIALECTS = {
    "dih": "regesta.compat.dih.dialect:DIALECT",
    "dswarm": "regesta.compat.dswarm.dialect:DIALECT",
}
_BUILT_IN_EXPORTS = {
    "application/xml": "regesta.compat.dswarm.exports:XML",
    "application/solr+update+xml": "regesta.compat.dswarm.exports:SOLR_XML",
    "application/json": "regesta.compat.dswarm.exports:JSON",
    "application/jsc+json": "regesta.compat.dswarm.exports:SCHEMA_JSON",
    "application/jsc+ldj": "regesta.compat.dswarm.exports:SCHEMA_JSON_LINES",
    "application/gdm+simple+short+json": "regesta.compat.dswarm.exports:GDM_SIMPLE_SHORT",
    "application/gdm+simple+json": "regesta.compat.dswarm.exports:GDM_SIMPLE",
    "application/gdm+compact+json": "regesta.compat.dswarm.exports:GDM_COMPACT",
    "application/gdm+json": "regesta.compat.dswarm.exports:GDM",
}


class Dialect(ABC):
    """The mapping language of another tool. All of a mapping's files in it are loaded together."""

    description: str  # one of its files, as a message names it: "a data-config.xml"
    suffixes: tuple[str, ...]  # how the names of its files end, in lower case
    has_selector = False  # whether native rules read its fields as NAME("field"): see `BaseMapping`

    @abstractmethod
    def load(self, files: Sequence[Path], spec: MappingSpec) -> Mapping:
        """Load files that are the whole mapping."""

    @abstractmethod
    def load_layer(self, files: Sequence[Path], spec: MappingSpec) -> Layer:
        """Load files as the lowest layer, below native ones. Raise `ConfigError` if it cannot.

        The layer may hold a translation into native rules, or a `base` that does the work itself.
        """

    def read_options(self, file: Path, spec: MappingSpec) -> ReadOptions:
        """Return what a file says about its input, without compiling it."""
        return ReadOptions()


class Export(Struct, frozen=True):
    """An output format that is named by a media type, and that needs the mapping's output model."""

    open: Callable[[Path | None, OutputModel], Writer]  # no path means standard output
    warnings: Callable[[OutputModel], set[str]] = lambda model: set()  # of fields that it omits


DIALECTS: Registry[Dialect] = Registry("mapping dialect", "regesta.dialects", BUILT_IN_DIALECTS)
EXPORTS: Registry[Export] = Registry("export type", "regesta.exports", _BUILT_IN_EXPORTS)


def dialect_of(path: Path) -> str | None:
    """Return the name of the dialect that reads a file, or None if the file is native."""
    file_name = path.name.lower()
    if file_name.endswith(".toml"):
        return None
    found = (name for name in _dialect_names() if file_name.endswith(DIALECTS[name].suffixes))
    return next(found, None)


def find_export(media_type: str) -> Export:
    name = media_type.lower()
    if name not in _BUILT_IN_EXPORTS and name not in EXPORTS.plugins():
        raise ConfigError(
            f'regesta does not write the export type "{media_type}". '
            f"Choose from: {', '.join([*_BUILT_IN_EXPORTS, *EXPORTS.plugins()])}."
        )
    return EXPORTS[name]


def _dialect_names() -> Iterator[str]:
    """Yield the plugins' names last, since looking for plugins is slow."""
    yield from BUILT_IN_DIALECTS
    yield from DIALECTS.plugins()
