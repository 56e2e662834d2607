"""A stored snapshot of what visitors could see when the enrichments were last scheduled.

If the project hides more than that now, enrichments may still show what has been hidden.
"""

import msgspec
from msgspec import Struct

from regesta.images.settings import ImageSettings
from regesta.model.document import to_json
from regesta.model.schema import Field, Schema
from regesta.model.visibility import hides_more
from regesta.store.key_value import KeyValueStore

_KIND, _KEY = "enrichment", "basis"


class VisibilitySnapshot(Struct, frozen=True):
    """Which mapped fields are public, and the limits on images."""

    public: dict[str, bool]  # by the mapped fields' names
    image_limits: str

    @classmethod
    def of(cls, schema: Schema, images: ImageSettings) -> "VisibilitySnapshot":
        public = {it.name: it.public for it in schema.fields if not it.enriched}
        return cls(public, to_json([images.limits, images.rights_fields]).decode())

    def hides_more_than(self, earlier: "VisibilitySnapshot") -> bool:
        return hides_more(self._schema(), earlier._schema())

    def _schema(self) -> Schema:
        return Schema(tuple(Field(name, public=it) for name, it in self.public.items()))


def save_snapshot(key_values: KeyValueStore, basis: VisibilitySnapshot) -> None:
    if load_snapshot(key_values) != basis:
        key_values.put(_KIND, {_KEY: to_json(basis)})


def load_snapshot(key_values: KeyValueStore) -> VisibilitySnapshot | None:
    kept = key_values.get(_KIND, [_KEY]).get(_KEY)
    return msgspec.json.decode(kept, type=VisibilitySnapshot) if kept else None
