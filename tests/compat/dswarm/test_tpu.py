import json

import pytest

from support.dswarm import expression, mapping, project, save

PROPERTIES = {
    "resource.watchfolder": "source",
    "configuration.name": "csv.json",
    "prototype.projectIDs": "one, two",
    "prototype.projectID": "unused",
    "prototype.outputDataModelID": "out",
    "export.mime_type": "application/jsc+ldj",
    "results.folder": "results",
    "engine.dswarm.api": "http://dswarm.example/dmp/",
}


@pytest.fixture
def tpu(tmp_path, regesta):
    """Runs conf/config.properties from the folder above, with some properties changed."""
    conf = tmp_path / "conf"
    save(conf / "projects/one.json", project(mapping("n", "id"), keep={"n": "never"}))
    save(conf / "projects/two.json", project(mapping("title", "title"), mapping("n", "title")))
    save(conf / "filters/odd.json", {"expression": expression({"n": "[13]"})})
    save(conf / "csv.json", {"parameters": {"storage_type": "csv"}})
    (conf / "source").mkdir()
    (conf / "source/b.csv").write_text("n;title\n3;Sluices\n")
    (conf / "source/a.csv").write_text("n;title\n1;Weirs\n2;Locks\n")

    def run(changes=(), *options, command="run"):
        lines = [f"{key}={value} " for key, value in (PROPERTIES | dict(changes)).items()]
        (conf / "config.properties").write_text("\r\n".join(lines), encoding="latin-1")
        return regesta(command, "conf/config.properties", *options)

    return run


def exports(folder):
    files = sorted(folder.glob("conf/results/*"), key=lambda path: path.stem.rpartition("-")[2])
    return [[json.loads(line) for line in path.read_text().splitlines()] for path in files]


EXPECTED = [
    [{"id": "1", "title": ["1", "Weirs"]}, {"id": "2", "title": ["2", "Locks"]}],
    [{"id": "3", "title": ["3", "Sluices"]}],
]


def test_each_file_gets_a_numbered_export_that_a_rerun_replaces(tpu, tmp_path):
    assert [tpu().status, tpu({"engine.threads": 1}).status] == [0, 0]
    assert exports(tmp_path) == EXPECTED
    assert len(list(tmp_path.glob("conf/results/export-of-out-*-[12].ldj"))) == 2


def test_many_files_are_shared_among_processes(tpu, tmp_path):
    for number in range(4, 9):
        (tmp_path / f"conf/source/c{number}.csv").write_text(f"n;title\n{number};\n")
    assert tpu({}, "-j", 2).status == 0
    assert [records[0]["id"] for records in exports(tmp_path)] == list("1345678")


def test_the_other_mode_gives_the_same_records_and_lists_what_has_no_effect(tpu, tmp_path):
    done = tpu({"ingest.do": "true", "export.do": "true", "task.do_export_on_the_fly": "false"})
    assert exports(tmp_path) == EXPECTED
    assert "effect here: prototype.projectID, engine.dswarm.api, ingest.do," in done.stderr
    assert done.stderr.count("ingest.do") == 1


def test_only_the_named_skip_filter_applies(tpu, tmp_path):
    tpu({"prototype.skipFilterID": "odd"}, "--report", "report.json")
    assert [[each["id"] for each in records] for records in exports(tmp_path)] == [["1"], ["3"]]
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["read"], report["skipped"], len(report["exports"])) == (3, 1, 2)


def test_nothing_is_written_if_results_are_not_to_persist(tpu, tmp_path):
    done = tpu({"results.persistInFolder": "FALSE"})
    assert (done.status, exports(tmp_path)) == (0, [])
    assert "Nothing was kept" in done.stderr


def test_projects_can_be_kept_elsewhere(tpu, tmp_path):
    (tmp_path / "conf/projects").rename(tmp_path / "saved")
    missing = tpu()
    assert missing.status == 2
    assert "-o conf/projects/one.json http://dswarm.example/dmp/projects/one" in missing.stderr
    assert "-o conf/projects/two.json" in missing.stderr
    assert (tpu({}, "--projects", "saved").status, exports(tmp_path)) == (0, EXPECTED)


