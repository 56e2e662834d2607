"""A dialect and an export that come from an entry point, as a plugin's would."""

import json
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import regesta
from regesta.errors import ConfigError
from regesta.mapping.dialects import DIALECTS, EXPORTS, Dialect, Export
from regesta.mapping.loader import load_mapping
from regesta.mapping.native.rules import Block, Layer, Rule, RuleText
from regesta.mapping.origin import Origin
from regesta.mapping.protocol import Mapping, MappingSpec, OutputField
from regesta.model.document import Mapped
from regesta.sinks.writers import JsonArrayWriter
from support import dswarm
from support.mappings import document, load, record


class Renames(Mapping):
    """A file of lines such as `title = name`, each of which copies a column to a field."""

    fingerprint = "1"

    def __init__(self, file):
        self.columns = dict(line.split(" = ") for line in file.read_text().splitlines())

    def apply(self, record):
        row = json.loads(record.data)
        return Mapped([{field: [row[column]] for field, column in self.columns.items()}])


class RenamesBase:
    dialect, maps_deletions = "renames", False

    def __init__(self, file):
        self.mapping = Renames(file)
        self.format = RuleText("json", Origin(file.name, 1), Path())
        self.origins = {name: Origin(file.name, 1) for name in self.mapping.columns}

    def select(self, field):
        return lambda record: self.mapping.apply(record).documents[0][field]

    def trace_fields(self, record):
        return {}


class RenamesDialect(Dialect):
    description, suffixes, has_selector = "a list of renames", (".renames",), True

    def load(self, files, spec):
        return Renames(*files)

    def load_layer(self, files, spec):
        base = RenamesBase(*files)
        fields = {
            name: Rule((Block(at, (RuleText(f'renames("{name}")', at, Path()),)),))
            for name, at in base.origins.items()
        }
        return Layer(name=files[0].name, is_preset=False, base=base, fields=fields)


def install(monkeypatch, registry, name, part):
    monkeypatch.setattr(registry, "_loaded", {})
    monkeypatch.setattr(EntryPoint, "load", lambda _: part)
    point = EntryPoint(name, "regesta_example:PART", "")
    monkeypatch.setattr(registry, "_entry_points", {name: point})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    install(monkeypatch, DIALECTS, "renames", RenamesDialect())
    (tmp_path / "a.renames").write_text("title = name")
    return tmp_path


def test_a_plugins_dialect_needs_only_apply(folder):
    mapping = load_mapping(MappingSpec(("a.renames",), folder=str(folder)))

    assert document(mapping, record({"name": "Weirs"})) == {"title": ["Weirs"]}
    assert (mapping.output_fields(), mapping.may_give("images")) == ((), True)


def test_native_layers_go_on_top_of_a_plugins_dialect(folder):
    mapping = load(folder, "extends = 'a.renames'\nfields.loud = 'renames(\"title\") | upper'")

    assert document(mapping, record({"name": "Weirs"})) == {"title": ["Weirs"], "loud": ["WEIRS"]}


def test_a_mapping_has_at_most_one_other_dialect(folder):
    dswarm.save(folder / "b.json", dswarm.project(dswarm.mapping("name", "title")))

    with pytest.raises(ConfigError, match="both a list of renames and a d:swarm project"):
        load(folder, "extends = ['a.renames', 'b.json']")


def test_the_selector_of_a_dialect_needs_a_layer_in_it(folder):
    with pytest.raises(ConfigError, match="needs a d:swarm project among the layers"):
        load(folder, "extends = 'a.renames'\nfields.t = 'dswarm(\"title\")'")


@pytest.mark.parametrize("layers", [("data-config.xml",), ("data-config.xml", "marc-finc")])
def test_a_data_config_is_no_mapping_without_its_core(tmp_path, layers):
    (tmp_path / "data-config.xml").write_text("<dataConfig/>")

    with pytest.raises(ConfigError, match='give it to "regesta run"'):
        load_mapping(MappingSpec(layers, folder=str(tmp_path)))


def test_a_plugins_export_is_found_by_its_media_type(tmp_path, monkeypatch):
    export = Export(lambda path, model: JsonArrayWriter(path), lambda model: {"it is only a list"})
    install(monkeypatch, EXPORTS, "text/x-list", export)
    (tmp_path / "in.jsonl").write_text('{"id": "a"}\n')

    report = regesta.convert(tmp_path / "in.jsonl", tmp_path / "out", to="text/x-list", jobs=1)

    assert json.loads((tmp_path / "out").read_text()) == [{"id": "a"}]
    assert report.warnings == {"it is only a list"}


def test_a_native_mapping_lists_its_fields_with_their_types_and_parts(tmp_path):
    rules = """
        format = "json"
        fields.made = 'day | timestamp | first'
        fields.note = { from = "note", hidden = true }
        fields.makers = { each = "makers[*]", fields.name = "name" }
    """

    assert load(tmp_path, rules).output_fields() == (
        OutputField("made", "date"),
        OutputField("makers", "object", (OutputField("name"),)),
    )
