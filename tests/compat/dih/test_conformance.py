"""The recorded cases, as the projects that `migrate` makes of them."""

import json
import shutil
import tomllib

import pytest

from support.conformance import accept

CASES = ["cached-children", "jda", "jda-original", "multi-root", "nested-delta", "transformers"]


def assert_index_is(recording, case, core, json_fields, changes=None):
    """By the suite's own comparison."""
    suite = accept()
    servers = suite["Servers"](None)
    servers.solr_url = core.server.url
    names = [case / f"{kind}{recording}.jsonl" for kind in ("intended", "expected")]
    expected = suite["read_json_lines"](next(path for path in names if path.exists()))
    expected = [each | (changes or {}).get(each["id"][0], {}) for each in expected]
    sides = (servers.documents(core.name), expected)
    suite["same_records"](*(suite["with_json_parsed"](side, json_fields) for side in sides))


@pytest.mark.parametrize("name", CASES)
def test_a_migrated_project_gives_the_same_index(
    name, shared, mariadb, solr_core, regesta, tmp_path
):
    case = shared / "conformance/dih" / name
    about = json.loads((case / "case.json").read_text("utf-8"))
    json_fields = about.get("json_fields", [])
    mariadb.run((case / "setup.sql").read_text("utf-8"))
    core = solr_core((case / "schema.xml").read_text("utf-8"))
    core.update([{"id": "999999"}])
    shutil.copyfile(case / "data-config.xml", tmp_path / "data-config.xml")
    params = [f"--param={key}={value}" for key, value in about["full"].items()]

    done = regesta(
        "migrate", "data-config.xml", "--solr", core.url, "--database", mariadb.url, *params
    )
    assert done.status == 0, done.stderr
    (tmp_path / "data-config.xml").unlink()
    done = regesta("run", "migrated/regesta.toml")
    assert done.status == (3 if "rejected" in about else 0), done.stderr
    assert_index_is("", case, core, json_fields)

    if "delta" in about:
        mariadb.run((case / "change.sql").read_text("utf-8"))
        assert regesta("run", "migrated/regesta.toml").status == 0
        # That delta was of one entity alone. A project's run also reads the other.
        changes = {"p1": {"title": ["not picked up"]}} if name == "multi-root" else {}
        assert_index_is("-after-delta", case, core, json_fields, changes)
    if name == "jda":
        project = tomllib.loads((tmp_path / "migrated/regesta.toml").read_text("utf-8"))
        visible = {"role": "visible"}
        assert project["schema"]["fields"] == {"enabled": visible, "published": visible}
