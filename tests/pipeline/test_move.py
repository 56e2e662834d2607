"""From SQLite to PostgreSQL."""

import os

import psycopg
import pytest

import regesta
from regesta.pipeline import admin
from regesta.store.documents import Decision, save_decision
from support.accounts import add_user, sign_in, signed_in, stranger
from support.projects import Library, books, counts
from support.serving import application
from support.small_museum import create_story, fake_enricher_and_hasher, name_of, run_museum
from support.stories import StoryClient


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def small_library(plain_library):
    plain_library.write("data/books.jsonl", books(3))
    plain_library.run()
    return plain_library


def titles(folder):
    return [it["title"] for it in regesta.published(regesta.load_project(folder))]


def test_everything_moves_and_the_next_run_has_nothing_to_do(plain_library, url):
    with fake_enricher_and_hasher():
        before = run_museum(plain_library, entities=True).project
        with application(before) as client:
            create_story(signed_in(client, before, "ada"), "Jugs")
        with before.open_store() as store, store.writing() as transaction:
            save_decision(transaction, Decision("lamp", "entities", "Q365"))
        plain_library.run()
        documents = list(regesta.published(before))

        moved = regesta.move(before, url)
        after = regesta.load_project(plain_library.folder)
        assert (after.store, moved.origin.is_file()) == (url, True)
        moved.origin.unlink()
        assert [moved.rows[it] for it in ("users", "stories", "decisions")] == [1, 1, 1]
        assert list(regesta.published(after)) == documents

        report = regesta.run(after, jobs=1)
        assert (report.exit_status, counts(report), report.sinks["index"].written) == (0, {}, 0)
        assert sum(report.enrichment.computed.values()) == 0
        with application(after) as client:
            sign_in(ada := stranger(client), "ada")
            assert (name_of(ada), StoryClient(ada).titles()) == ("ada", ["Jugs"])


def test_the_project_file_keeps_its_comments_and_gets_no_password(small_library, url, regesta):
    text = '# Our books\r\n[sources.main]\r\nfiles = "data"  # nightly\r\n'
    file = small_library.write("regesta.toml", text)
    done = regesta("move", url.replace("postgres@", "postgres:p/w%40-secret@"))
    assert (done.status, "secret" in done.stderr, "PGPASSWORD" in done.stderr) == (0, False, True)
    assert file.read_bytes().decode() == f'store = "{url}"\n\n{text}'


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("${URL}", "${URL}"),
        ("postgresql://postgres:${WORD}@{}", "postgresql://postgres:${WORD}@{}"),
        ("postgresql://postgres:a${WORD}@{}", "postgresql://postgres@{}"),
        ("postgresql://{}?password=herons&user=postgres", "postgresql://{}?user=postgres"),
        ("postgresql://postgres@{}?password=herons", "postgresql://postgres@{}"),
    ],
)
def test_a_reference_is_written_as_it_is_and_a_password_is_not(
    small_library, url, monkeypatch, given, written
):
    monkeypatch.setenv("URL", url)
    monkeypatch.setenv("WORD", "herons")
    small_library.settings["store"] = ".regesta/store.sqlite"
    place = url.partition("@")[2]
    assert regesta.move(
        small_library.project, given.replace("{}", place)
    ).setting == written.replace("{}", place)
    assert "herons" not in (small_library.folder / "regesta.toml").read_text()
    assert regesta.load_project(small_library.folder).store.startswith("postgresql://")
    assert titles(small_library.folder) == ["Book 0", "Book 1", "Book 2"]


def test_a_store_with_no_more_than_an_account_is_not_overwritten(small_library, url, tmp_path):
    add_user(Library(tmp_path / "other", url).project, "ada")
    with pytest.raises(regesta.ConfigError, match="holds data"):
        regesta.move(small_library.project, url)
    assert "store" not in (small_library.folder / "regesta.toml").read_text()
    assert small_library.run().exit_status == 0


def test_another_programs_database_is_left_as_it_is(small_library, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE loans (id int)")
        with pytest.raises(regesta.ConfigError, match='it has a table "loans"'):
            regesta.move(small_library.project, url)
        assert connection.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone() == (1,)


def test_a_path_is_no_place_to_move_to(small_library):
    with pytest.raises(regesta.ConfigError, match="by a URL like"):
        regesta.move(small_library.project, "elsewhere.sqlite")


def test_a_copy_that_differs_is_taken_back(small_library, url, monkeypatch):
    def garble(source, target, copy=admin.copy_tables):
        copy(source, target)
        target.connection.exec_driver_sql("UPDATE records SET origin = 'x' WHERE id = 2")

    with monkeypatch.context() as patch:
        patch.setattr(admin, "copy_tables", garble)
        with pytest.raises(regesta.RegestaError, match='the table "records" differs'):
            regesta.move(small_library.project, url)
    assert regesta.move(regesta.load_project(small_library.folder), url).rows["records"] == 3


def test_a_move_that_was_cut_short_after_the_copy_can_be_repeated(small_library, url, monkeypatch):
    project = small_library.project
    with monkeypatch.context() as patch:
        patch.delattr(os, "fsync")
        with pytest.raises(AttributeError):
            regesta.move(project, url)
    assert regesta.move(regesta.load_project(small_library.folder), url).rows["records"] == 3


def test_a_server_that_was_not_restarted_saves_nothing_to_the_old_file(small_library, url):
    regesta.move(earlier := small_library.project, url)
    with pytest.raises(regesta.RegestaError, match="has moved to PostgreSQL"):
        add_user(earlier, "ada")
    small_library.remove(".regesta/store.sqlite.moved")
    assert small_library.run().exit_status == 0


@pytest.mark.parametrize("work", ["run", "images", "enrichment"])
def test_nothing_is_moved_while_the_project_is_at_work(small_library, url, work):
    busy = pytest.raises(regesta.RegestaError, match="another run is at work")
    with small_library.project.open_store() as store, store.locked(work), busy:
        regesta.move(small_library.project, url)
