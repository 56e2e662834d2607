"""What a release stored opens, whole, in today's code.

`released/` has a project for each released format, made by tools/make_sample_store.py with that
release. Those files never change.
"""

import json
import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine

import regesta
from regesta.store import tables
from regesta.store.database import Store
from regesta.store.engines import backend_for
from regesta.store.migrations import migrate
from support.accounts import sign_in, stranger
from support.projects import books, counts
from support.serving import Api, application

SAMPLES = sorted(Path(__file__).with_name("released").glob("*.zip"))
PASSWORD = "a heron stands still"


def create_in_format(location, revision):
    backend = backend_for(location)
    backend.prepare()
    with backend.engine.connect() as connection:
        backend.begin(connection, writes=True)
        migrate(connection, revision)
        connection.commit()
    backend.engine.dispose()


def copy_rows(sqlite_file, url):
    source, target, found = create_engine(f"sqlite:///{sqlite_file}"), backend_for(url), MetaData()
    with source.connect() as old, target.engine.begin() as new:
        found.reflect(new)
        for table in found.tables.values():
            new.execute(table.delete())
            for row in old.execute(table.select()):
                new.execute(table.insert().values(row._mapping))
    source.dispose()
    target.engine.dispose()


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def sample(request):
    return request.param


@pytest.fixture(params=["store", "backup"])
def project(request, sample, store_location, tmp_path):
    """The release's project, with its own store or with one that is restored from its backup."""
    shutil.unpack_archive(sample, tmp_path)
    file, own_store = tmp_path / "regesta.toml", tmp_path / ".regesta/store.sqlite"
    if store_location != own_store:
        file.write_text(f'store = "{store_location}"\n{file.read_text("utf-8")}', "utf-8")
    if request.param == "backup":
        own_store.unlink()
        backup = tmp_path / "backup.sqlite"
        before = backup.read_bytes()
        regesta.restore(regesta.load_project(file), backup)
        assert backup.read_bytes() == before
    elif store_location != own_store:
        create_in_format(store_location, sample.stem)
        copy_rows(own_store, store_location)
    return regesta.load_project(file)


def titles(project):
    return {document["id"]: document["title"] for document in regesta.published(project)}


def test_the_first_format_has_a_sample():
    assert SAMPLES[0].stem == tables.REVISIONS[0]


@pytest.mark.parametrize("revision", tables.REVISIONS)
def test_every_format_migrates_to_the_tables_in_use(library, store_location, revision):
    create_in_format(store_location, revision)
    with Store(store_location) as store, store.reading() as transaction:
        options = {"version_table": "unused", "compare_type": True}
        context = MigrationContext.configure(transaction.connection, opts=options)
        differences = compare_metadata(context, tables.metadata)

    assert [each for each in differences if "regesta_revision" not in str(each)] == []
    library.write("data/a.jsonl", books(1))
    assert counts(library.run()) == {"written": 1}


def test_documents_keep_their_enrichments_and_the_curators_decisions(project, tmp_path):
    exported = (tmp_path / "export.jsonl").read_text("utf-8").splitlines()
    documents = {document["id"]: document for document in regesta.published(project)}

    assert list(documents.values()) == [json.loads(line) for line in exported]
    assert documents["jug"]["colours"][0]["names"] == ["red"]
    assert [entity["id"] for entity in documents["jug"]["entities"]] == ["Q365"]
    assert "entities" not in documents["lamp"]


def test_rejects_and_history_are_there_and_runs_go_on(project, tmp_path):
    file = tmp_path / "regesta.toml"
    file.write_text(file.read_text("utf-8").partition("[enrich.entities]")[0], "utf-8")
    project = regesta.load_project(file)  # without the enricher that needs a language model
    before = titles(project)

    assert [json.loads(it.data) for _, it in regesta.rejects(project)] == [{"title": "Ohne Nummer"}]
    regesta.undo(project, jobs=1)
    assert titles(project).items() >= {"comb": "Kamm", "bowl": "Schale"}.items()
    regesta.run(project, jobs=1)
    assert titles(project) == before
    assert [document["id"] for document in regesta.find(project, "Bein").documents] == ["comb"]


def test_accounts_stories_and_reports_are_there(project):
    with application(project) as client:
        ada, ben = Api(stranger(client)), Api(stranger(client))
        assert sign_in(ada.client, "ada", PASSWORD).status_code == 303
        assert sign_in(ben.client, "ben", PASSWORD).status_code == 303
        fields = "title introduction rating modules { museumObject { id } }"
        published = Api(client).data(
            f'{{ stories(where: {{text: "Rhein"}}) {{ edges {{ node {{ {fields} }} }} }} }}'
        )
        own = ben.data("{ myStories { edges { node { title basket { id } } } } }")
        favourites = ben.data("{ myFavourites { id } }")
        reports = ada.data("{ reportedArtefacts { message } }")

    assert [edge["node"] for edge in published["edges"]] == [
        {
            "title": "Reiher",
            "introduction": "Am Rhein",
            "rating": 4,
            "modules": [{"museumObject": {"id": "jug"}}],
        }
    ]
    baskets = {it["node"]["title"]: it["node"]["basket"] for it in own["edges"]}
    assert baskets.keys() == {"Reiher", "Entwurf"}
    assert {"id": "lamp"} in baskets["Reiher"]
    assert (favourites, reports) == ([{"id": "comb"}], [{"message": "Eine Kanne"}])
