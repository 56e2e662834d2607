"""A small project in a test's folder, with invented JSON lines as its records."""

import json
from dataclasses import replace

import pytest
import tomlkit

import regesta
from regesta.model.record import Context, Place, Record

MAPPING = """format = "json"
[skip]
hidden = 'hidden'
[fields]
id = 'id | first'
title = { from = 'title | first', required = true }
"""


def books(*numbers, **fields):
    """`books(3)` are b0, b1 and b2; `books(3, 5)` are b3 and b4."""
    return [{"id": f"b{n}", "title": f"Book {n}", **fields} for n in range(*numbers)]


def oai_xml(key, title=None, id=None):
    """An OAI record in Dublin Core or, without a title, a bare deletion."""
    status = "" if title else ' status="deleted"'
    header = f"<header{status}><identifier>{key}</identifier></header>"
    content = (
        '<metadata><oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/"'
        f' xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title>'
        f"<dc:identifier>{id}</dc:identifier></oai_dc:dc></metadata>"
    )
    opening = '<record xmlns="http://www.openarchives.org/OAI/2.0/">'
    return f"{opening}{header}{content if title else ''}</record>"


def oai_record(key, title=None, id=None):
    place = Place("http://127.0.0.1/oai", 1)
    return Record(oai_xml(key, title, id).encode(), Context("dc", "oai"), place)


OAI_MAPPING = """format = "dc"
[fields]
id = 'identifier | first'
title = 'title | first'
"""


class Scripted:
    """A source that tells the events it is given, and raises the exceptions among them."""

    def __init__(self, *events):
        self.events = events
        self.states = []
        self.answers = []  # to the questions among the events

    def harvest(self, state):
        self.states.append(state)
        for event in self.events:
            if isinstance(event, BaseException):
                raise event
            if (answer := (yield event)) is not None:
                self.answers.append(answer)


class Library:
    """Unless told otherwise: one source "main" of the folder data/, and the embedded index."""

    def __init__(self, folder, store=None):
        self.folder = folder
        self.settings = {"sources": {"main": {"files": "data"}}}
        if store:
            self.settings["store"] = str(store)
        self.sources = self.settings["sources"]
        self.scripted = None
        folder.mkdir(exist_ok=True)

    def write(self, name, content):
        """`content` is text, bytes, or a list of records and of lines as they are."""
        if isinstance(content, list):
            lines = (each if isinstance(each, str) else json.dumps(each) for each in content)
            content = "".join(f"{line}\n" for line in lines)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def remove(self, name):
        (self.folder / name).unlink()

    def map_with(self, text, source="main"):
        self.write(f"{source}.toml", text)
        self.sources[source]["mapping"] = f"{source}.toml"

    def save(self):
        """In one step, as a process that was just started may be reading it."""
        draft = self.write("regesta.draft", tomlkit.dumps(self.settings))
        return draft.replace(draft.with_suffix(".toml"))

    @property
    def project(self):
        project = regesta.load_project(self.save())
        if self.scripted:
            first = replace(project.sources[0], source=self.scripted)
            return replace(project, sources=[first, *project.sources[1:]])
        return project

    def run(self, *accept):
        return regesta.run(self.project, accept, jobs=1)

    def play(self, *events, accept=()):
        """Run with these events in the place of the first source."""
        self.scripted = Scripted(*events)
        return self.run(*accept)

    def documents(self):
        return {document["id"]: document for document in regesta.published(self.project)}

    def titles(self):
        return {id: document.get("title") for id, document in self.documents().items()}

    def status(self):
        return regesta.status(self.project)

    def rejects(self):
        return [reject for _, reject in regesta.rejects(self.project)]

    def lines(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]


def counts(report):
    """Those of a run's counts that are not 0."""
    names = ("written", "unchanged", "deleted", "skipped", "rejected", "swept")
    return {name: count for name in names if (count := getattr(report.records, name))}


def holds(report):
    return [(hold.name, hold.kind, hold.count, hold.total) for hold in report.holds]


@pytest.fixture
def library(tmp_path, store_location):
    """On SQLite and on PostgreSQL."""
    return Library(tmp_path, store_location)


@pytest.fixture
def plain_library(tmp_path):
    """With every default."""
    return Library(tmp_path)
