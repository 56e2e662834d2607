"""The registry of kinds of source. A source's table names its kind by a key, such as `oai`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from regesta.errors import ConfigError
from regesta.model.harvest import Source
from regesta.registry import Registry

_BUILT_IN = {
    "files": "regesta.sources.files:FileSource",
    "oai": "regesta.sources.oai.source:OaiSource",
    "rest": "regesta.sources.rest.source:RestSource",
    "sql": "regesta.sources.sql.source:SqlSource",
}

SOURCES: Registry[Callable[[Mapping[str, Any], Path], Source]] = Registry(
    "kind of source", "regesta.sources", _BUILT_IN
)


def open_source(settings: Mapping[str, Any], folder: Path) -> Source:
    """Build the source that `settings` describe. It is checked, but not yet contacted.

    Relative paths start at `folder`.
    """
    kinds = [key for key in settings if key in _BUILT_IN] or [
        name for name in SOURCES.names() if name in settings
    ]
    if not kinds:
        raise ConfigError(f"a source needs one of the keys {', '.join(SOURCES.names())}")
    if len(kinds) > 1:
        raise ConfigError(f"a source cannot have both {kinds[0]} and {kinds[1]}; make it two")
    return SOURCES[kinds[0]](settings, folder)
