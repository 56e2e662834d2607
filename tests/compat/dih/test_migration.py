import tomllib

import pytest

from regesta import load_project, run
from regesta.compat.dih.migration.project import migrate
from regesta.errors import ConfigError


def test_types_transformers_and_special_columns_carry_over(site, tmp_path):
    site.sql("""CREATE TABLE note (item INT, word VARCHAR(20));
        INSERT INTO note VALUES (1, ' oak;elm '), (1, 'secret'), (2, 'ash')""")
    site.configure("""
        <entity name="item" transformer="TemplateTransformer" query="select id, title, changed,
            date(changed) as seen, id * 1.50 as price_s, id * 1e-4 as dose_s, '' as kind,
            cast('Köln' as binary) as blob_s from item">
          <field column="changed" name="changed_s"/>
          <field column="link_s" template="/?q=${dih.functions.encodeUrl(item.title)}&amp;n=${id}"/>
          <entity name="note" transformer="RegexTransformer" query="select word as tag,
              if(word = 'secret', 'true', null) as `$skipRow`, if(word = 'ash', 'true', null)
              as `$skipDoc` from note where item = ${item.id} order by word">
            <field column="tag" splitBy=";"/></entity></entity>""")
    migration = migrate(site.handler(), tmp_path / "new")
    assert (migration.documents, migration.differing) == (2, [])
    run(load_project(tmp_path / "new"))
    assert site.core.documents("id:1") == [
        {
            "id": "1",
            "title": "Weir",
            "kind": "",
            "tag": [" oak", "elm "],
            "seen": "2015-03-01T00:00:00Z",
            "changed_s": "2015-03-01 00:00:00.0",
            "price_s": "1.50",
            "dose_s": "1.0E-4",
            "blob_s": "Köln",
            "link_s": "/?q=Weir&n=1",
        }
    ]


def test_documents_that_would_differ_are_named(site, tmp_path):
    site.configure("""<entity name="item"
        query="select id, if(id = 3, 1, null) as `$deleteDocById` from item"/>""")
    assert migrate(site.handler(), tmp_path / "new").differing == ["1"]


def test_what_has_no_native_equal_is_named_and_nothing_is_written(site, tmp_path):
    site.configure("""<entity name="item" query="select * from item">
        <entity name="n" query="select count(*) as year from erased where id = ${item.id}"/>
        </entity>""")
    with pytest.raises(ConfigError, match='line 2: the entity "n" cannot be migrated'):
        migrate(site.handler(), tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_documents_that_a_solr_query_deletes_are_not_published_by_a_migration(site, tmp_path):
    entity = """<entity name="item" query="select id, changed as seen from item"
        postImportDeleteQuery="%s:[* TO NOW]"/>"""
    site.configure(entity % "seen")
    with pytest.raises(ConfigError, match="deletes by a Solr query"):
        migrate(site.handler(), tmp_path / "new")
    site.configure(entity % "indexed")
    assert migrate(site.handler(), tmp_path / "new").differing == []


def test_a_stored_procedure_has_no_native_equal(site, tmp_path):
    site.configure('<entity name="item" query="call items()"/>')
    with pytest.raises(ConfigError, match="its query is no SELECT"):
        migrate(site.handler(), tmp_path / "new")


def test_no_password_is_written_and_no_project_overwritten(site, tmp_path):
    name = site.database.name
    site.sql(f"GRANT SELECT ON {name}.* TO {name}@localhost IDENTIFIED BY 'opensesame'")
    site.url = site.url.replace("root", f"{name}:opensesame")
    migrate(site.handler(), tmp_path / "new")
    project = tomllib.loads((tmp_path / "new/regesta.toml").read_text())
    assert project["sources"]["item"]["sql"] == "${DATABASE_URL}"
    with pytest.raises(ConfigError, match="exists"):
        migrate(site.handler(), tmp_path / "new")
