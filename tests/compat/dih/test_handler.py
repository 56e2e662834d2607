import json
from datetime import UTC, datetime, timedelta

import pytest

from regesta.compat.dih.handler import DataImport, last_project
from regesta.errors import ConfigError
from regesta.inspect.plan import plan
from regesta.pipeline.status import status
from regesta.search.heatmap import heatmap
from regesta.search.solr_schema import solr_schema
from support.dih import DELTA_QUERIES, data_config
from support.solr import schema_xml


def add_old_documents(site, ids, **fields):
    site.core.update([{"id": str(each), "title": "old", **fields} for each in ids])


def test_a_first_delta_goes_on_from_the_handlers_stamp_and_reaches_its_documents(site):
    add_old_documents(site, [1, 2, 3, 4])
    properties = "item.last_index_time=2020-01-01 00\\:00\\:00\nlast_index_time=2020-01-01 00:00:00"
    site.file.with_name("dataimport.properties").write_text(properties)
    site.sql("UPDATE item SET changed = '2021-01-01' WHERE id = 1")
    site.sql("INSERT INTO erased VALUES (4, '2021-01-01')")
    assert site.delta().exit_status == 0
    assert site.values() == {"1": "Weir", "2": "old", "3": "old"}
    quiet = site.delta()
    assert (quiet.records.read, quiet.sinks["solr"].found) == (0, "")


def test_a_stamp_set_back_by_hand_counts(site):
    site.full()
    site.sql("UPDATE item SET title = 'Sluice' WHERE id = 1")
    site.file.with_name("dataimport.properties").write_text("last_index_time=2001-01-01 00:00:00")
    site.delta()
    assert site.values()["1"] == "Sluice"


def test_only_an_import_that_cleans_removes_what_no_row_gives(site):
    add_old_documents(site, [9])
    site.full(clean="false")
    site.sql("DELETE FROM item WHERE id = 2")
    site.full(clean="false")
    assert site.core.ids() == ["1", "2", "3", "9"]
    site.full()
    assert site.core.ids() == ["1", "3"]


def test_cleaning_away_most_of_an_adopted_core_is_held_until_accepted(site, regesta):
    add_old_documents(site, range(100, 300))
    report = site.full(accept=["dataimport"])  # nothing has been shown yet
    assert (report.exit_status, report.holds[0].count, len(site.core.ids())) == (3, 200, 203)
    told = regesta("status", "-p", site.file.name).stdout
    assert "exit status 3" in told
    assert "held: solr: 200 of the 203 documents" in told
    assert "repeat the import with --accept solr" in told
    report = site.full(accept=["dataimport"])
    assert (report.exit_status, report.notes, site.core.ids()) == (0, [], ["1", "2", "3"])
    assert status(last_project(site.file)).is_healthy


def test_an_empty_table_does_not_empty_an_adopted_core(site):
    add_old_documents(site, [1, 2])
    site.sql("DELETE FROM item")
    assert site.full().exit_status == 3
    assert site.core.ids() == ["1", "2"]


def test_a_rejected_row_keeps_its_document_and_an_edit_brings_it_in(site):
    add_old_documents(site, [2, 9])
    site.sql("UPDATE item SET title = '1,900' WHERE id != 2")
    entity = f"""<entity name="item" query="select * from item" {DELTA_QUERIES} transformer="%s">
        <field column="year" sourceColName="title" formatStyle="integer"/></entity>"""
    site.configure(entity % "NumberFormatTransformer")
    assert site.full().exit_status == 3
    assert site.values() == {"1": "1,900", "2": "old", "3": "1,900"}
    site.configure(entity % "")
    site.delta()
    assert site.values()["2"] == "Lock"


def test_the_delete_queries_clean_only_their_own_part(site):
    add_old_documents(site, [8], kind="item")
    add_old_documents(site, [9], kind="map")
    site.configure("""<entity name="item" query="select id, title, 'item' as kind from item"
        preImportDeleteQuery="kind:item" postImportDeleteQuery="title:Quay"/>""")
    assert site.full().exit_status == 0
    assert site.core.ids() == ["1", "2", "9"]
    site.sql("DELETE FROM item WHERE id = 1; UPDATE item SET title = 'Dock' WHERE id = 3")
    site.full()
    assert site.core.ids() == ["2", "3", "9"]


def test_a_delete_query_on_the_rows_own_dates_deletes_them(site):
    site.sql("UPDATE item SET changed = '2999-01-01' WHERE id = 2")
    site.configure("""<entity name="item" query="select id, changed as seen from item"
        postImportDeleteQuery="seen:[NOW TO *]"/>""")
    site.full()
    assert site.core.ids() == ["1", "3"]


def test_a_delete_query_on_solrs_own_stamp_keeps_unchanged_documents(site):
    site.configure("""<entity name="item" query="select id from item"
        postImportDeleteQuery="_root_:[* TO *]"/>""")
    site.full()
    assert site.full().exit_status == 0
    assert site.core.ids() == ["1", "2", "3"]


