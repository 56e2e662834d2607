"""Run a few lines of mapping on one invented record."""

import json

from regesta.mapping.loader import load_mapping
from regesta.mapping.protocol import MappingSpec
from regesta.model.record import Context, Place, Record


def load(folder, *layers, params=None):
    """Each layer is the text of a file; they are called 1.toml, 2.toml and so on."""
    names = tuple(f"{number}.toml" for number in range(1, len(layers) + 1))
    for name, text in zip(names, layers, strict=True):
        (folder / name).write_text(text, encoding="utf-8")
    return load_mapping(MappingSpec(names, params or {}, str(folder)))


def record(content, record_format="json", **context):
    text = content if isinstance(content, str) else json.dumps(content)
    return Record(text.encode(), Context(record_format, **context), Place("folder/in.dat", 1))


def marc(*lines):
    return record("\n".join(lines), "marctext")


def document(mapping, source):
    """The one document, on which the generated code and the trace must agree."""
    mapped = mapping.apply(source)
    assert mapping.trace(source).result == mapped
    (only,) = mapped.documents
    return only
