"""With no option set, nothing is lost by a slip, and nothing private shows."""

import os
import stat
import threading
import time

import pytest

import regesta
from regesta.errors import ConfigError, RegestaError
from regesta.store.engines import StoreBusy
from support.projects import MAPPING, Library, books


def test_undo_empties_a_source_only_if_that_is_accepted(library):
    library.write("data/a.jsonl", books(3))
    library.run()
    with pytest.raises(RegestaError, match=r"\(3 documents\).*undo --accept") as held:
        regesta.undo(library.project, jobs=1)
    assert (held.value.exit_status, len(library.documents())) == (3, 3)
    assert regesta.undo(library.project, jobs=1, accept=True).undone.removed == 3


def test_undo_holds_as_many_removals_as_a_run_would(plain_library, regesta):
    for count in (1, 102, 202):
        plain_library.write("data/a.jsonl", books(count))
        plain_library.run()
    assert [regesta("undo", "-j1").status for _ in range(2)] == [0, 3]
    assert regesta("undo", "-j1", "--accept").status == 0
    assert list(plain_library.documents()) == ["b0"]


def test_undo_of_new_ids_for_old_ones_is_not_held(plain_library):
    for records in (books(2), books(2, 4)):
        plain_library.write("data/a.jsonl", records)
        plain_library.run()
    regesta.undo(plain_library.project, jobs=1)
    assert list(plain_library.documents()) == ["b0", "b1"]


def test_a_project_does_not_run_on_the_database_of_another(tmp_path, postgres):
    url = postgres.new_database()
    staff, portal = Library(tmp_path / "staff", url), Library(tmp_path / "portal", url)
    staff.write("data/a.jsonl", books(1))
    staff.run()
    portal.settings["sources"] = staff.settings["sources"] = {"posters": {"files": "posters"}}

    with pytest.raises(ConfigError, match=r'the source "main".*needs its own database'):
        portal.run()
    staff.write("posters/a.jsonl", books(1, 2))
    assert staff.run().records.written == 1


def test_a_plan_gives_way_to_a_run(library, monkeypatch):
    library.write("data/a.jsonl", books(2))
    library.run()
    library.map_with(MAPPING)
    project, reports = library.project, []
    night = threading.Thread(target=lambda: reports.append(regesta.run(project, jobs=1)))

    def endless_remap(store, mapper, source_run, run, on_mapped):
        night.start()
        for _ in range(6_000):
            on_mapped(1)
            time.sleep(0.01)

    monkeypatch.setattr("regesta.pipeline.dry_run.remap", endless_remap)
    with pytest.raises(RegestaError, match="given way to a run"):
        regesta.plan(project, jobs=1)
    night.join()
    assert reports[0].exit_status == 0
    with project.open_store() as store, store.locked(), pytest.raises(StoreBusy):
        regesta.plan(project, jobs=1)


def test_visitors_do_not_learn_when_a_private_value_changed(library, monkeypatch):
    fields = {
        "title": {"public": True},
        "maker.name": {"public": True},
        "shown": {"role": "visible"},
    }
    library.settings["schema"] = {"fields": fields}
    record, times = {"id": "jug", "title": "Jug", "shown": True}, []
    edits = [
        {"maker": {"name": "Ida"}},
        {"price": 5},
        {"maker": {"name": "Ida", "phone": "7"}},
        {"maker": {"name": "Ada"}},
        {"shown": False},
        {"shown": True},
    ]
    for night, edit in enumerate(edits, 1):
        monkeypatch.setattr("regesta.store.runs.now", lambda night=night: night)
        monkeypatch.setattr("regesta.store.publish.now", lambda night=night: night)
        record |= edit
        library.write("data/a.jsonl", [record])
        library.run()
        with regesta.Catalogue(library.project) as catalogue:
            times += [item.updated.timestamp() for item in catalogue.get(["jug"])]
    assert times == [1, 1, 1, 4, 6]


@pytest.mark.parametrize(
    ("umask", "file", "folder"), [(0o022, 0o640, 0o750), (0o002, 0o660, 0o770)]
)
def test_what_holds_private_data_is_closed_to_other_users(plain_library, umask, file, folder):
    home = plain_library.folder
    data = plain_library.write("data/a.jsonl", [*books(1), "{broken"])
    before = os.umask(umask)
    try:
        plain_library.run()
        regesta.convert(data, home / "out.jsonl", jobs=1)
        regesta.backup(plain_library.project, home / "backup")
        with plain_library.project.open_copies().staging_folder():
            pass
    finally:
        os.umask(before)
    modes = {
        ".regesta/store.sqlite": file,
        ".regesta/index": folder,
        ".regesta/images": folder,
        "out.jsonl.rejects.jsonl": file,
        "backup": 0o600,
    }
    assert {name: stat.S_IMODE((home / name).stat().st_mode) for name in modes} == modes
    assert ungrouped(home / ".regesta", file) == []


def ungrouped(folder, mode):
    """What withholds some of these rights from the group, in which the portal's user may be."""
    return [it.name for it in folder.rglob("*") if mode & stat.S_IRWXG & ~it.stat().st_mode]