def test_a_query_in_a_row_deletes_what_came_before_it(site):
    site.configure("""<entity name="item" query="select id, 'weir' as kind,
        if(id = 2, 'kind:weir', null) as `$deleteDocByQuery` from item order by id"/>""")
    add_old_documents(site, [9], kind="weir")
    site.full(clean="false")
    assert site.core.ids() == ["2", "3"]


def test_a_row_deletes_by_id_and_the_document_stays_away_when_that_row_changes(site):
    site.sql("ALTER TABLE item ADD replaces INT")
    query = "select id, title, replaces as `$deleteDocById` from item"
    site.configure(f'<entity name="item" query="{query}" {DELTA_QUERIES}/>')
    site.full()
    for replaces in ("1", "NULL"):
        site.sql(f"UPDATE item SET replaces = {replaces}, changed = NOW() WHERE id = 3")
        site.delta()
        assert site.core.ids() == ["2", "3"]


def test_the_last_row_of_one_key_wins_on_every_run(site):
    query = "select 1 as id, title from item order by item.id ${dih.request.order}"
    site.configure(f'<entity name="item" query="{query}"/>')
    for order, title in (("asc", "Quay"), ("desc", "Weir"), ("asc", "Quay")):
        assert site.full(order=order).exit_status == 0
        assert site.values() == {"1": title}


def test_start_and_rows_take_a_slice_and_leave_the_stamp(site):
    site.full(start="1", rows="1")
    assert site.core.ids() == ["2"]
    site.delta()
    assert site.core.ids() == ["1", "2", "3"]


def test_a_child_query_sees_its_parents_transformed_column(site):
    site.configure(r"""<entity name="item" transformer="RegexTransformer"
        query="select id, concat('no. ', id + 1) as ref from item">
        <field column="next" sourceColName="ref" regex="(\d+)"/>
        <entity name="other" query="select title from item where id = ${item.next}"/></entity>""")
    site.full()
    assert site.values() == {"1": "Lock", "2": "Quay", "3": None}


def test_a_failing_child_query_is_reported_and_passed_over_if_on_error_says_so(site):
    site.configure("""<entity name="item" query="select * from item">
        <entity name="tag" onError="continue" query="select x from gone where id = ${item.id}"/>
        </entity>""")
    report = site.full()
    assert site.core.ids() == ["1", "2", "3"]
    assert list(report.records.notices) == ['a query of "tag" failed, and onError lets that pass']


def test_a_core_may_have_another_key_and_an_id_field_besides(site, solr_core):
    fields = '<field name="id" type="integer"/>'
    core = solr_core(schema_xml(fields, key="title"))
    site.configure('<entity name="item" query="select * from item where id = 1"/>')
    core.update([{"title": "Dock"}])
    assert DataImport(site.file, core.url, [site.url]).run().exit_status == 0
    assert core.documents() == [{"title": "Weir", "id": 1}]


def test_transformers_and_evaluators_can_be_supplied_in_python(site):
    site.configure("""<entity name="item" transformer="script:twice,org.example.Shout"
        query="select * from item where id = ${dih.functions.add(dih.request.n, '1')}"/>""")
    site.file.with_suffix(".py").write_text(
        "def twice(row):\n    return [row, row | {'id': row['changed'].year}]\n"
        "def Shout(row):\n    return row | {'title': row['title'].upper()}\n"
        "def add(a, b):\n    return int(a) + int(b)\n"
    )
    site.full(n="1")
    assert site.values() == {"2": "LOCK", "2015": "LOCK"}


def test_the_files_own_jdbc_url_is_used_and_its_password_stays_out_of_sight(site, regesta):
    name, port = site.database.name, site.database.server.port
    site.sql(f"CREATE USER {name}@localhost IDENTIFIED BY 'p@ss/w0rd'")
    site.sql(f"GRANT SELECT ON {name}.* TO {name}@localhost")
    source = f"""<dataSource url="jdbc:mysql://127.0.0.1:{port}/{name}?useSSL=false&amp;user={name}"
        password="${{db.password}}" driver="com.mysql.jdbc.Driver"/>"""
    entity = '<entity name="item" query="select id, if(id = 2, title, 1) as year from item;"/>'
    site.file.write_text(data_config(entity, source))
    done = regesta("run", site.file.name, "--solr", site.core.url, "--param=db.password=p@ss/w0rd")
    assert (done.status, site.core.ids()) == (3, ["1", "3"])
    assert "`regesta rejects -p data-config.xml`" in done.stderr
    assert 'refused the field "year"' in regesta("rejects", "-p", site.file.name).stdout
    stored = [path for path in (site.file.parent / ".regesta").rglob("*") if path.is_file()]
    assert stored
    assert not any(b"w0rd" in path.read_bytes() for path in stored)


