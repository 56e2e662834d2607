"""An import loses no data in any of the cases in which the DataImportHandler did."""

import threading
import time
from contextlib import closing

import pytest

from support.dih import DELTA_QUERIES

THREE = {"1": "Weir", "2": "Lock", "3": "Quay"}


def test_the_stamp_is_the_databases_own_time_west_of_utc(site):
    site.url += "?init_command=SET time_zone='-10:00'"
    site.full()
    site.sql("SET time_zone='-10:00'; UPDATE item SET title='Sluice', changed=NOW() WHERE id=1")
    site.delta(overlap_hours="0")
    assert site.values()["1"] == "Sluice"


def test_east_of_utc_old_changes_are_not_read_again(site):
    site.url += "?init_command=SET time_zone='%2B09:00'"
    site.sql("SET time_zone='+09:00'; UPDATE item SET changed = NOW() - INTERVAL 1 HOUR")
    site.full()
    assert site.delta(overlap_hours="0").records.read == 0


def test_a_stamp_that_solr_wrote_in_utc_misses_nothing_west_of_it(site):
    site.url += "?init_command=SET time_zone='-10:00'"
    site.file.with_name("dataimport.properties").write_text(
        r"last_index_time=2020-06-01 12\:00\:00"
    )
    site.sql("UPDATE item SET changed = '2020-06-01 03:00:00' WHERE id = 2")
    site.delta(overlap_hours="0")
    assert site.values() == {"2": "Lock"}


def test_a_row_stamped_in_the_second_of_the_last_import_arrives(site):
    site.url += "?init_command=SET timestamp=1600000000, time_zone='%2B00:00'"  # a stopped clock
    site.full()
    site.sql("UPDATE item SET title = 'Sluice', changed = '2020-09-13 12:26:40' WHERE id = 1")
    site.delta(overlap_hours="0")
    assert site.values()["1"] == "Sluice"


def test_a_row_committed_after_the_import_that_followed_its_stamp_arrives(site):
    with closing(site.database.server.connect(site.database.name, autocommit=False)) as slow:
        slow.query("UPDATE item SET title='Sluice', changed=NOW() - INTERVAL 2 HOUR WHERE id=1")
        site.full()
        slow.commit()
    assert site.values() == THREE
    site.delta()
    assert site.values()["1"] == "Sluice"


def test_an_old_deletion_does_not_remove_a_row_that_has_come_back(site):
    site.sql("INSERT INTO erased VALUES (2, NOW() - INTERVAL 1 HOUR)")
    site.full()
    site.delta()
    assert site.values() == THREE


def test_importing_one_entity_leaves_the_others_stamp(site):
    site.sql("CREATE TABLE place (id CHAR(2), changed DATETIME)")
    site.configure(f"""
        <entity name="item" query="select * from item" {DELTA_QUERIES}/>
        <entity name="place" query="select id from place"
          deltaQuery="select id from place where changed > '${{dih.last_index_time}}'"/>""")
    site.file.with_name("dataimport.properties").write_text("last_index_time=2020-01-01 00:00:00")
    site.sql("INSERT INTO place VALUES ('p1', '2021-01-01'), ('p2', '2019-01-01')")
    site.sql("UPDATE item SET changed = '2021-01-01' WHERE id = 1")
    site.delta(entity="item")
    site.delta(entity="place")
    assert site.core.ids() == ["1", "p1"]


def test_a_refused_document_is_reported_and_offered_again(site):
    site.configure(
        f'<entity name="item" query="select id, title as year from item" {DELTA_QUERIES}/>'
    )
    report = site.full()
    assert (report.exit_status, report.records.rejected) == (3, 3)
    schema = site.core.folder / "conf/schema.xml"
    with site.core.down():
        schema.write_text(
            schema.read_text().replace('"year" type="integer"', '"year" type="string"')
        )
    assert site.delta().exit_status == 0
    assert site.values("year") == THREE


def test_the_index_is_not_emptied_when_solr_refuses_every_document(site):
    site.core.update([{"id": key, "title": title} for key, title in THREE.items()])
    site.configure('<entity name="item" query="select id, title as year from item"/>')
    assert site.full().exit_status == 3
    assert site.values() == THREE


