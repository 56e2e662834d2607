"""What a data-config.xml says."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from regesta.errors import ConfigError
from regesta.mapping.native.origin import Origin

if TYPE_CHECKING:
    from lxml.etree import _Element


class Element(Struct, eq=False):
    attributes: Mapping[str, str]
    origin: Origin

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def is_set(self, name: str) -> bool:
        return self.get(name).strip().lower() == "true"


class FieldRule(Element):
    @property
    def column(self) -> str:
        return self.get("column")

    @property
    def name(self) -> str:
        return self.get("name") or self.column

    @property
    def source(self) -> str:
        return self.get("sourceColName", self.column)


class Entity(Element):
    name: str
    fields: list[FieldRule]
    children: list["Entity"]
    is_outer: bool  # it stands above the entity whose rows are documents
    is_root: bool  # each of its rows is a document

    @property
    def transformers(self) -> list[str]:
        return [name.strip() for name in self.get("transformer").split(",") if name.strip()]

    def family(self) -> Iterator["Entity"]:
        """This entity and all below it."""
        yield self
        for child in self.children:
            yield from child.family()


class DataConfig(Struct):
    path: Path
    sources: list[Element]
    document: Element
    entities: list[Entity]
    property_writer: Mapping[str, str]
    python: Mapping[str, Callable[..., Any]] = {}  # what the user's own file defines

    @property
    def python_file(self) -> Path:
        return self.path.with_suffix(".py")

    def all_entities(self) -> Iterator[Entity]:
        for entity in self.entities:
            yield from entity.family()


def read_config(path: Path) -> DataConfig:
    root = _parse(path)
    document = root.find("document")
    if document is None or document.find("entity") is None:
        raise ConfigError(f"{path} is no data-config.xml: it has no <document> with an <entity>.")
    writer = root.find("propertyWriter")
    return DataConfig(
        path,
        [Element(*_read(each)) for each in root.iter("dataSource")],
        Element(*_read(document)),
        [_entity(each, is_in_document=False) for each in document.iterfind("entity")],
        {} if writer is None else _read(writer)[0],
    )


def _parse(path: Path) -> "_Element":
    from lxml import etree

    # The file is the operator's own, so it may take parts of itself from other files.
    parser = etree.XMLParser(resolve_entities=True, load_dtd=True, no_network=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser, base_url=str(path))
        root.getroottree().xinclude()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}.") from None
    except (etree.XMLSyntaxError, etree.XIncludeError) as error:
        cure = "In a query or a URL, write < as &lt; and & as &amp;."
        raise ConfigError(f"{path} is not well-formed XML: {error}. {cure}") from None
    return root


def _read(element: "_Element") -> tuple[dict[str, str], Origin]:
    return dict(element.attrib), Origin(Path(element.base or "").name, element.sourceline or 0)


def _entity(element: "_Element", is_in_document: bool) -> Entity:
    attributes, origin = _read(element)
    is_outer = not is_in_document and attributes.get("rootEntity", "").lower() == "false"
    return Entity(
        attributes,
        origin,
        attributes.get("name") or f"entity{origin.line}",
        [FieldRule(*_read(each)) for each in element.iterfind("field")],
        [_entity(each, not is_outer) for each in element.iterfind("entity")],
        is_outer,
        not is_in_document and not is_outer,
    )