def test_everything_unsupported_is_named_at_once_before_anything_is_written(tmp_path, regesta):
    entities = """
        <entity name="item" query="select 1" transformer="script:tidy,org.example.Geo"/>
        <entity name="feed" processor="XPathEntityProcessor" url="feed.xml" forEach="/item"/>"""
    (tmp_path / "data-config.xml").write_text(data_config(entities))
    done = regesta("run", "data-config.xml", "--solr", "http://solr.invalid/solr/items")
    assert done.status == 2
    assert (
        "script:tidy is JavaScript. Write it in Python, in data-config.py: def tidy(" in done.stderr
    )
    assert "org.example.Geo is Java. Write it in Python, in data-config.py: def Geo(" in done.stderr
    assert 'line 3, entity "feed": XPathEntityProcessor is not supported. Read the' in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data-config.xml"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"command": "ful-import"}, 'no command "ful-import"'),
        ({"entity": "itme"}, 'Did you mean "item"'),
        ({"clean": "flase"}, "clean must be true or false"),
        ({"rows": "many"}, "rows must be a number"),
        ({"debug": "true"}, "debug is not supported"),
    ],
)
def test_a_mistyped_parameter_is_refused(tmp_path, params, message):
    file = tmp_path / "data-config.xml"
    file.write_text(data_config('<entity name="item" query="select 1"/>'))
    with pytest.raises(ConfigError, match=message):
        DataImport(file, "http://solr.invalid/solr/items").run(params)


def test_why_tells_how_a_document_was_made(site, regesta):
    site.full()
    done = regesta("why", "2", "-p", site.file.name, "--json")
    assert "item.title" in json.dumps(json.loads(done.stdout))


def test_plan_foresees_only_what_an_edit_of_the_file_does(site):
    site.full()
    assert plan(last_project(site.file), jobs=1).is_empty
    site.configure("""<entity name="item" query="select * from item">
        <field column="title" name="kind"/></entity>""")
    found = plan(last_project(site.file), jobs=1)
    assert (found.updated.count, found.removed.count) == (3, 0)


def test_a_point_added_to_the_file_reaches_the_schema_old_items_and_a_heatmap(site, managed_core):
    site.core = managed_core
    site.configure(f"""<entity name="item" query="select id from item" {DELTA_QUERIES}
        transformer="TemplateTransformer"><field column="north" template="3${{item.id}}"/>
        <field column="point_rpt" template="POINT(141 ${{item.north}})"/></entity>""")
    site.full()
    assert solr_schema(last_project(site.file), apply=True)[0].fields == ["point_rpt"]
    site.delta()
    project = last_project(site.file)
    assert sum(cell.documents for cell in heatmap(project).cells) == 3
    assert not heatmap(project, "nowhere").cells


def test_a_zipper_gives_each_parent_only_its_own_rows(site):
    site.configure("""<entity name="item" query="select id from item order by id">
        <entity name="t" join="zipper" where="owner=item.id"
          query="select id as owner, title as tag from item where id > 1 order by id"/></entity>""")
    site.full()
    assert site.values("tag") == {"1": None, "2": ["Lock"], "3": ["Quay"]}


def test_a_statement_without_rows_and_a_call_in_jdbcs_braces_are_run(site):
    site.sql("CREATE PROCEDURE items() SELECT id, @prefix AS title FROM item WHERE id = 1")
    site.configure("""<entity name="first" query="SET @prefix = 'Upper'"/>
        <entity name="item" query="{call items()}"/>""")
    assert (site.full().exit_status, site.values()) == (0, {"1": "Upper"})


def test_mistakes_that_would_leave_a_field_empty_are_named(site, regesta):
    site.configure("""<entity name="item" query="select * from item">
        <field column="TITLE" name="kind"/> <field column="changed" name="sene"/>
        <entity name="t" query="select title as tag from item where id = ${itme.id}"/></entity>""")
    told = regesta("run", site.file.name, "--solr", site.core.url, "--database", site.url).stderr
    assert '"kind" stays empty, as the column is spelt "title"' in told
    assert 'the core has no field "sene"' in told
    assert '${itme.id} is empty, as no entity "itme" stands above it. Did you mean "item"?' in told


def test_an_entity_with_a_dot_in_its_name_is_refused_if_variables_use_it(tmp_path):
    file = tmp_path / "data-config.xml"
    child = '<entity name="t" query="select * from t where id = ${db.item.id}"/>'
    file.write_text(data_config(f'<entity name="db.item" query="select 1">{child}</entity>'))
    with pytest.raises(ConfigError, match="its name has a dot"):
        DataImport(file, "http://solr.invalid/solr/items")


def test_refusals_keep_their_documents_when_batches_overlap(site):
    site.configure("""<entity name="item"
        query="select seq as id, if(seq % 700, 1900, 'never') as year from seq_1_to_2200"/>""")
    sink = site.full().sinks["solr"]
    assert (sink.written, sink.refused) == (2197, 3)
    assert {*map(str, range(1, 2201))} - {*site.core.ids()} == {"700", "1400", "2100"}


def test_a_delta_finds_edits_after_a_clock_that_was_ahead_is_put_right(site, monkeypatch):
    with monkeypatch.context() as patch:
        ahead = datetime.now(UTC) + timedelta(days=400)
        patch.setattr("regesta.sql.snapshot.read_clock", lambda *_: ahead)
        site.full()
    site.sql("UPDATE item SET title = 'Sluice', changed = CURRENT_TIMESTAMP WHERE id = 1")
    site.delta()
    assert site.values()["1"] == "Sluice"
