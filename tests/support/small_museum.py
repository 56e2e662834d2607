"""A small museum with entity links, for the tests of accounts and curators."""

import re
from contextlib import contextmanager

import pytest
from argon2 import PasswordHasher

from regesta.accounts import users
from regesta.enrich.entities.enricher import EntityEnricher
from regesta.enrich.protocol import Made
from regesta.enrich.registry import ENRICHERS
from support.serving import Api

OBJECTS = [
    {"id": "jug", "title": "Krug aus Köln"},
    {"id": "lamp", "title": "Lampe aus Köln"},
    {"id": "bowl/1", "title": "Schale"},
]


class Gazetteer:
    """Takes the place of the entity enricher, whose models are slow to load."""

    batch_size = 10
    fields = EntityEnricher.fields

    def __init__(self, table, folder, schema):
        self.edition = table.get("edition", "first")

    def model(self, workplace):
        return self.edition

    def input_of(self, subject):
        return "".join(subject.fields["title"])

    def enrich(self, titles, workplace):
        return [Made({"entities": [*map(self._entity, re.finditer("Köln", it))]}) for it in titles]

    def _entity(self, found):
        mention = {"field": "title", "text": "Köln", "start": found.start(), "end": found.end()}
        names = {"quote": "Q365", "id": "Q365", "name": "Köln", "labels": ["Cologne"]}
        return names | {"type": "LOC", "made_by": self.edition, "mentions": [mention]}


@contextmanager
def fake_enricher_and_hasher():
    """Replace the entity enricher with `Gazetteer`, and make password hashes take no time."""
    hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(ENRICHERS._loaded, "entities", Gazetteer)
        patch.setattr(users, "_hasher", lambda: hasher)
        patch.setattr(users, "_dummy_hash", lambda: hasher.hash("nobody's"))
        yield


def run_museum(library, entities=False, **web):
    """Give a project three museum objects and these `[web]` settings, and run it."""
    library.settings |= {"schema": "museum", "web": web}
    if entities:
        library.settings["enrich"] = {"entities": {}}
    library.write("data/objects.jsonl", OBJECTS)
    assert library.run().exit_status == 0
    return library


def create_story(client, title, published=True):
    """Create a story with one chapter, and return its id."""
    query = (
        'mutation($t: String) { createStory(create: {title: $t, museumObjectIds: ["jug"]}) {id} }'
    )
    id = Api(client).data(query, t=title)["id"]
    if published:
        Api(client).data("mutation($id: ID!) { publishStory(where: {id: $id}) {id} }", id=id)
    return id


def name_of(client):
    """Return the name of the user who is signed in, or None."""
    return (Api(client).data("{ me { preferred_username } }") or {}).get("preferred_username")
