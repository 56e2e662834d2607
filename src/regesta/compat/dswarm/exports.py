"""d:swarm's exports, by their media types."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from regesta.compat.dswarm import json_export as json
from regesta.compat.dswarm.xml_export import DswarmXmlWriter, SolrAddWriter
from regesta.errors import ConfigError
from regesta.model.output_model import OutputModel
from regesta.model.sink import Writer

_WRITERS: dict[str, Callable[[Path | None, OutputModel], Writer]] = {
    "application/xml": DswarmXmlWriter,
    "application/solr+update+xml": SolrAddWriter,
    "application/json": partial(json.ArrayWriter, json.plain),
    "application/jsc+json": partial(json.ArrayWriter, json.by_schema),
    "application/jsc+ldj": partial(json.LinesWriter, json.by_schema),
    "application/gdm+simple+short+json": partial(json.ArrayWriter, json.simple_short),
    "application/gdm+simple+json": partial(json.ArrayWriter, json.simple),
    "application/gdm+compact+json": partial(json.ArrayWriter, json.compact),
    "application/gdm+json": partial(json.ArrayWriter, json.statements),
}


def extension_of(media_type: str) -> str:
    return _known(media_type).replace("/", "+").rpartition("+")[2]


def open_export(path: Path | None, media_type: str, model: OutputModel) -> Writer:
    return _WRITERS[_known(media_type)](path, model)


def omissions(media_type: str, model: OutputModel) -> set[str]:
    """A warning for each field that the export leaves out, as d:swarm's did."""
    nested = model.nested if _WRITERS[_known(media_type)] is SolrAddWriter else ()
    return {f'Solr update XML leaves out the nested field "{name}"' for name in nested}


def _known(media_type: str) -> str:
    if media_type.lower() not in _WRITERS:
        raise ConfigError(
            f'regesta does not write the export type "{media_type}". '
            f"Choose from: {', '.join(_WRITERS)}."
        )
    return media_type.lower()
