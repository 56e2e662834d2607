"""The XML formats. They are cut and parsed alike, and differ in their preset."""

from regesta.formats.format import Format
from regesta.formats.xml.namespaces import ALIASES, PREFIXES
from regesta.formats.xml.split import split
from regesta.model.record import Parsed, Record

__all__ = ["ALIASES", "DC", "EDM", "ESE", "LIDO", "OTHER", "PREFIXES"]


def _parse(record: Record) -> Parsed:
    import regesta.formats.xml.parse as parser  # splitting, and MARCXML, do without lxml

    return parser.parse_xml(record)


DC = Format("xml", split, _parse, "dc-finc")
ESE = Format("xml", split, _parse, "dc-finc")
EDM = Format("xml", split, _parse, "dc-finc")
LIDO = Format("xml", split, _parse, "lido-finc")
OTHER = Format("xml", split, _parse)
