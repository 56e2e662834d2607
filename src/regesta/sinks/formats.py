"""The formats that documents can be written in."""

from collections.abc import Callable
from pathlib import Path

from regesta.errors import ConfigError
from regesta.model.writer import Writer
from regesta.registry import Registry

FILE_WRITERS: Registry[Callable[[Path | None], Writer]] = Registry(
    "output format",
    "regesta.writers",
    {
        "jsonl": "regesta.sinks.json_file:JsonLinesWriter",
        "json": "regesta.sinks.json_file:JsonArrayWriter",
        "solr-xml": "regesta.sinks.solr_xml_file:SolrXmlWriter",
        "csv": "regesta.sinks.csv_file:CsvWriter",
        "tsv": "regesta.sinks.csv_file:TsvWriter",
    },
)

_BY_EXTENSION = {".json": "json", ".xml": "solr-xml", ".csv": "csv", ".tsv": "tsv"}
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".mrc", ".parquet", ".zip", ".tar", ".bz2", ".xz")


def format_of(path: Path | None) -> str:
    """The format that a file's name promises, else JSON lines."""
    name = path.name.lower().removesuffix(".gz") if path else ""
    if (suffix := Path(name).suffix) in _NOT_WRITTEN:
        raise ConfigError(f"cannot write {suffix} files. Name a .jsonl, .json, .xml or .csv file.")
    return _BY_EXTENSION.get(suffix, "jsonl")


def open_file_writer(path: Path | None, format: str | None = None) -> Writer:
    """A writer to `path`, or to standard output if there is none."""
    return FILE_WRITERS[format or format_of(path)](path)
