"""What machines have found in an object, as its page shows it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from regesta.enrich.entities.values import Entity, entities_in, mentions_in
from regesta.enrich.translation.values import Translated
from regesta.errors import RegestaError
from regesta.model.document import Fields
from regesta.search.catalogue import Catalogue
from regesta.search.entities import MOST_CARDS, Card
from regesta.search.gallery import Picture
from regesta.web.made import Colour, Colours, Topic, colours_of, topics_in
from regesta.web.portal.address import Search
from regesta.web.portal.glossary import COLOURS, ENTITY_IDS, ENTITY_NAMES, TOPICS, Glossary, worded
from regesta.web.portal.reading import Value
from regesta.web.portal.words import Words

# A picture's address on the first redirects to one of the others.
COMMONS = (
    "https://commons.wikimedia.org",
    "https://upload.wikimedia.org",
    "https://thumb.wikimedia.org",
)


class Swatch(Struct, gc=False):
    hex: str
    name: str
    share: int  # in percent
    link: str


class Name(Struct):
    """An entity, and what its card says."""

    entity: Entity
    anchor: str
    card: Card
    search: str | None  # a link

    @property
    def picture_page(self) -> str:
        """Where the picture's author and licence are stated."""
        return (self.card.image_url or "").replace("Special:FilePath/", "File:").partition("?")[0]


class Piece(Struct, gc=False):
    text: str
    name: Name | None = None


class Findings:
    """`start` is what the links to searches start from."""

    def __init__(
        self,
        fields: Fields,
        picture: Picture | None,
        cards: Sequence[Card],
        glossary: Glossary,
        words: Words,
        start: Search,
    ) -> None:
        self._fields, self._glossary, self._words, self._start = fields, glossary, words, start
        self.colours: Colours | None = colours_of(fields, picture) if picture else None
        self.topics: list[tuple[Topic, str | None]] = [
            (it, self._search(TOPICS, it.label)) for it in topics_in(fields)
        ]
        by_id = {card.id: card for card in cards}
        self.names = {
            it.quote: self._name(it, f"entity-{number}", by_id.get(it.id or ""))
            for number, it in enumerate(entities_in(fields), 1)
        }

    def swatches(self, colours: Sequence[Colour]) -> list[Swatch]:
        notion, language = self._glossary.term(COLOURS).notion, self._words.language
        return [
            Swatch(
                it.hex,
                worded(notion, it.name, language),
                max(round(it.ratio), 1),
                self._start.but(colour=it.hex).url(),
            )
            for it in colours
        ]

    def title(self, text: str) -> list[Piece]:
        return next(self._marked("title", [text]))

    def description(self, paragraphs: Sequence[Value | Translated]) -> Iterator[list[Piece]]:
        return self._marked("description", [it.text for it in paragraphs])

    def _marked(self, field: str, paragraphs: Sequence[str]) -> Iterator[list[Piece]]:
        """Each paragraph, cut where an entity starts or ends."""
        text = "\n".join(paragraphs)
        mentions = mentions_in(self._fields, field, text) if self.names else []
        start = 0
        for paragraph in paragraphs:
            pieces: list[Piece] = []
            end = start + len(paragraph)
            for mention, entity in mentions:
                if start <= mention.start and mention.end <= end:
                    name = self.names[entity.quote]
                    pieces += Piece(text[start : mention.start]), Piece(mention.text, name)
                    start = mention.end
            yield [*pieces, Piece(text[start:end])]
            start = end + 1

    def _name(self, entity: Entity, anchor: str, card: Card | None) -> Name:
        if card:
            return Name(entity, anchor, card, self._search(ENTITY_IDS, card.id))
        bare = Card(entity.quote, entity.name, None, None, None)
        return Name(entity, anchor, bare, self._search(ENTITY_NAMES, entity.name))

    def _search(self, facet: str, value: str) -> str | None:
        is_facet = self._glossary.schema.is_public_facet(facet)
        return self._start.but(filters=((facet, value),)).url() if is_facet else None


def entity_cards(catalogue: Catalogue, fields: Fields, language: str) -> list[Card]:
    """An object's page opens without them while the index is away."""
    if ids := [it.id for it in entities_in(fields) if it.id]:
        with suppress(RegestaError):
            return catalogue.entity_cards(ids[:MOST_CARDS], language)
    return []
