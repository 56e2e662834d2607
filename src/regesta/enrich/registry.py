"""The registry of enrichers, which are found by the name of their table in the project file."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from regesta.enrich.protocol import Enricher, EnricherFactory
from regesta.errors import ConfigError
from regesta.model.schema import Schema
from regesta.registry import Registry

_BUILT_IN = {  # those that take longest or wait for a service come last
    "topics": "regesta.enrich.topics.enricher:TopicEnricher",
    "colours": "regesta.enrich.colours.enricher:ColourEnricher",
    "embeddings": "regesta.enrich.embeddings.enricher:EmbeddingEnricher",
    "translation": "regesta.enrich.translation:TranslationEnricher",
    "entities": "regesta.enrich.entities.enricher:EntityEnricher",
}

ENRICHERS: Registry[EnricherFactory] = Registry("enricher", "regesta.enrichers", _BUILT_IN)


def in_work_order(names: Iterable[str]) -> list[str]:
    """Sort enrichers' names in the order in which they run. Those of plugins come last."""
    places = {name: place for place, name in enumerate(_BUILT_IN)}
    return sorted(names, key=lambda name: places.get(name, len(places)))


def with_fields_of(enrichers: Mapping[str, Enricher], schema: Schema) -> Schema:
    """Add the enrichers' fields to a schema. Where it lists one itself, its own settings win."""
    own = {field.name: field for field in schema.fields}
    added = []
    for name, enricher in enrichers.items():
        for field in enricher.fields():
            holder = own.get(field.name.partition(".")[0])
            if holder and holder.type != "object":
                raise ConfigError(
                    f'[enrich.{name}] fills "{holder.name}", which the schema has for something'
                    " else. Give that field another name."
                )
            usual = replace(field, public=False) if holder and not holder.public else field
            added.append(replace(own.get(field.name, usual), enriched=True))
    return schema.extended(added) if added else schema
