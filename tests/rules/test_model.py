"""Whatever happens on the way, a project ends where a clean rebuild of its sources ends.

The expectation is worked out twice: by a plain model of the rules, and by a real rebuild. On the
way, status 0 and `healthy` are given only if that is so already, and visitors see nothing private.
"""

import gzip
import os
import random
import shutil
import time
from collections import Counter
from contextlib import contextmanager, suppress

import pytest

import regesta
from regesta.errors import RegestaError
from regesta.model.query import NotReady
from regesta.store.faults import find_id_conflicts
from support.killing import Killer
from support.projects import Library, oai_xml
from support.solr import schema_xml

SEEDS = range(int(os.environ.get("REGESTA_SEEDS", "3")))
NIGHTS = 22
KEYS = [f"k{number}" for number in range(24)]
SOURCES = ("files", "harvested", "updates")
FLAGS = {"A": "yes", "B": "true", "C": "yes", "D": "no"}  # by title
SCHEMA = {
    "fields": {
        "title": {"role": ["title", "facet"], "public": True},
        "note": {"role": ["text", "facet"]},
        "shown": {"role": "visible"},
    }
}


class World:
    """Three sources as plain lists, and a mapping as three switches.

    A record is (key, number, title), and a deletion has no title.
    """

    def __init__(self, library, seed):
        self.library, self.random = library, random.Random(seed)
        self.order = list(SOURCES)
        self.names = {source: source for source in SOURCES}
        self.files = {source: {"0": [self.record()]} for source in SOURCES}
        self.id_field, self.skips_c, self.suffix = "key", False, ""
        self.damaged = set()
        self.flags = dict(FLAGS)

    def record(self):
        pick = self.random.choice
        return pick(KEYS), pick(KEYS), pick(["A", "B", "C", "D", None])

    def change_a_file(self):
        source = self.random.choice(["files", "harvested"])
        files, pick = self.files[source], self.random.choice
        records = files.setdefault(str(self.random.randrange(4)), [])
        match self.random.randrange(7):
            case 0 | 1:
                records += [self.record() for _ in range(self.random.randint(2, 8))]
            case 2 if records:
                records[self.random.randrange(len(records))] = self.record()
            case 3 if records:
                moved = records.pop(self.random.randrange(len(records)))
                pick([*files.values(), []]).append(moved)
            case 4:
                self.random.shuffle(records)
            case 5:
                files[str(self.random.randrange(4))] = files.pop(pick(list(files)))
            case 6:
                del pick(list(files.values()))[::2]

    def deliver_updates(self):
        files = self.files["updates"]
        files[str(len(files))] = [self.record() for _ in range(self.random.randint(1, 4))]

    def edit_the_mapping(self):
        self.id_field = self.random.choice(["key", "number"])
        self.skips_c = self.random.random() < 0.4
        self.suffix = self.random.choice(["", "!"])
        self.flags["A"] = self.random.choice(["yes", "yes", "Y"])

    def edit_the_project(self):
        self.random.shuffle(self.order)
        source = self.random.choice(SOURCES)
        self.names[source] = source + self.random.choice(["", "-renamed"])

    def damage_a_file(self):
        source = self.random.choice(["files", "harvested"])
        self.damaged.add((source, self.random.choice(list(self.files[source]))))

    def write(self, library):
        library.sources.clear()
        library.settings["schema"] = SCHEMA
        for source in self.order:
            mode = "updates" if source == "updates" else "snapshot"
            library.sources[self.names[source]] = {
                "files": source,
                "mode": mode,
                "limits": {"more_than": 2},
            }
            library.map_with(self.mapping(source), self.names[source])
            contents = {
                f"{name}.gz": self.content(source, name, records)
                for name, records in self.files[source].items()
                if records
            }
            for path in (library.folder / source).glob("*"):
                if contents.get(path.name) == path.read_bytes():
                    del contents[path.name]
                else:
                    path.unlink()
            for name, content in contents.items():
                library.write(f"{source}/{name}", content)
        library.save()

    def content(self, source, name, records):
        if source == "harvested":
            text = "".join(oai_xml(key, title, number) for key, number, title in records)
            text = f"<all>{text}</all>"
        else:
            text = "".join(
                f'{{"key": "{key}", "number": "{number}", "title": "{title or "gone"}"}}\n'
                for key, number, title in records
            )
        packed = gzip.compress(text.encode(), mtime=0)
        return packed[: len(packed) * 3 // 4] if (source, name) in self.damaged else packed

    def mapping(self, source):
        harvested = source == "harvested"
        id = {"key": 'meta("id")', "number": "identifier"}[self.id_field]
        flags = ", ".join(f'{title} = "{flag}"' for title, flag in self.flags.items())
        return f"""format = "{"dc" if harvested else "json"}"
            skip.gone = 'title | is("gone"{', "C"' if self.skips_c else ""})'
            fields.id = '{id if harvested else self.id_field} | first'
            fields.title = 'title, value("{source}{self.suffix}") | join(" ")'
            fields.note = 'value("secret")'
            fields.shown = 'title | lookup("flags") | first'
            tables.flags = {{ {flags} }}
        """

    def expected(self):
        titles = {}
        for source in reversed(self.order):
            latest = {}
            for _, records in sorted(self.files[source].items(), key=lambda item: int(item[0])):
                for key, number, title in records:
                    id = key if self.id_field == "key" else number
                    identity = key if source == "harvested" else id
                    latest.pop(identity, None)
                    latest[identity] = id, title
            for id, title in latest.values():
                if title and not (self.skips_c and title == "C"):
                    titles[id] = f"{title} {source}{self.suffix}"
        return titles

    def visible(self):
        titles = self.expected().items()
        return {id: title for id, title in titles if self.flags[title[0]] in ("yes", "true")}


@contextmanager
def out_of_order(path):
    """While this lasts nothing can be written under `path`."""
    aside = path.with_name("aside")
    path.mkdir(exist_ok=True)
    path.rename(aside)
    path.write_text("not a folder")
    yield
    path.unlink()
    aside.rename(path)


def patiently(action):
    """PostgreSQL takes a moment to notice that the holder of its lock has died."""
    for _ in range(100):
        try:
            return action()
        except RegestaError as error:
            if "another run" not in str(error):
                raise
            time.sleep(0.05)
    return action()


def settle(library):
    report = patiently(library.run)
    if report.holds:
        report = library.run(*{hold.name for hold in report.holds})
    assert not report.holds
    return report


def check(world, library, core):
    world.damaged.clear()
    world.write(library)
    report = settle(library)
    check_sinks(world, library, core)
    assert library.rejects() == []
    if "Y" not in world.flags.values():
        assert library.status().problems == report.problems == []


def check_claims(world, library, core, report=None):
    """Rule 9: status 0 and `healthy` are given only if all has reached the sinks and visitors."""
    is_healthy = library.status().is_healthy
    if report and report.exit_status == 0:
        assert is_healthy
    if is_healthy:
        check_sinks(world, library, core)
        is_all_misspelt = any(title[0] == "A" for title in world.expected().values())
        assert world.visible() or world.flags["A"] != "Y" or not is_all_misspelt


def seen_by_visitors(library):
    """Rule 10: no hit, total or facet tells of a hidden document or a private field."""
    with regesta.Catalogue(library.project) as catalogue:
        results = catalogue.search(regesta.Query(limit=50, facets=["title"]))
        assert catalogue.search(regesta.Query("secret")).total == 0
        by_id = catalogue.get(KEYS)
    shown = {id for id, each in library.documents().items() if each["shown"] in ("yes", "true")}
    assert {item.id for item in (*results.items, *by_id)} <= shown
    assert {name for item in (*results.items, *by_id) for name in item.fields} <= {"id", "title"}
    assert results.total == len(results.items)
    titles = {item.id: item.fields["title"] for item in results.items}
    return titles, Counter({each.value: each.documents for each in results.facets["title"]})


def check_sinks(world, library, core):
    titles, facet = seen_by_visitors(library)
    assert titles == world.visible()
    assert facet <= Counter(titles.values())
    expected = world.expected()
    assert library.titles() == expected
    assert {each["id"]: each["title"] for each in library.lines("file/all.jsonl")} == expected
    replayed = {}
    for path in sorted((library.folder / "changes").glob("[0-9]*")):
        replayed |= {each["id"]: each.get("title") for each in library.lines(path)}
    assert {id: title for id, title in replayed.items() if title} == expected
    if core:
        assert {each["id"]: each["title"] for each in core.documents()} == expected
    assert regesta.verify(library.project).exit_status == 0


def live_through(library, killer, seed, core=None):
    world = World(library, seed)
    chance = world.random
    library.settings["sinks"] = {
        "index": {"index": "index"},
        "file": {"file": "file/all.jsonl"},
        "changes": {"changes": "changes"},
    } | ({"core": {"solr": core.url}} if core else {})
    check(world, library, core)
    edits = [world.change_a_file] * 7 + [world.deliver_updates, world.edit_the_mapping] * 2
    kills = 0
    for _ in range(NIGHTS):
        for edit in chance.choices([*edits, world.edit_the_project, world.damage_a_file], k=3):
            edit()
        world.write(library)
        last_run, report = library.status().last_run.number, None
        match chance.choice(["kill"] * 5 + ["outage", "outage", "wipe", "undo", "run", "run"]):
            case "kill":
                patiently(lambda: wait_for_the_lock(library))
                kills += killer.run(library.folder / "regesta.toml", chance.randint(1, 50))
                patiently(lambda: wait_for_the_lock(library))
            case "outage":
                sink = chance.choice(list(library.settings["sinks"]))
                with core.down() if sink == "core" else out_of_order(library.folder / sink):
                    report = patiently(library.run)
            case "wipe":
                shutil.rmtree(library.folder / "index", ignore_errors=True)
                report = patiently(library.run)
            case "undo":
                if patiently(library.run).records.written:
                    regesta.undo(library.project, jobs=1, accept=True)
            case "run":
                report = patiently(library.run)
        if library.status().last_run.number > last_run:  # else it was killed before it began
            check_claims(world, library, core, report)
        with suppress(NotReady):
            seen_by_visitors(library)
        if chance.random() < 0.6:  # else one night's trouble meets the next one's
            check(world, library, core)
    check(world, library, core)
    assert kills

    rebuilt = Library(library.folder / "rebuilt")
    world.write(rebuilt)
    rebuilt.run()
    assert rebuilt.documents() == library.documents()
    lost_changes = conflicting_ids(library, "which changed in run")  # a rebuild knows no past
    assert conflicting_ids(rebuilt) | lost_changes == conflicting_ids(library)


def conflicting_ids(library, saying=""):
    with library.project.open_store() as store, store.reading() as transaction:
        _, conflicts = find_id_conflicts(transaction, only_new=False, limit=1000)
    return {conflict.id for conflict in conflicts if saying in str(conflict)}


def wait_for_the_lock(library):
    with library.project.open_store() as store, store.locked():
        pass


@pytest.fixture(scope="module")
def killer():
    with Killer() as killer:
        yield killer


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_every_sink_ends_equal_to_a_clean_rebuild(plain_library, killer, seed):
    live_through(plain_library, killer, seed)


def test_solr_ends_equal_to_a_clean_rebuild_with_the_store_in_postgresql(
    tmp_path, postgres, solr_core, killer
):
    core = solr_core(
        schema_xml("".join(f'<field name="{it}" type="string"/>' for it in SCHEMA["fields"]))
    )
    live_through(Library(tmp_path, postgres.new_database()), killer, "servers", core)
