from itertools import islice

import pytest

from regesta.editor.collection import RecordQuery, find_record, plan_of
from regesta.editor.draft import Draft, saved_text
from regesta.editor.preview import preview
from regesta.editor.records import LAST
from regesta.editor.workspace import workspace_for_files, workspace_for_source
from regesta.errors import ConfigError
from regesta.formats.format import ReadOptions
from regesta.mapping.protocol import MappingSpec
from support.projects import MAPPING, books

MARC = "=001  b17\n=245  10$aWeirs :$bb17 /$cby Ann.\n=650  \\0$aWeirs :\n"


def test_a_project_shows_its_stored_records_and_plans_against_what_is_published(library, tmp_path):
    library.sources["other"] = {"files": "more"}
    library.write("data/a.jsonl", books(3))
    library.write("more/b.jsonl", books(3, 5))
    library.map_with(MAPPING)
    library.map_with(MAPPING, "other")
    library.run()
    library.remove("more/b.jsonl")
    project, draft = library.project, Draft(MAPPING.replace("title | first", "title | upper"))
    workspace = workspace_for_source(project, project.sources[1], tmp_path / "scratch")
    assert [n for n, _ in islice(workspace.records.read_from(LAST, backwards=True), 9)] == [5, 4]
    assert preview(workspace, draft, 6).document == {"id": "b3", "title": ["BOOK 3"]}
    assert find_record(workspace, draft, RecordQuery("id", "b4"), 4) == 5
    assert plan_of(workspace, draft).fields["title"].changed.count == 2
    assert library.titles()["b3"] == "Book 3"


def test_a_source_with_only_a_preset_gets_a_layer_that_extends_it(plain_library, tmp_path):
    plain_library.write("data/a.mrk", MARC)
    project = plain_library.project
    workspace = workspace_for_source(project, project.sources[0], tmp_path / "scratch")
    assert saved_text(workspace).text == 'extends = "marc-finc"\n'
    assert workspace.notes[0].endswith('mapping = "mappings/main.toml"')
    assert preview(workspace, Draft(workspace.initial_text), 0).document["record_id"] == "b17"


def test_a_file_that_other_sources_use_too_is_said_to_be_so(library, tmp_path):
    library.sources["other"] = {"files": "more", "mapping": "other.toml"}
    library.sources["main"]["mapping"] = "house.toml"
    (library.folder / "house.toml").write_text(MAPPING)
    (library.folder / "other.toml").write_text('extends = "house.toml"')
    library.write("data/a.jsonl", books(1))
    library.write("more/a.jsonl", books(1))
    project = library.project
    main, other = (
        workspace_for_source(project, it, tmp_path / "x").notes for it in project.sources
    )
    assert "house.toml also applies to other" in main[0]
    assert other == []


def opened_on(folder, name, records, *layers):
    (folder / name).write_text(records)
    spec = MappingSpec(layers)
    return workspace_for_files([name], spec, ReadOptions(), None, folder / "scratch")


@pytest.mark.parametrize(
    ("layers", "target"),
    [
        ((), "topic"),
        (("lido-museum",), "epoch"),
        (("ours.toml",), "topic"),
        (("new.toml",), "epoch"),
    ],
)
def test_the_fields_on_offer_are_those_of_the_preset_in_use(tmp_path, monkeypatch, layers, target):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.toml").write_text('extends = "lido-finc"')
    lido = '<lido xmlns="http://www.lido-schema.org"><lidoRecID>1</lidoRecID></lido>'
    fields = opened_on(tmp_path, "a.xml", lido, *layers).schema.fields
    assert {"topic", "epoch"} & {it.name for it in fields} == {target}


def test_a_file_that_happens_to_be_there_does_not_replace_the_preset_asked_for(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mapping.toml").write_text("format = 'marc'\nfields.id = '001'")
    with pytest.raises(ConfigError, match=r"-m marc-finc -m NEW\.toml"):
        opened_on(tmp_path, "a.mrk", MARC, "marc-finc")
    (tmp_path / "mapping.toml").write_text("extends = 'marc-finc'")
    assert opened_on(tmp_path, "a.mrk", MARC, "marc-finc").file == tmp_path / "mapping.toml"
