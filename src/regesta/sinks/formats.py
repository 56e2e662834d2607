"""The formats that documents can be written in."""

from collections.abc import Callable
from pathlib import Path

from regesta.errors import ConfigError
from regesta.model.sink import Writer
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

_BY_EXTENSION = {".json": "json", ".xml": "solr-xml", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv"}
_NOT_WRITTEN = {
    "MARC": ".mrc .marc .marc21 .mrc8 .iso .iso2709 .mrk .mrk8 .seq .marcxml .mrcx .mrx .mij",
    "this metadata format": ".mab .mab2 .pica .pp .mods .mets .lido .edm .ese .ead .dc .tei .onix",
    "citations": ".ris .bib .bibtex .enw",
    "RDF": ".rdf .rdfxml .owl .ttl .turtle .nt .nq .n3 .trig .jsonld .hdt",
    "workbooks": ".xlsx .xlsm .xlsb .xls .ods .fods .numbers",
    "database files": ".sql .sqlite .sqlite3 .db .duckdb .mdb .accdb .dbf",
    "this data format": ".parquet .arrow .feather .avro .orc .yaml .yml .toml .geojson .kml .bson",
    "documents": ".html .htm .xhtml .pdf .doc .docx .odt .rtf .md",
    "this kind of archive": ".zip .tar .tgz .bz2 .xz .zst .lz4 .7z .rar",
}


def format_of(path: Path | None) -> str:
    """The format that a file's name promises, else JSON lines."""
    name = path.name.lower().removesuffix(".gz") if path else ""
    suffix = Path(name).suffix
    for kind, suffixes in _NOT_WRITTEN.items():
        if suffix in suffixes.split():
            raise ConfigError(
                f"cannot write {suffix} files: regesta does not write {kind}. "
                "Name a .jsonl, .json, .csv, .tsv or .xml (Solr) file, which may end in .gz."
            )
    return _BY_EXTENSION.get(suffix, "jsonl")


def open_file_writer(path: Path | None, format: str | None = None) -> Writer:
    """A writer to `path`, or to standard output if there is none."""
    return FILE_WRITERS[format or format_of(path)](path)