def test_an_error_in_a_later_entity_changes_nothing(site):
    site.full()
    site.sql("UPDATE item SET title = 'Sluice'; DELETE FROM item WHERE id = 3")
    site.configure("""<entity name="item" query="select * from item"/>
        <entity name="typo" query="select * from itme" onError="continue"/>""")
    report = site.full()
    site.core.update({"commit": {}})
    assert report.exit_status == 1
    assert 'the query of "typo" failed' in report.failures[0].message
    assert site.values() == THREE


def test_a_database_that_dies_midway_leaves_the_old_index_whole(site):
    site.full()
    site.core.update([{"id": "left-by-dih", "title": "Dock"}])
    site.configure("""<entity name="item" query="select seq as id, repeat('x', 200) as title,
        sleep(if(seq = 3000, 60, 0)) from seq_1_to_4000"/>""")
    reports = []
    running = threading.Thread(target=lambda: reports.append(site.full()))
    running.start()
    while running.is_alive() and site.progress.documents < 2000:
        time.sleep(0.02)
    with site.database.down():
        running.join()
    site.core.update({"commit": {}})
    assert site.progress.documents >= 2000
    assert reports[0].exit_status == 1
    assert site.values() == THREE | {"left-by-dih": "Dock"}


@pytest.mark.parametrize("prefix", ["item.", ""])
def test_null_in_a_template_costs_the_point_and_not_the_document(site, prefix):
    site.configure(f"""<entity name="item" transformer="TemplateTransformer"
        query="select id, nullif(id, 2) as x, 38.5 as y from item">
        <field column="point" template="POINT(${{{prefix}x}} ${{{prefix}y}})"/></entity>""")
    assert site.full().exit_status == 0
    assert site.values("point") == {"1": "POINT(1 38.5)", "2": None, "3": "POINT(3 38.5)"}


@pytest.mark.parametrize(
    "child",
    [
        'query="select title from item where id = ${item.next}"',
        'query="select title from item where id = ${item.next} limit 1"',
        'query="select id as k, title from item" cacheImpl="MapCache" where="k=item.next"',
    ],
)
def test_a_null_key_finds_no_rows_and_stops_nothing(site, child):
    site.configure(f"""<entity name="item" query="select id, nullif(id + 1, 3) as next from item">
        <entity name="other" {child}/></entity>""")
    assert site.full().exit_status == 0
    assert site.values() == {"1": "Lock", "2": None, "3": None}


def test_a_template_on_the_key_does_not_garble_updates_and_deletions(site):
    site.configure(f"""<entity name="item" pk="id" transformer="TemplateTransformer"
        query="select * from item" {DELTA_QUERIES}
        deltaImportQuery="select * from item where id = ${{dih.delta.id}}">
        <field column="key" name="id" template="item-${{item.id}}"/>
        <field column="id" name="kind" template="x-${{item.id}}"/></entity>""")
    site.full()
    site.sql("UPDATE item SET title = 'Sluice', changed = NOW() WHERE id = 1")
    site.sql("DELETE FROM item WHERE id = 2; INSERT INTO erased VALUES (2, NOW())")
    site.delta()
    assert site.values() == {"item-1": "Sluice", "item-3": "Quay"}


def test_keys_stay_apart_when_the_id_is_made_of_a_column_that_they_lack(site):
    site.configure(f"""<entity name="item" transformer="TemplateTransformer"
        query="select title from item" {DELTA_QUERIES}
        deltaImportQuery="select title from item where id = ${{dih.delta.id}}">
        <field column="key" name="id" template="${{item.title}}"/></entity>""")
    site.delta()
    assert site.core.ids() == ["Lock", "Quay", "Weir"]


def test_a_skip_below_an_outer_entity_costs_only_its_own_document(site):
    site.configure("""<entity name="half" rootEntity="false" query="select 1 as n union select 0">
        <entity name="item" query="select id, title, if(id = 3, 'true', null) as `$skipDoc`
          from item where id % 2 = ${half.n}"/></entity>""")
    assert site.full().records.skipped == 1
    assert site.values() == {"1": "Weir", "2": "Lock"}
