from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regesta.enrich.entities.enricher import EntitySettings
from regesta.enrich.entities.inputs import InputText
from regesta.enrich.entities.recognition import SpacyModel
from regesta.enrich.entities.values import mentions_in
from regesta.enrich.languages import likeliest_language
from support import unavailable

pytestmark = pytest.mark.ai


@cache
def model(language):
    model = SpacyModel(language, EntitySettings().chosen_models[language], Path())
    if model.fingerprint() is None:
        unavailable(f"spaCy's {model.name} is not installed")
    return model


@pytest.mark.parametrize(
    ("language", "field", "text", "names"),
    [
        (
            "de",
            "description",
            "Albrecht Dürer reiste 1505 nach Venedig, vgl. Kat. Nr. 12.",
            [("Albrecht Dürer", "PER"), ("Venedig", "LOC")],
        ),
        ("de", "title", "Weißgrundige böotische Pyxis (Deckeldose)", []),
        ("de", "description", "menschl. Figur, Kampf, Krieger, Lanze Helm, Pferd, Frau steht", []),
        ("de", "description", "Götter, Apollon in Chiton und Mantel, er spielt, Kithara", []),
        ("de", "description", "Jagd, Hund, Albrecht Dürer zeichnet", [("Albrecht Dürer", "PER")]),
        ("de", "title", "Blick auf Heidelberg", [("Heidelberg", "LOC")]),
        (
            "en",
            "description",
            "In 1850 the French painter showed it at the Royal Academy in London.",
            [("Royal Academy", "ORG"), ("London", "LOC")],
        ),
        ("en", "title", "Still Life with Pewter Jug", []),
        (
            "nl",
            "description",
            "Johannes Vermeer woonde zijn hele leven in Delft.",
            [("Johannes Vermeer", "PER"), ("Delft", "LOC")],
        ),
    ],
)
def test_the_real_models_find_names_and_little_else(language, field, text, names):
    (spans,) = model(language).read([InputText(field, text, language)])
    assert [(text[it.start : it.end], it.type) for it in spans if it.is_sure] == names


@pytest.mark.parametrize(
    ("language", "title", "subject"),
    [
        ("de", "Ansicht von Karlsruhe", "Karlsruhe"),
        ("nl", "Gezicht op Delft", "Delft"),
        ("nl", "Portret van Willem van Oranje", "Willem van Oranje"),
    ],
)
def test_what_a_title_is_about_is_left_to_an_authority(language, title, subject):
    ((span,),) = model(language).read([InputText("title", title, language)])
    assert (title[span.start : span.end], span.type, span.is_sure) == (subject, None, False)


def test_a_place_in_a_list_is_left_to_an_authority_and_one_that_acts_is_none():
    text = "Griechenland, Götter, Kampf, rechts geht Paris"
    (spans,) = model("de").read([InputText("description", text, "de")])
    assert [(text[it.start : it.end], it.is_sure) for it in spans] == [("Griechenland", False)]


def test_the_place_in_a_persons_name_is_not_what_a_title_shows():
    title = "The Holy Family with Saints Anne and Catherine of Alexandria"
    (spans,) = model("en").read([InputText("title", title, "en")])
    assert "Alexandria" not in [title[it.start : it.end] for it in spans]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Ansicht des Schlosses von Süden", "de"),
        ("Gezicht op de haven bij avond", "nl"),
        ("Porträtt av en ung kvinna med blommor i håret och en bok i handen", None),
    ],
)
def test_an_unstated_language_is_told_from_the_text(text, language):
    assert likeliest_language(text, ["de", "en", "nl"]) == language


def entity(name, start, labels=()):
    mention = {"field": "title", "text": name, "start": start, "end": start + len(name)}
    shape = {"type": "LOC", "made_by": "rules", "mentions": [mention], "labels": list(labels)}
    return {"quote": name, "name": name, **shape}


def test_in_a_translation_the_names_are_looked_for():
    fields = {"entities": [entity("Köln", 7, ["Cologne"]), "a mapping's own", {"name": 1}]}
    assert [it.start for it, _ in mentions_in(fields, "title", "Dom in Köln")] == [7]
    assert [it.text for it, _ in mentions_in(fields, "title", "Cologne, Colognes")] == ["Cologne"]
    assert mentions_in(fields, "description", "Dom in Köln") == []


_WORDS = st.text("ab ", min_size=1, max_size=4)


@given(st.lists(st.builds(entity, _WORDS, st.integers(0, 9))), st.text("ab ", max_size=20))
def test_mentions_fit_the_text_and_never_overlap(entities, text):
    end = 0
    for mention, _ in mentions_in({"entities": entities}, "title", text):
        assert mention.start >= end
        assert text[mention.start : (end := mention.end)] == mention.text
