"""The registry of kinds of sink. A sink's table names its kind by a key, such as `solr`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from regesta.errors import ConfigError, suggest
from regesta.model.schema import Schema
from regesta.model.sink import Sink
from regesta.registry import Registry

_BUILT_IN = {
    "index": "regesta.indexes.embedded.sink:EmbeddedIndex",
    "solr": "regesta.indexes.solr.sink:SolrSink",
    "opensearch": "regesta.indexes.opensearch.sink:OpenSearchSink",
    "file": "regesta.sinks.files:SnapshotFile",
    "changes": "regesta.sinks.files:ChangeFiles",
}

SINKS: Registry[Callable[[Mapping[str, Any], Path, Schema], Sink]] = Registry(
    "kind of sink", "regesta.sinks", _BUILT_IN
)


def open_sink(settings: Mapping[str, Any], folder: Path, schema: Schema) -> Sink:
    """Build the sink that a table of the project file describes.

    Relative paths start at `folder`.
    """
    kinds = [key for key in settings if key in _BUILT_IN] or [
        name for name in SINKS.names() if name in settings
    ]
    if len(kinds) > 1:
        raise ConfigError(f'"{kinds[0]}" and "{kinds[1]}" each need a sink of their own.')
    if not kinds:
        hints = (suggest(key, SINKS.names()) for key in settings)
        raise ConfigError(
            f"say where the documents go, with one of: {', '.join(SINKS.names())}."
            + next((hint for hint in hints if hint.endswith("?")), "")
        )
    if settings[kinds[0]] == "":
        raise ConfigError(f'"{kinds[0]}" is empty.')
    return SINKS[kinds[0]](settings, folder, schema)
