import pytest

import regesta
from regesta.editor.draft import ChangedOnDisk, Draft
from regesta.editor.edits import AddEntry, AddStep, MapField
from regesta.editor.tables import TableRow
from regesta.errors import ConfigError

CSV = "no,kind\n1,pot\n2,tool\n"
PLAIN = "format = 'csv'\nfields.id = 'no'\n"
LOOKUP = PLAIN + "fields.kind = 'kind | lookup(\"kinds.csv\")'\n"
FIRST = ["base", "from", 0]
STEPS = """import pathlib, regesta
pathlib.Path("ran").touch()
@regesta.step
def twice(value: str) -> str:
    return value * 2
"""


@pytest.mark.parametrize(
    "typed",
    [
        "python = 'steps.py'",
        "extends = 'other.toml'",
        "extends = '../other.toml'",
        "tables.unused = 'private.csv'",
        "fields.x = 'kind | lookup(\"private.csv\")'",
        "fields.x = 'kind | lookup(table=\"private.csv\")'",
        "fields.x = 'kind | lookup(\"tables/../private.csv\")'",
        "fields.x = 'kind | lookup(\"tables/link.csv\")'",
        "fields.x = 'kind | lookup(\"tables/new.py\")'",
        "params.p = 'private.csv'",
        "params.p = 'private'\nfields.x = 'kind | lookup(param(\"p\"))'",
        "params.p = 't'\ntables.t.a = 'b'\nfields.x = 'kind | lookup(param(\"p\"))'\n"
        "example = [{ record = { no = 1, kind = 'pot' }, params.p = 'private', expect.x = 'y' }]",
    ],
)
def test_typed_text_cannot_name_a_file_that_the_saved_mapping_does_not(editing, tmp_path, typed):
    (tmp_path / "steps.py").write_text(STEPS)
    (tmp_path / "other.toml").write_text("python = 'steps.py'")
    for name in ("private.csv", "private"):
        (tmp_path / name).write_text("pot,SECRET\n")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/link.csv").symlink_to(tmp_path / "private.csv")
    session = editing("a.csv", CSV, PLAIN)
    session.draft = Draft(PLAIN + typed)
    shown = session.preview()
    assert "only files that the saved mapping names" in shown.problems[0].message
    assert "SECRET" not in repr(shown)
    with pytest.raises(ConfigError, match="only files"):
        session.save()
    assert (session.file.read_text(), (tmp_path / "ran").exists()) == (PLAIN, False)


def test_a_default_that_only_another_source_would_use_cannot_name_a_file(editing, tmp_path):
    (tmp_path / "private").write_text("pot,SECRET\n")
    saved = PLAIN + "params.p = 't'\ntables.t.a = 'b'\nfields.x = 'kind | lookup(param(\"p\"))'"
    session = editing("a.csv", CSV, saved, p="t")
    session.draft = Draft(saved.replace("p = 't'", "p = 'private'"))
    with pytest.raises(ConfigError, match="only files"):
        session.save()


def test_the_python_steps_of_the_saved_mapping_run(editing, tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    session = editing("a.csv", CSV, f"python = 'steps.py'\n{PLAIN}")
    assert session.preview(f"{session.draft.text}fields.x = 'kind | twice'").document["x"] == [
        "potpot"
    ]


@pytest.mark.parametrize("table", ["a.csv", "steps.py", "own.toml", "new.csv", "../new.csv", "\0"])
def test_rows_go_into_table_files_only(editing, tmp_path, table):
    (tmp_path / "steps.py").write_text(STEPS)
    session = editing("a.csv", CSV, f"python = 'steps.py'\n{PLAIN}")
    session.draft = Draft(session.draft.text, (TableRow(table, "import os", "x"),))
    with pytest.raises(ConfigError, match="not a table file"):
        session.save()
    assert [(tmp_path / name).read_text() for name in ("a.csv", "steps.py")] == [CSV, STEPS]


def test_a_miss_is_added_to_its_file_in_that_files_style_and_only_on_saving(editing, tmp_path):
    table, old = tmp_path / "kinds.csv", b"\xef\xbb\xbftool;Tool\r\nkey;Key"
    table.write_bytes(old)
    session = editing("a.csv", CSV, LOOKUP)
    assert session.preview().misses == [("kinds.csv", "pot")]
    session.edit(AddEntry("kinds.csv", "pot", "Pot; jug"))
    assert (session.preview().document["kind"], table.read_bytes()) == (["Pot; jug"], old)
    session.save()
    assert table.read_bytes() == old + b'\r\npot;"Pot; jug"\r\n'


def test_a_table_in_the_table_folder_is_offered_or_else_made_on_saving(editing, tmp_path):
    session = editing("a.csv", CSV, PLAIN)
    session.edit(
        MapField("k", "kind"), AddStep("k", FIRST, "lookup", {"table": "tables/kinds.csv"})
    )
    session.edit(MapField("n", "no"), AddStep("n", FIRST, "lookup", {"table": "tables/empty.csv"}))
    session.edit(AddEntry("tables/kinds.csv", "pot", "Pot; jug, or vase"))
    assert (session.preview().document["k"], (tmp_path / "tables").exists()) == (
        ["Pot; jug, or vase"],
        False,
    )
    session.save()
    assert next(regesta.documents("a.csv", mapping=session.file))["k"] == ["Pot; jug, or vase"]
    assert session.preview(PLAIN).tables == ["tables/empty.csv", "tables/kinds.csv"]


def test_saving_keeps_a_link_its_line_ends_and_its_byte_order_mark(editing, tmp_path):
    old = b"\xef\xbb\xbf# Ours\r\nformat = 'csv'\r\n[fields]\r\nid = 'no'\r\n"
    (tmp_path / "real.toml").write_bytes(old)
    (tmp_path / "own.toml").symlink_to("real.toml")
    session = editing("a.csv", CSV)
    session.edit(MapField("k", "kind"))
    session.save()
    assert (session.file.is_symlink(), session.file.read_bytes()) == (True, old + b"k = 'kind'\r\n")


def test_a_key_that_someone_else_has_added_meanwhile_stops_the_save(editing, tmp_path):
    (tmp_path / "kinds.csv").write_text("tool,Tool\n")
    session = editing("a.csv", CSV, LOOKUP)
    session.edit(AddEntry("kinds.csv", "pot", "Pot"))
    (tmp_path / "kinds.csv").write_text("tool,Tool\npot,Vessel\n")
    with pytest.raises(ChangedOnDisk, match='has "pot" by now'):
        session.save()


def test_a_file_that_appeared_meanwhile_is_not_overwritten(editing):
    session = editing("a.csv", CSV)
    session.draft = Draft(PLAIN)
    session.file.write_text("# theirs\n")
    with pytest.raises(ChangedOnDisk, match="has changed on disk"):
        session.save()
    assert session.file.read_text() == "# theirs\n"
