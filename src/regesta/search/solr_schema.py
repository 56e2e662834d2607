"""`regesta schema`: finding the fields that a project's Solr cores lack, and adding them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.indexes.solr.documents import with_descendants
from regesta.indexes.solr.sink import SolrSink
from regesta.indexes.solr.syntax import TIMESTAMP
from regesta.mapping.loader import load_mapping
from regesta.model.document import from_json
from regesta.model.schema import Field, Type
from regesta.project.project import Project
from regesta.store.database import NoStore
from regesta.store.documents import live_documents

_TYPE_BY_CLASS: dict[type, Type] = {bool: "boolean", int: "integer", float: "number"}


class MissingFields(Struct):
    """The fields that one core lacked, and whether they were added."""

    sink: str
    fields: list[str]
    xml: str  # their declarations, for a schema file
    added: bool


def solr_schema(
    project: Project, apply: bool = False, sink: str | None = None
) -> list[MissingFields]:
    """Check each Solr sink, or the one named. With `apply`, a managed schema gets the fields."""
    candidates = [project.sink(sink)] if sink else project.sinks
    cores = {each.name: each.sink for each in candidates if isinstance(each.sink, SolrSink)}
    if not cores:
        raise ConfigError(
            'only Solr needs its fields declared, and there is no sink with a "solr" address.'
        )
    seen = {field.name: field for field in (*_mapped_fields(project), *_stored_fields(project))}
    fields = [field for name, field in seen.items() if not name.startswith("_")]
    found = []
    for name, core in cores.items():
        with closing(core):
            additions = core.additions(fields)
            added = bool(apply and additions) and core.add(additions)
        found.append(
            MissingFields(name, [it["name"] for it in additions.fields], additions.as_xml(), added)
        )
    return found


def _mapped_fields(project: Project) -> Iterator[Field]:
    """Yield the fields that the mappings declare, so that a core is ready before the first run."""
    for source in project.sources:
        for field in load_mapping(source.mapping).output_fields():
            yield Field(field.name, field.type, multiple=True)


def _stored_fields(project: Project) -> Iterator[Field]:
    """Yield the fields of the stored documents, with the types that their values have."""
    types: dict[str, set[Type]] = defaultdict(set)
    listed = set()
    with suppress(NoStore), project.open_store() as store, store.reading() as transaction:
        roots = (from_json(it.body) for batch in live_documents(transaction) for it in batch)
        for name, value in (
            it for root in roots for each in with_descendants(root) for it in each.items()
        ):
            if type(value) is list:
                listed.add(name)
            values = value if type(value) is list else (value,)
            types[name].update(_type_of(it) for it in values if it not in (None, ""))
    return (Field(name, _common_type(it), name in listed) for name, it in types.items() if it)


def _type_of(value: Any) -> Type:
    if type(value) is not str:
        return _TYPE_BY_CLASS.get(type(value), "object")
    if value.startswith("POINT"):
        return "point"
    return "date" if TIMESTAMP.fullmatch(value) else "text"


def _common_type(types: set[Type]) -> Type:
    if len(types) == 1:
        return next(iter(types))
    return "number" if types == {"integer", "number"} else "object" if "object" in types else "text"
