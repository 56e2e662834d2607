"""An object's colours, topics and entities, as its page shows them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from regesta.enrich.entities.values import Entity, entities_in, mentions_in
from regesta.enrich.translation import Translated
from regesta.errors import RegestaError
from regesta.model.document import Fields
from regesta.search.entity_cards import MAX_CARDS, EntityCard
from regesta.search.pictures import Picture
from regesta.search.service import Catalogue
from regesta.web.enrichments import (
    DocumentColour,
    DocumentColours,
    DocumentTopic,
    colours_of,
    topics_in,
)
from regesta.web.portal.documents import DisplayValue
from regesta.web.portal.i18n import Translator
from regesta.web.portal.labels import (
    COLOURS,
    ENTITY_IDS,
    ENTITY_NAMES,
    TOPICS,
    FieldLabels,
    value_label,
)
from regesta.web.portal.parameters import SearchParameters

# Wikimedia Commons. A picture's address on the first host redirects to one of the others.
COMMONS = (
    "https://commons.wikimedia.org",
    "https://upload.wikimedia.org",
    "https://thumb.wikimedia.org",
)


class Swatch(Struct, gc=False):
    """A colour of a picture, with a link to a search by it."""

    hex: str
    name: str
    share: int  # in percent
    link: str


class EntityView(Struct):
    """An entity that the object mentions, with its card."""

    entity: Entity
    anchor: str
    card: EntityCard
    search: str | None  # a link to the objects that mention it

    @property
    def picture_page(self) -> str:
        """The page on Wikimedia Commons that states the picture's author and licence."""
        return (self.card.image_url or "").replace("Special:FilePath/", "File:").partition("?")[0]


class TextSegment(Struct, gc=False):
    """A part of a text, with the entity if the part is a mention of one."""

    text: str
    name: EntityView | None = None


class EnrichmentView:
    """What enrichers added to one object. Its links to searches add a filter to `start`."""

    def __init__(
        self,
        fields: Fields,
        picture: Picture | None,
        cards: Sequence[EntityCard],
        field_labels: FieldLabels,
        translator: Translator,
        start: SearchParameters,
    ) -> None:
        self._fields = fields
        self._field_labels = field_labels
        self._translator = translator
        self._start = start
        self.colours: DocumentColours | None = colours_of(fields, picture) if picture else None
        self.topics: list[tuple[DocumentTopic, str | None]] = [
            (it, self._search_link(TOPICS, it.label)) for it in topics_in(fields)
        ]
        by_id = {card.id: card for card in cards}
        self.names = {
            it.quote: self._entity_view(it, f"entity-{number}", by_id.get(it.id or ""))
            for number, it in enumerate(entities_in(fields), 1)
        }

    def swatches(self, colours: Sequence[DocumentColour]) -> list[Swatch]:
        concept = self._field_labels.display(COLOURS).concept
        return [
            Swatch(
                it.hex,
                value_label(concept, it.name, self._translator),
                max(round(it.ratio), 1),
                self._start.with_changes(colour=it.hex).url(),
            )
            for it in colours
        ]

    def title(self, text: str) -> list[TextSegment]:
        return next(self._segments("title", [text]))

    def description(
        self, paragraphs: Sequence[DisplayValue | Translated]
    ) -> Iterator[list[TextSegment]]:
        return self._segments("description", [it.text for it in paragraphs])

    def _segments(self, field: str, paragraphs: Sequence[str]) -> Iterator[list[TextSegment]]:
        """Yield each paragraph, split where the mention of an entity starts or ends."""
        text = "\n".join(paragraphs)
        mentions = mentions_in(self._fields, field, text) if self.names else []
        start = 0
        for paragraph in paragraphs:
            segments: list[TextSegment] = []
            end = start + len(paragraph)
            for mention, entity in mentions:
                if start <= mention.start and mention.end <= end:
                    name = self.names[entity.quote]
                    segments += (
                        TextSegment(text[start : mention.start]),
                        TextSegment(mention.text, name),
                    )
                    start = mention.end
            yield [*segments, TextSegment(text[start:end])]
            start = end + 1

    def _entity_view(self, entity: Entity, anchor: str, card: EntityCard | None) -> EntityView:
        if card:
            return EntityView(entity, anchor, card, self._search_link(ENTITY_IDS, card.id))
        bare = EntityCard(entity.quote, entity.name, None, None, None)
        return EntityView(entity, anchor, bare, self._search_link(ENTITY_NAMES, entity.name))

    def _search_link(self, facet: str, value: str) -> str | None:
        is_facet = self._field_labels.schema.is_public_facet(facet)
        return self._start.with_changes(filters=((facet, value),)).url() if is_facet else None


def entity_cards(catalogue: Catalogue, fields: Fields, language: str) -> list[EntityCard]:
    """Return the cards of an object's entities. While the index is down, there are none."""
    if ids := [it.id for it in entities_in(fields) if it.id]:
        with suppress(RegestaError):
            return catalogue.entity_cards(ids[:MAX_CARDS], language)
    return []
