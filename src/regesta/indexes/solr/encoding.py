"""Documents in the shape that Solr takes."""

from typing import Any

from msgspec import Struct

from regesta.model.document import CHILDREN, Fields, to_json

_NESTED = frozenset({dict, list})


class SolrEncoder(Struct, frozen=True):
    key: str = "id"
    has_id_field: bool = True

    def __call__(self, document: Fields) -> bytes:
        return to_json(self.prepare(document))

    def prepare(self, document: Fields) -> Fields:
        """Objects become JSON text, since Solr would read them as orders to update a field."""
        prepared = dict(document)
        for name, value in document.items():
            if type(value) is dict or (
                type(value) is list and not _NESTED.isdisjoint(map(type, value))
            ):
                prepared[name] = self._children(value) if name == CHILDREN else _as_text(value)
        prepared.pop("_version_", None)  # left by an export, it would make the update conditional
        if self.key != "id" and "id" in prepared:
            prepared.setdefault(self.key, prepared["id"])
            if not self.has_id_field:
                del prepared["id"]
        return prepared

    def _children(self, value: Any) -> list[Fields]:
        children = value if type(value) is list else [value]
        return [self.prepare(child) if type(child) is dict else child for child in children]


def _as_text(value: Any) -> Any:
    if type(value) is dict:
        return to_json(value).decode()
    return [to_json(item).decode() if type(item) in _NESTED else item for item in value]