def test_a_bad_row_is_kept_apart_and_a_bad_file_stops_no_other(tpu, tmp_path):
    (tmp_path / "conf/source/b.csv").write_text("n;title\n3;Sluices\n4\n")
    assert (tpu().status, exports(tmp_path)) == (3, EXPECTED)
    assert json.loads((tmp_path / "conf/config-2.rejects.jsonl").read_text())["data"] == "4\n"
    (tmp_path / "conf/source/z.csv").write_text("")
    done = tpu()
    assert (done.status, exports(tmp_path)) == (1, EXPECTED)
    assert "z.csv: is empty" in done.stderr


def test_a_configuration_from_windows_runs_unchanged(tpu, tmp_path):
    paths = {"resource.watchfolder": r".\\source", "results.folder": r"..\\conf\\results\\"}
    done = tpu({"# für": "Bücher", "project.name": "Bücher"} | paths)
    assert (done.status, exports(tmp_path)) == (0, EXPECTED)


def test_new_records_under_an_old_name_replace_no_export(tpu, tmp_path):
    tpu()
    (tmp_path / "conf/source/b.csv").write_text("n;title\n4;Dams\n")
    done = tpu()
    assert sorted(records[0]["id"] for records in exports(tmp_path)) == ["1", "3", "4"]
    assert "also holds 1 export of earlier runs" in done.stderr


def test_a_subfolder_is_one_input_and_an_entry_without_files_stops_no_other(tpu, tmp_path):
    watched = tmp_path / "conf/source"
    for name in ("a-empty", "part"):
        (watched / name).mkdir()
    (watched / "a-link").symlink_to("nowhere")
    (watched / "b.csv").rename(watched / "part/b.csv")
    done = tpu()
    assert (done.status, done.stderr.count("failed:"), exports(tmp_path)) == (1, 2, EXPECTED)


def test_a_results_folder_in_the_watch_folder_is_no_input(tpu, tmp_path):
    assert [tpu({"results.folder": "source/out"}).status for _ in range(2)] == [0, 0]
    assert len(list(tmp_path.glob("conf/source/out/*"))) == 2


def test_the_output_model_comes_from_the_project_that_holds_it(tpu, tmp_path):
    maps = project(mapping("title", "title"))
    maps["output_data_model"] = {"uuid": "maps", "schema": {"record_class": {"uri": "urn:x#Map"}}}
    save(tmp_path / "conf/projects/two.json", maps)
    asked = {"prototype.outputDataModelID": "maps", "export.mime_type": "application/xml"}
    tpu(asked, "-o", "conf/new", command="migrate")
    for folder, projects in (("old", "one,two"), ("migrated", "new/mapping.toml")):
        tpu(asked | {"prototype.projectIDs": projects, "results.folder": folder})
        assert "<ns1:Maps " in next(tmp_path.glob(f"conf/{folder}/*-1.xml")).read_text()
    assert "no project holds the output model out" in tpu({"prototype.projectIDs": "two"}).stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"export.mime_type": "application/trig"}, 'the export type "application/trig"'),
        ({"prototype.skipFilterID": "lost"}, "the filter lost is missing"),
        ({"resource.watchfolder": "lost"}, "the watch folder conf/lost is missing"),
        ({"results.folder": r"C:\\tpu"}, r"results.folder is the Windows path C:\tpu"),
        ({"results.folder": r"tpu\results"}, "results.folder has a single backslash"),
        ({"prototype.projectIDs": ""}, "the project unused is missing"),
    ],
)
def test_a_wrong_configuration_says_what_is_wrong(tpu, changes, message):
    done = tpu(changes)
    assert (done.status, message in done.stderr) == (2, True)


def test_a_configuration_may_be_in_latin1_as_java_writes_it(tpu, tmp_path):
    assert tpu({"results.folder": "Bücher"}).status == 0
    assert (tmp_path / "conf/Bücher").is_dir()


def test_a_migrated_mapping_can_take_the_place_of_the_projects(tpu, tmp_path):
    assert tpu({}, "-o", "conf/new", command="migrate").status == 0
    assert tpu({"prototype.projectIDs": "new/mapping.toml"}).status == 0
    assert exports(tmp_path) == EXPECTED
