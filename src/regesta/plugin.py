"""The plugin API: all that a package needs to add a format, source, step, enricher or sink."""

from regesta.enrich.protocol import Enricher, Failed, Made, Subject, Workplace
from regesta.errors import BadRecord, ConfigError, RegestaError
from regesta.formats.format import Format, ReadOptions
from regesta.formats.inputs import read_stream
from regesta.mapping.step import step
from regesta.model.document import Document, from_json, to_json
from regesta.model.harvest import Closed, Incomplete, Opened, Page, Source
from regesta.model.record import Context, Header, Notice, Parsed, Place, Record, Reject
from regesta.model.schema import Field, Schema
from regesta.model.settings import read_settings
from regesta.model.sink import Condition, PlainSink, Refusal, Sink, Writer

__all__ = [
    "BadRecord",
    "Closed",
    "Condition",
    "ConfigError",
    "Context",
    "Document",
    "Enricher",
    "Failed",
    "Field",
    "Format",
    "Header",
    "Incomplete",
    "Made",
    "Notice",
    "Opened",
    "Page",
    "Parsed",
    "Place",
    "PlainSink",
    "ReadOptions",
    "Record",
    "Refusal",
    "RegestaError",
    "Reject",
    "Schema",
    "Sink",
    "Source",
    "Subject",
    "Workplace",
    "Writer",
    "from_json",
    "read_settings",
    "read_stream",
    "step",
    "to_json",
]
