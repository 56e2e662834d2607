"""What enrichers store or digest must not change by accident, as all work would be redone."""

from pathlib import Path

import msgspec

from regesta.enrich.entities.authority import WikidataItem
from regesta.enrich.protocol import Subject
from regesta.enrich.registry import ENRICHERS
from regesta.enrich.topics.model import Topic, TopicModel
from regesta.model.schema_loader import load_schema

JUG = {
    "title": "Krug",
    "title_language": "de",
    "materials": ["Ton"],
    "years": {"earliest": 1790, "latest": 1800},
    "places": [{"name": "Aue", "country": "DE", "ids": ["Q1"], "point": "POINT(1 2)"}],
}


def test_the_entities_enricher_keeps_its_model_name_and_its_input():
    settings = {"models": {"de": "absent", "en": "", "nl": ""}}
    enricher = ENRICHERS["entities"](settings, Path(), load_schema("museum"))

    assert enricher.model(None) == "spacy-97eb6a413ead"
    assert msgspec.json.encode(enricher.input_of(Subject("a", JUG))) == (
        b'{"texts":[{"field":"title","content":"Krug","language":"de"}],'
        b'"names":[{"field":"places","text":"Aue","type":"LOC","id":"Q1","country":"DE"}],'
        b'"terms":["ton"],"latest_year":1800,"has_point":true}'
    )


def test_a_stored_topic_model_is_read_whole():
    stored = """{"topics": [{"id": 1, "terms": {"ship": 1}}], "rarity": {"ship": 2},
        "spellings": {"ship": "Ships"}, "objects": 30, "next_id": 2, "asked": "settings"}"""
    assert msgspec.json.decode(stored, type=TopicModel) == TopicModel(
        [Topic(1, {"ship": 1})], {"ship": 2}, {"ship": "Ships"}, 30, 2, "settings"
    )


def test_a_stored_wikidata_item_keeps_its_number_of_sitelinks():
    assert msgspec.json.decode('{"id": "Q1", "renown": 7}', type=WikidataItem).sitelinks == 7
