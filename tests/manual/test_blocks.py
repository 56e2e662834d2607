"""The manual's files load, its queries fit the schema and its code runs."""

import re
import tomllib

import regesta
from support import dswarm, manual_projects, manual_scenes
from support.manual import blocks, examples


@examples("toml")
def test_each_toml_block_loads_as_a_mapping_or_as_part_of_a_project(block, tmp_path, monkeypatch):
    dswarm.save(tmp_path / "project.json", manual_projects.DSWARM_PROJECT)
    if tomllib.loads(block.text).keys() & {"format", "extends"}:
        (tmp_path / "mapping.toml").write_text(block.text)
        assert regesta.check(tmp_path / "mapping.toml").failures == []
    else:
        for name in re.findall(r"\$\{(\w+)\}", "".join(each.text for each in blocks("toml"))):
            monkeypatch.setenv(name, manual_projects.VARIABLES.get(name, "invented"))
        manual_projects.load_every_table(manual_projects.completed(block, tmp_path))


@examples("graphql")
def test_each_graphql_block_fits_the_schema(block):
    import graphql

    from regesta.web.graphql.schema import SCHEMA

    assert graphql.validate(SCHEMA._schema, graphql.parse(block.text)) == []


@examples("python", marks=manual_scenes.marks)
def test_each_python_block_runs(block, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    code, names = manual_scenes.stage(block, tmp_path, request)
    exec(compile(code, str(block), "exec"), {"regesta": regesta, **names})
