import pytest

from regesta import ConfigError, load_project
from regesta.mapping.protocol import MappingSpec

SOURCE = '[sources.main]\nfiles = "data"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, name="regesta.toml"):
        (tmp_path / name).write_text(text)
        return load_project(tmp_path / name)

    return load


def test_with_no_sink_and_no_store_both_lie_beside_the_file(load, tmp_path):
    project = load(SOURCE)

    assert project.store == tmp_path / ".regesta/store.sqlite"
    assert project.sink_places == {"index": str(tmp_path / ".regesta/index")}


def test_a_second_project_in_the_folder_has_a_store_of_its_own(load, tmp_path):
    assert load(SOURCE, "maps.toml").store == tmp_path / ".regesta/maps/store.sqlite"


def test_a_mapping_may_be_one_name_and_parameters_may_be_numbers(load, tmp_path):
    project = load("\ufeff" + SOURCE + 'mapping = "marc-finc"\nparams = { source_id = 3 }')

    assert project.sources[0].mapping == MappingSpec(
        ("marc-finc",), {"source_id": "3"}, str(tmp_path)
    )


def test_references_are_filled_in_and_hidden_again(load, monkeypatch):
    monkeypatch.setenv("STORE_PASSWORD", "hunter2")
    project = load('store = "postgresql://me:${STORE_PASSWORD}@127.0.0.1/$${NAME}"\n' + SOURCE)

    assert project.store == "postgresql://me:hunter2@127.0.0.1/${NAME}"
    assert project.secrets.hide("wrong: hunter2") == "wrong: ${STORE_PASSWORD}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no source"),
        ("[sources.main\n", "not valid TOML: .*line 1"),
        ('[source.main]\nfiles = "data"', 'no setting "source". Did you mean "sources"'),
        ('[sources]\nfiles = "data"', r"must be a table with a name, such as \[sources.main\]"),
        ('[[sources]]\nfiles = "data"', '"sources" must be a table'),
        ('[sources.main]\nfile = "data"', r"\[sources.main\]: a source needs one of the keys"),
        (SOURCE + 'mappings = "marc-finc"', 'no setting "mappings". Did you mean "mapping"'),
        (SOURCE + 'mapping = "marc-fink"', r'\[sources.main\]: .*Did you mean "marc-finc"'),
        (SOURCE + "params = { a = { b = 1 } }", 'the parameter "a" must be text'),
        ('[sources.main]\nfiles = "${NOT_SET_HERE}"', "variable NOT_SET_HERE is not set"),
        (SOURCE + '[sinks.core]\nsorl = "x"', r'\[sinks.core\]: .*Did you mean "solr"'),
        (SOURCE + '[sinks.a]\nfile = "x"\n[sinks.b]\nfile = "x"', "write to one place"),
        ('[sources.a]\nfiles = "*.jsonl"\n[sinks.a]\nfile = "all.jsonl"', "would be read again"),
        (SOURCE + '[sinks.a]\nfile = "data/all.jsonl"', "would be read again"),
    ],
)
def test_a_mistake_is_named_with_its_cure(load, text, message):
    with pytest.raises(ConfigError, match=message):
        load(text)


def test_a_store_that_is_neither_kind_is_refused_without_its_password(load):
    with pytest.raises(ConfigError, match="must be a path, or a URL") as caught:
        load('store = "mysql://me:hunter2@127.0.0.1/books"\n' + SOURCE).open_store()

    assert "hunter2" not in str(caught.value)
